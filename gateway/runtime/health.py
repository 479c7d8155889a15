"""Tells a child that is stuck from one whose call was merely slow."""

from __future__ import annotations

import asyncio
import contextlib

from gateway.errors import CallError, Code, RpcError
from gateway.protocol.eras import Era
from gateway.runtime.link import Link

MIN_PATIENCE_SECONDS = 2.0
MAX_PATIENCE_SECONDS = 10.0
PING_SECONDS = 1.0
# With a lock held for good, a child may still answer a ping, while none of its tools answers. A single tool
# may just be slow, so these time-outs must be of more than one.
STUCK_AFTER_TIMEOUTS = 3


class Health:
    """Of one instance. A child that is found stuck has its link closed, so that the next call starts it again."""

    def __init__(self, server: str) -> None:
        self.check: asyncio.Task[bool] | None = None
        """While it is in doubt whether the child still answers. Gives whether it does."""
        self._server = server
        self._timed_out: list[str] = []
        self._is_suspect = False

    def answered(self) -> None:
        self._timed_out.clear()
        self._is_suspect = False

    def timed_out(self, link: Link, tool: str, tool_timeout: float) -> None:
        self._timed_out = [*self._timed_out[-STUCK_AFTER_TIMEOUTS:], tool]
        self._begin_check(link, tool_timeout)

    def was_cancelled(self, *, after_seconds: float) -> None:
        """The client's own patience may be shorter than ours. The child is left alone until it is needed again."""
        self._is_suspect |= after_seconds >= MIN_PATIENCE_SECONDS

    async def until_known(self, link: Link | None) -> None:
        """A call to a child that is stuck would only time out, so it waits for the verdict."""
        if self._is_suspect and link:
            self._begin_check(link, MAX_PATIENCE_SECONDS)
        if self.check:
            await asyncio.wait([self.check])

    def _begin_check(self, link: Link, patience: float) -> None:
        self._is_suspect = False
        if self.check is None and link.is_open:
            self.check = link.background.start(self._check(link, patience))
            self.check.add_done_callback(lambda _: setattr(self, "check", None))

    async def _check(self, link: Link, patience: float) -> bool:
        all_tools_hang = len(self._timed_out) >= STUCK_AFTER_TIMEOUTS and len(set(self._timed_out)) > 1
        if not all_tools_hang and await _responds(link, patience):
            return True
        link.peer.close(
            CallError(Code.SERVER_EXITED, f"Server {self._server!r} has stopped answering, and is restarted.")
        )
        return False


async def _responds(link: Link, tool_timeout: float) -> bool:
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
