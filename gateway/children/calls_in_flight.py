"""Works out which caller a child's progress, log message or question is meant for."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from gateway.context import Caller
from gateway.deadline import Deadline
from gateway.errors import INVALID_REQUEST, RpcError
from gateway.protocol.codec import Json, without

# A child may ask on behalf of a cancelled call before the cancellation reaches it.
ABANDONED_SECONDS = 3.0


@dataclass(slots=True)
class _Call:
    caller: Caller
    deadline: Deadline | None
    questions: int = 0


class CallsInFlight:
    def __init__(self, sole_client: Callable[[], Caller | None]) -> None:
        self.made = 0
        self._sole_client = sole_client
        self._tokens = itertools.count(1)
        self._calls: dict[int, _Call] = {}
        self._abandoned: deque[tuple[object, float]] = deque(maxlen=256)

    def begin(self, caller: Caller, deadline: Deadline | None) -> int:
        """Returns the call's progress token, which is ours, since two clients may have chosen the same one."""
        token = next(self._tokens)
        self.made += 1
        self._calls[token] = _Call(caller, deadline)
        return token

    def end(self, token: int, *, abandoned: bool) -> None:
        call = self._calls.pop(token)
        if abandoned:
            self._abandoned.append((call.caller.client, time.monotonic() + ABANDONED_SECONDS))

    def progress(self, params: Json) -> None:
        token = params.get("progressToken")
        if isinstance(token, int) and (call := self._calls.get(token)):
            if call.deadline:
                call.deadline.renew()
            if call.caller.on_progress:
                call.caller.on_progress(without(params, "progressToken"))

    def log(self, params: Json) -> None:
        callers: list[Caller | None] = [call.caller for call in self._of_one_client()] or [self._sole_client()]
        if listener := next((caller.on_log for caller in callers if caller and caller.on_log), None):
            listener(params)

    async def ask(self, method: str, params: Json) -> Json:
        """Put a legacy child's request, which names no call, to the only client that it can be for."""
        calls = self._of_one_client()
        if not calls:
            if client := self._sole_client():
                return await client.ask(method, params)
            reason = "several clients are calling this server" if self._calls else "no client is calling this server"
            raise RpcError(INVALID_REQUEST, f"The gateway cannot tell whom to ask: {reason}. Try again.")
        chosen = min(reversed(calls), key=lambda call: call.questions)
        with contextlib.ExitStack() as stack:
            for deadline in (call.deadline for call in calls if call.deadline):
                stack.enter_context(deadline.paused())
            chosen.questions += 1
            try:
                return await chosen.caller.ask(method, params)
            finally:
                chosen.questions -= 1

    def _of_one_client(self) -> list[_Call]:
        calls, now = list(self._calls.values()), time.monotonic()
        clients = [*(call.caller.client for call in calls), *(who for who, until in self._abandoned if until > now)]
        return calls if all(client is clients[0] for client in clients) else []
