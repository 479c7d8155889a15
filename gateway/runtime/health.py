"""Tells a child that is stuck from one whose call was merely slow."""

from __future__ import annotations

import asyncio
import contextlib
import time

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
        self._timed_out_at = 0.0
        self._answered_at = 0.0
        self._given_up: float | None = None
        """When the last call began that the client gave up on."""

    def answered(self) -> None:
        self._timed_out.clear()
        self._answered_at, self._given_up = time.monotonic(), None

    def timed_out(self, link: Link, tool: str, began: float, tool_timeout: float) -> None:
        if began > self._timed_out_at:  # Slow calls that ran side by side count once.
            self._timed_out, self._timed_out_at = [*self._timed_out[-STUCK_AFTER_TIMEOUTS:], tool], time.monotonic()
        self._begin_check(link, began, tool_timeout)

    def was_cancelled(self, began: float) -> None:
        """The client's own patience may be shorter than ours. The child is left alone until it is needed again."""
        if time.monotonic() - began >= MIN_PATIENCE_SECONDS:
            self._given_up = began

    async def until_known(self, link: Link | None) -> None:
        """A call to a child that is stuck would only time out, so it waits for the verdict."""
        if self._given_up is not None and link:
            self._begin_check(link, self._given_up, MAX_PATIENCE_SECONDS)
        if self.check:
            await asyncio.wait([self.check])

    def _begin_check(self, link: Link, began: float, patience: float) -> None:
        self._given_up = None
        # A child that takes one call at a time may be at work on an older one, which has its own deadline.
        if self.check is None and link.is_open and not link.calls.any_began_before(began):
            self.check = link.background.start(self._check(link, began, patience))
            self.check.add_done_callback(lambda _: setattr(self, "check", None))

    async def _check(self, link: Link, began: float, patience: float) -> bool:
        all_tools_hang = len(self._timed_out) >= STUCK_AFTER_TIMEOUTS and len(set(self._timed_out)) > 1
        since = began if all_tools_hang else time.monotonic()
        has_responded = not all_tools_hang and await _responds(link, patience)
        if has_responded or max(self._answered_at, link.calls.progressed_at) > since:
            return True
        text = f"Server {self._server!r} has stopped answering, and is restarted."
        link.peer.close(CallError(Code.SERVER_EXITED, text))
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
