"""Asks a modern client something in the middle of a call.

Such a client takes no requests. The call is parked, the client gets `input_required` with a handle, and its repeated
request resumes the call. A call that has asked only for consent has done nothing yet, so a replica that does not hold
it can begin it again, with the answers.
"""

from __future__ import annotations

import asyncio
import itertools
import secrets
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from gateway.context import Caller
from gateway.endpoint.notifier import Notifier
from gateway.endpoint.signing import VALID_SECONDS, StateSigner, refusal
from gateway.errors import INVALID_PARAMS, CallError, Code, RpcError
from gateway.files import digest
from gateway.install.consent import is_consent_question
from gateway.protocol.codec import Json, as_object
from gateway.protocol.eras import Era, needs_input
from gateway.protocol.rpc import Request
from gateway.protocol.translate import question_for_client
from gateway.settings.models import Rate
from gateway.stores import Stores

MAX_PARKED = 1000
_ONCE = Rate(1, VALID_SECONDS)

Work = Callable[[Caller], Coroutine[Any, Any, Json]]


class _Conversation:
    expiry: asyncio.TimerHandle

    def __init__(self, work: Work, caller: Caller, notifier: Notifier, consents: Json) -> None:
        self.notifier = notifier
        self.questions: dict[str, tuple[Json, asyncio.Future[Json]]] = {}
        self.consents: Json | None = consents
        """The answers so far by their questions' keys, or None once anything else was asked."""
        self.is_over = False
        self._news = asyncio.Event()
        self._numbers = itertools.count(1)
        self.task = asyncio.create_task(work(replace(caller, on_question=self._ask)))
        self.task.add_done_callback(self._finished)

    async def until_news(self) -> None:
        while not self.questions and not self.task.done():
            self._news.clear()
            await self._news.wait()

    def answer(self, responses: Json) -> None:
        for key in self.questions.keys() & responses.keys():
            if isinstance(responses[key], dict) and not (answer := self.questions.pop(key)[1]).done():
                answer.set_result(responses[key])

    def end(self) -> None:
        self.is_over = True
        self.task.cancel()
        for _, answer in self.questions.values():
            if not answer.done():
                answer.set_exception(RpcError(INVALID_PARAMS, "The client did not come back with an answer."))

    async def _ask(self, method: str, params: Json) -> Json:
        if self.is_over:
            raise RpcError(INVALID_PARAMS, "The call that this question belongs to has ended.")
        consents = self.consents = self.consents if is_consent_question(params) else None
        if consents is None:
            return await self._put(f"question-{next(self._numbers)}", method, params)
        key = f"consent-{digest(params)[:16]}"
        if key not in consents:
            consents[key] = await self._put(key, method, params)
        return as_object(consents[key])

    async def _put(self, key: str, method: str, params: Json) -> Json:
        answer = asyncio.Future[Json]()
        self.questions[key] = {"method": method, "params": question_for_client(method, params, Era.MODERN)}, answer
        self._news.set()
        try:
            return await answer
        finally:
            self.questions.pop(key, None)

    def _finished(self, task: asyncio.Task[Json]) -> None:
        if not task.cancelled():
            task.exception()  # Its client may never come back for it, which is no reason for a warning.
        self._news.set()


class ParkedCalls:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._signer = StateSigner(stores.signing_key)
        self._parked: dict[str, _Conversation] = {}

    def __len__(self) -> int:
        return len(self._parked)

    async def serve(self, request: Request, caller: Caller, notifier: Notifier, work: Work) -> Json:
        state = request.params.pop("requestState", None)
        opened = {} if state is None else await self._signer.verify(state, request, caller)
        request.params.update(opened.get("child", {}))
        if "handle" in opened:
            return await self._attend(await self._resume(opened, request, caller, notifier, work), request, caller)
        if caller.capabilities:
            return await self._attend(_Conversation(work, caller, notifier, {}), request, caller)
        return await self._with_state_signed(await work(caller), request, caller)

    def close(self) -> None:
        for handle in list(self._parked):
            self._expire(handle)

    async def _attend(self, conversation: _Conversation, request: Request, caller: Caller) -> Json:
        try:
            await conversation.until_news()
            if conversation.questions:
                return await self._park(conversation, request, caller)
        except (asyncio.CancelledError, CallError):
            conversation.end()
            raise
        finally:
            conversation.notifier.request = None
        conversation.is_over = True
        return await self._with_state_signed(conversation.task.result(), request, caller)

    async def _with_state_signed(self, result: Json, request: Request, caller: Caller) -> Json:
        """A modern child's own round."""
        if not needs_input(result) or "requestState" not in result:
            return result
        own = {"child": {"requestState": result["requestState"]}}
        return {**result, "requestState": await self._signer.sign(own, request, caller)}

    async def _park(self, conversation: _Conversation, request: Request, caller: Caller) -> Json:
        if len(self._parked) >= MAX_PARKED:
            raise CallError(Code.BUSY, f"{MAX_PARKED} calls are waiting for answers. Try again later.")
        handle = secrets.token_hex(16)
        asked = {name: question for name, (question, _) in conversation.questions.items()}
        contents = {"handle": handle, "asked": list(asked), "consents": conversation.consents}
        state = await self._signer.sign(contents, request, caller)
        self._parked[handle] = conversation
        conversation.expiry = asyncio.get_running_loop().call_later(VALID_SECONDS, self._expire, handle)
        return {"resultType": "input_required", "inputRequests": asked, "requestState": state}

    async def _resume(
        self, opened: Json, request: Request, caller: Caller, notifier: Notifier, work: Work
    ) -> _Conversation:
        handle, responses = opened["handle"], as_object(request.params.pop("inputResponses", None))
        may_begin_again = self._stores.are_shared and opened["consents"] is not None
        if may_begin_again and await self._stores.rates.take(f"handle:{handle}", _ONCE):
            raise refusal()
        if conversation := self._parked.pop(handle, None):
            conversation.expiry.cancel()
            conversation.notifier.request = request
            conversation.answer(responses)
            return conversation
        if not may_begin_again:
            raise refusal()
        answered = {key: responses[key] for key in opened["asked"] if key in responses}
        return _Conversation(work, caller, notifier, opened["consents"] | answered)

    def _expire(self, handle: str) -> None:
        conversation = self._parked.pop(handle)
        conversation.expiry.cancel()
        conversation.end()
