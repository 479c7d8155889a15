"""`gateway cache`"""

from __future__ import annotations

from typing import TYPE_CHECKING

from gateway.cli.output import report
from gateway.cli.running import with_gateway

if TYPE_CHECKING:
    from gateway.core import Gateway


def clear() -> None:
    """Forget all cached and stored results. Installs, snapshots and the search model stay."""

    async def work(gateway: Gateway) -> tuple[int, int]:
        return await gateway.stores.cache.clear(), await gateway.stores.results.clear()

    cached, stored = with_gateway(work)
    report({"cached": cached, "stored": stored}, f"Removed {cached} cached and {stored} stored results.")
