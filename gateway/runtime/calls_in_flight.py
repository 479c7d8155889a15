"""Works out which caller a child's progress, log message or question is meant for."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections import OrderedDict, deque
from dataclasses import dataclass

from gateway.allowance import Allowance
from gateway.context import Caller, Client
from gateway.deadline import Deadline
from gateway.errors import INVALID_REQUEST, RpcError
from gateway.protocol.codec import Json, without

# A child may ask on behalf of a cancelled call before the cancellation reaches it.
ABANDONED_SECONDS = 3.0
# Past these, a child's log messages and progress would keep its client too busy to read anything else.
BURST_MESSAGES = 2000
MESSAGES_PER_SECOND = 200
MAX_OPEN_VISITS = 1000
VISIT_COMPLETE = "notifications/elicitation/complete"


@dataclass(slots=True)
class _Call:
    caller: Caller
    deadline: Deadline | None
    began: float
    questions: int = 0


class CallsInFlight:
    """Whatever a child says between calls is for `owner`, if it serves that client alone."""

    def __init__(self, owner: Client | None) -> None:
        self.made = 0
        self.progressed_at = 0.0
        self._owner = owner
        self._logs = Allowance(BURST_MESSAGES, MESSAGES_PER_SECOND)
        self._progress = Allowance(BURST_MESSAGES, MESSAGES_PER_SECOND)
        self._visits: OrderedDict[str, Client] = OrderedDict()
        self._tokens = itertools.count(1)
        self._calls: dict[int, _Call] = {}
        self._abandoned: deque[tuple[object, float]] = deque(maxlen=256)

    @property
    def are_in_flight(self) -> bool:
        return bool(self._calls)

    @property
    def are_of_one_client(self) -> bool:
        return bool(self._of_one_client())

    def any_began_before(self, moment: float) -> bool:
        return any(call.began < moment for call in self._calls.values())

    def begin(self, caller: Caller, deadline: Deadline | None) -> int:
        """Returns the call's progress token, which is ours, since two clients may have chosen the same one."""
        token = next(self._tokens)
        self.made += 1
        self._calls[token] = _Call(caller, deadline, time.monotonic())
        return token

    def end(self, token: int, *, abandoned: bool) -> None:
        self._tell_of_logs_left_out()
        call = self._calls.pop(token)
        if abandoned:
            self._abandoned.append((call.caller.client, time.monotonic() + ABANDONED_SECONDS))

    def progress(self, params: Json) -> None:
        token = params.get("progressToken")
        if isinstance(token, int) and (call := self._calls.get(token)):
            self.progressed_at = time.monotonic()
            if call.deadline:
                call.deadline.renew()
            if call.caller.on_progress and self._progress.take(time.monotonic()):
                self._progress.refused()  # Later progress says all that the earlier did.
                call.caller.on_progress(without(params, "progressToken"))

    def log(self, params: Json) -> None:
        if self._logs.take(time.monotonic()):
            self._tell_of_logs_left_out()
            self._pass_on_log(params)

    def _tell_of_logs_left_out(self) -> None:
        if count := self._logs.refused():
            text = f"{count:,} log messages were left out: the server sent over {MESSAGES_PER_SECOND} a second."
            self._pass_on_log({"level": "warning", "logger": "gateway", "data": text})

    def _pass_on_log(self, params: Json) -> None:
        callers: list[Caller | None] = [call.caller for call in self._of_one_client()] or [self._between_calls]
        if listener := next((caller.on_log for caller in callers if caller and caller.on_log), None):
            listener(params)

    async def ask(self, method: str, params: Json) -> Json:
        """Put a legacy child's request, which names no call, to the only client that it can be for."""
        calls = self._of_one_client()
        if not calls:
            if caller := self._between_calls:
                self.await_visit(params, caller)
                return await caller.ask(method, params)
            reason = "several clients are calling this server" if self._calls else "no client is calling this server"
            raise RpcError(INVALID_REQUEST, f"The gateway cannot tell whom to ask: {reason}. Try again.")
        chosen = min(reversed(calls), key=lambda call: call.questions)
        with contextlib.ExitStack() as stack:
            for deadline in (call.deadline for call in calls if call.deadline):
                stack.enter_context(deadline.paused())
            chosen.questions += 1
            self.await_visit(params, chosen.caller)
            try:
                return await chosen.caller.ask(method, params)
            finally:
                chosen.questions -= 1

    def await_visit(self, visit: Json, caller: Caller) -> None:
        """Remember whom to tell when the child says that a person's visit to a URL is done."""
        if isinstance(visit_id := visit.get("elicitationId"), str):
            self._visits[visit_id] = caller.client
            if len(self._visits) > MAX_OPEN_VISITS:
                self._visits.popitem(last=False)

    def visit_completed(self, params: Json) -> None:
        if (client := self._visits.pop(str(params.get("elicitationId")), None)) and client.on_notification:
            client.on_notification(VISIT_COMPLETE, params)

    @property
    def _between_calls(self) -> Caller | None:
        return self._owner.between_calls if self._owner else None

    def _of_one_client(self) -> list[_Call]:
        calls, now = list(self._calls.values()), time.monotonic()
        clients = [*(call.caller.client for call in calls), *(who for who, until in self._abandoned if until > now)]
        return calls if all(client is clients[0] for client in clients) else []
