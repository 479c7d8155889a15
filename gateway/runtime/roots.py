"""Gives a legacy child the roots of the clients that it serves, and before its first call.

Such a child asks once, soon after it starts, and keeps the answer. A modern child asks within each call instead.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gateway.context import LIST_ROOTS, Caller
from gateway.errors import METHOD_NOT_FOUND, GatewayError, RpcError
from gateway.processes.sandbox.paths import is_within, real
from gateway.protocol.codec import Json, as_object
from gateway.runtime.link import Link, OnRoots
from gateway.settings.sandbox import Policy

# How long the first call waits for the question: of a child that is known to ask at its start, and of a new one.
KNOWN_PATIENCE_SECONDS = 2.0
FIRST_PATIENCE_SECONDS = 0.4
# A child checks the folders before it uses them, and does not say when it is done. Each ping lets it work a little,
# so on a busy machine the wait stretches as the child does.
PINGS = 5
PING_PAUSE_SECONDS = 0.02
PING_SECONDS = 1.0


def within_sandbox(answer: OnRoots, policy: Policy) -> OnRoots:
    """Leaves out the roots that are closed to the child, or it would turn to them from the folders that are open."""

    def is_open(root: object) -> bool:
        folder = real(Path("/", unquote(urlsplit(str(as_object(root).get("uri"))).path)))
        return any(is_within(folder, real(given)) for given in (*policy.read, *policy.write))

    async def filtered(link: Link, params: Json) -> Json:
        result = await answer(link, params)
        return {**result, "roots": list(filter(is_open, result.get("roots") or []))}

    return filtered


class Roots:
    """Of one instance. `callers` gives those who could be asked now, and `on_ask` hears if it asks before any call."""

    def __init__(
        self, callers: Callable[[], Iterable[Caller]], on_ask: Callable[[bool], None], *, is_private: bool
    ) -> None:
        self.assigned: list[Json] | None = None
        """Once a shared instance has roots, it serves only clients that have the same."""
        self._callers = callers
        self._on_ask = on_ask
        self._is_private = is_private
        self.begin()

    def begin(self) -> None:
        """For each new process."""
        self.is_settled = False
        self.went_unanswered = False
        """It asked while its client could not be reached."""
        self._asked = asyncio.Event()
        self._taken_in = asyncio.Event()

    def fit(self, roots: list[Json]) -> bool:
        return self._is_private or self.assigned is None or self.assigned == roots

    async def answer(self, link: Link, params: Json) -> Json:
        self._on_ask(not link.calls.made)
        is_first = not self._asked.is_set()
        self._asked.set()
        try:
            if link.calls.are_of_one_client or (link.calls.are_in_flight and self.assigned is None):
                answer = await link.calls.ask(LIST_ROOTS, params)
                self.assigned = answer.get("roots")
                return answer
            return await self._answer_between_calls()
        except RpcError:
            self.assigned = self.assigned or []  # It has gone without, and so suits no client that has some.
            raise
        finally:
            if is_first and link.is_open:
                link.background.start(self._let_it_work(link, self._taken_in))
            elif is_first:
                self._taken_in.set()

    async def settle(self, link: Link, *, asks_at_start: bool | None) -> bool:
        """Wait until the child has its roots, if it wants any. Gives whether it has asked."""
        asked, taken_in = self._asked, self._taken_in
        if asks_at_start is not False:
            patience = KNOWN_PATIENCE_SECONDS if asks_at_start else FIRST_PATIENCE_SECONDS
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(link.opened_at + patience):
                    await asked.wait()
        if asked.is_set() and link.is_open:
            await asyncio.wait([link.background.start(taken_in.wait())])
        self.is_settled = self._asked is asked
        return asked.is_set()

    async def _answer_between_calls(self) -> Json:
        if self.assigned is not None and not self._is_private:
            return {"roots": self.assigned}
        caller = next((caller for caller in self._callers() if caller.can_answer(LIST_ROOTS)), None)
        if caller is None:
            self.assigned, self.went_unanswered = [], self._is_private
            raise RpcError(METHOD_NOT_FOUND, f"No client of this server can answer {LIST_ROOTS} now.")
        roots = await caller.roots()
        if self.assigned is None or self._is_private:  # A lease may have assigned some meanwhile.
            self.assigned = roots
        return {"roots": self.assigned}

    @staticmethod
    async def _let_it_work(link: Link, done: asyncio.Event) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PING_SECONDS * PINGS):
                for _ in range(PINGS):
                    await asyncio.sleep(PING_PAUSE_SECONDS)
                    with contextlib.suppress(GatewayError):  # A refusal is an answer too.
                        await link.request("ping", {})
        done.set()
