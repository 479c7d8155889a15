"""`gateway cache`"""

from __future__ import annotations

from typing import TYPE_CHECKING

from gateway.cli.invocation import with_gateway
from gateway.cli.output import report

if TYPE_CHECKING:
    from gateway.core import Gateway


def clear() -> None:
    """Forget all cached and stored results. Installs, snapshots and the search model stay."""

    async def work(gateway: Gateway) -> tuple[int, int]:
        return await gateway.stores.cache.clear(), await gateway.stores.results.clear()

    cached, stored = with_gateway(work)
    report({"cached": cached, "stored": stored}, f"Removed {cached} cached and {stored} stored results.")
