"""Tells a child that is stuck from one whose call was merely slow."""

from __future__ import annotations

import asyncio
import contextlib

from gateway.errors import CallError, RpcError
from gateway.protocol.eras import Era
from gateway.runtime.link import Link

MIN_PATIENCE_SECONDS = 2.0
MAX_PATIENCE_SECONDS = 10.0
PING_SECONDS = 1.0
# With a lock held for good, a child may still answer a ping, while none of its tools answers.
STUCK_AFTER_TIMEOUTS = 3


def all_tools_hang(timed_out: list[str]) -> bool:
    """`timed_out` has the calls since the child last answered one. A single tool may just be slow."""
    return len(timed_out) >= STUCK_AFTER_TIMEOUTS and len(set(timed_out)) > 1


async def responds(link: Link, tool_timeout: float) -> bool:
    """Some children ignore a ping, so one that stays silent is also asked for its tools."""

    async def ask(method: str, delay: float) -> None:
        await asyncio.sleep(delay)
        with contextlib.suppress(RpcError, CallError):  # A refusal is an answer, and an exit is noticed elsewhere.
            await link.request(method, {})

    ping = "ping" if link.era is Era.LEGACY else "server/discover"
    asking = [asyncio.create_task(ask(ping, 0)), asyncio.create_task(ask("tools/list", PING_SECONDS))]
    try:
        # In steps, so that a gateway which was paused reads what has come meanwhile before it judges.
        for _ in range(4):
            patience = min(max(tool_timeout, MIN_PATIENCE_SECONDS), MAX_PATIENCE_SECONDS) / 4
            if (await asyncio.wait(asking, timeout=patience, return_when=asyncio.FIRST_COMPLETED))[0]:
                return True
        return False
    finally:
        for task in asking:
            task.cancel()
