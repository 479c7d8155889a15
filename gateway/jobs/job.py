"""One job: its task, its progress, and the questions that it waits on."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from gateway.context import LIST_ROOTS, Caller
from gateway.errors import INVALID_PARAMS, CallError, Code, RpcError
from gateway.protocol.codec import Json
from gateway.protocol.eras import Era

T = TypeVar("T")
Work = Callable[[Caller], Coroutine[Any, Any, T]]

# A question that nobody comes back for must not keep its job, and with it the daemon, for ever.
QUESTION_SECONDS = 24 * 3600


@dataclass(eq=False)
class Question:
    """An elicitation, or a request for sampling or roots. The first answer counts, whoever gives it."""

    id: str
    method: str
    params: Json
    answer: asyncio.Future[Json] = field(default_factory=asyncio.Future)
    put_to: Caller | None = None
    relay: asyncio.Task[None] | None = None


class Job(Generic[T]):
    """Its progress, log messages and questions go to whoever is waiting for it. `Jobs.start` makes one."""

    task: asyncio.Task[T]

    def __init__(self, title: str, caller: Caller, on_change: Callable[[Job[T]], None]) -> None:
        self.id = secrets.token_hex(16)
        self.title = title
        self.started = time.time()
        self.progress: Json = {}
        """The last that it reported: any of `message`, `progress` and `total`."""
        self.questions: dict[str, Question] = {}
        self.is_detached = False
        """Its request has been answered with a reference."""
        self.caller = replace(
            caller, on_question=self.ask, on_progress=self._report, on_log=self._log if caller.on_log else None
        )
        """On whose behalf it works."""
        self._on_change = on_change
        self._waiters: dict[Caller, asyncio.Future[None] | None] = {}
        self._cancelled_because = "its gateway has stopped"

    async def wait(self, caller: Caller, seconds: float | None = None, *, until_asked: bool = False) -> bool:
        """Whether it has ended. Leaving this wait does not cancel it."""
        if not self.task.done() and not (until_asked and self.questions):
            waiter = replace(caller)  # One caller may wait twice at once.
            asked = self._waiters[waiter] = asyncio.Future() if until_asked else None
            self._deliver_questions()
            try:
                events: list[asyncio.Future[Any]] = [self.task, asked] if asked else [self.task]
                await asyncio.wait(events, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            finally:
                del self._waiters[waiter]
        return self.task.done()

    def result(self) -> T:
        """Once it has ended. Raises what it failed with."""
        if self.task.cancelled():
            raise self.cancellation()
        return self.task.result()

    def cancellation(self) -> CallError:
        text = f"{self.title} was cancelled, as {self._cancelled_because}. What it had done by then stays done."
        return CallError(Code.CANCELLED, text)

    def cancel(self, because: str = "a person asked for that") -> None:
        self._cancelled_because = because
        self.task.cancel()
        for question in self.questions.values():  # A child asks from a task of its own, which must end too.
            if not question.answer.done():
                question.answer.set_exception(RpcError(INVALID_PARAMS, f"The call was cancelled, as {because}."))

    def answer(self, question_id: str, response: Json) -> bool:
        """False if that question is no longer open."""
        if (question := self.questions.pop(question_id, None)) is None or question.answer.done():
            return False
        question.answer.set_result(response)
        return True

    async def ask(self, method: str, params: Json, question_id: str | None = None) -> Json:
        if self.task.done():
            raise RpcError(INVALID_PARAMS, "The call that this question belongs to has ended.")
        if method == LIST_ROOTS and self.is_detached and self.caller.client.roots is not None:
            return {"roots": self.caller.client.roots}
        question = Question(question_id or secrets.token_hex(8), method, params)
        self.questions[question.id] = question
        expiry = asyncio.get_running_loop().call_later(QUESTION_SECONDS, self.cancel, "nobody answered it in a day")
        self._deliver_questions()
        self._on_change(self)
        try:
            return await question.answer
        finally:
            expiry.cancel()
            self.questions.pop(question.id, None)
            if question.relay:
                question.relay.cancel()
            self._on_change(self)

    def _deliver_questions(self) -> None:
        for question in self.questions.values():
            if question.method == LIST_ROOTS and self.caller.client.has_left:  # No other client can answer that.
                if not question.answer.done():
                    question.answer.set_exception(RpcError(INVALID_PARAMS, "The client of this call has left."))
                continue
            for asked in self._waiters.values():
                if asked and not asked.done():
                    asked.set_result(None)
            able = [one for one in self._waiters if self._may_ask(one, question)]
            if able and not self._is_on_screen(question, able[-1]):
                if question.relay:
                    question.relay.cancel()
                question.put_to, question.relay = able[-1], asyncio.create_task(self._relay(question, able[-1]))

    def _may_ask(self, waiter: Caller, question: Question) -> bool:
        has_other_roots = question.method == LIST_ROOTS and waiter.client.id != self.caller.client.id
        return not has_other_roots and waiter.can_answer(question.method, question.params)

    def _is_on_screen(self, question: Question, newcomer: Caller) -> bool:
        """A legacy client goes on showing a question after the request that brought it has ended."""
        earlier = question.put_to
        is_same_client = earlier is not None and earlier.era is Era.LEGACY and earlier.client is newcomer.client
        return is_same_client or earlier in self._waiters

    async def _relay(self, question: Question, waiter: Caller) -> None:
        try:
            self.answer(question.id, await waiter.ask(question.method, question.params))
        except RpcError as error:
            if waiter.client.has_left or waiter not in self._waiters:
                question.put_to = None  # It stays open for the next who waits.
            elif not question.answer.done():
                question.answer.set_exception(error)

    def _report(self, params: Json) -> None:
        self.progress = params
        for waiter in self._waiters:
            if waiter.on_progress:
                waiter.on_progress(params)
        self._on_change(self)

    def _log(self, params: Json) -> None:
        if self._waiters and (on_log := next(reversed(self._waiters)).on_log):
            on_log(params)
