"""Asks a modern client something in the middle of a call.

Such a client takes no requests. The call is parked, the client gets `input_required` with a handle, and its repeated
request resumes the call.
"""

from __future__ import annotations

import asyncio
import itertools
import secrets
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from gateway.context import Caller
from gateway.endpoint.relay import Relay
from gateway.errors import INVALID_PARAMS, CallError, Code, RpcError
from gateway.files import digest
from gateway.protocol.codec import Json, as_object
from gateway.protocol.eras import Era
from gateway.protocol.rpc import Request
from gateway.protocol.translate import question_for_client

HANDLE_PREFIX = "gateway:parked:"
# A child may be a gateway too, whose handles must not be taken for ours.
_ESCAPE = "gateway:child:"
PARKED_SECONDS = 600
MAX_PARKED = 1000


class _Conversation:
    task: asyncio.Task[Json]
    expiry: asyncio.TimerHandle

    def __init__(self, relay: Relay) -> None:
        self.relay = relay
        self.questions: dict[str, tuple[Json, asyncio.Future[Json]]] = {}
        self.news = asyncio.Event()
        self.is_over = False
        self._numbers = itertools.count(1)

    async def ask(self, method: str, params: Json) -> Json:
        if self.is_over:
            raise RpcError(INVALID_PARAMS, "The call that this question belongs to has ended.")
        key, answer = f"question-{next(self._numbers)}", asyncio.Future[Json]()
        self.questions[key] = {"method": method, "params": question_for_client(method, params, Era.MODERN)}, answer
        self.news.set()
        try:
            return await answer
        finally:
            self.questions.pop(key, None)

    def answer(self, responses: Json) -> None:
        for key, response in responses.items():
            if (
                key in self.questions
                and isinstance(response, dict)
                and not (answer := self.questions.pop(key)[1]).done()
            ):
                answer.set_result(response)

    def finished(self, task: asyncio.Task[Json]) -> None:
        if not task.cancelled():
            task.exception()  # Its client may never come back for it, which is no reason for a warning.
        self.news.set()

    def end(self) -> None:
        self.is_over = True
        self.task.cancel()
        for _, answer in self.questions.values():
            if not answer.done():
                answer.set_exception(RpcError(INVALID_PARAMS, "The client did not come back with an answer."))


class Parking:
    def __init__(self) -> None:
        self._parked: dict[tuple[str, str], _Conversation] = {}

    async def serve(
        self, request: Request, caller: Caller, relay: Relay, work: Callable[[Caller], Coroutine[Any, Any, Json]]
    ) -> Json:
        state = request.params.get("requestState")
        if isinstance(state, str) and state.startswith(_ESCAPE):
            request.params["requestState"] = state.removeprefix(_ESCAPE)
        if isinstance(state, str) and state.startswith(HANDLE_PREFIX):
            conversation = self._resume(state, request, caller)
        elif not caller.capabilities:
            return _escaped(await work(caller))
        else:
            conversation = _Conversation(relay)
            conversation.task = asyncio.create_task(work(replace(caller, on_question=conversation.ask)))
            conversation.task.add_done_callback(conversation.finished)
        try:
            while not conversation.questions and not conversation.task.done():
                conversation.news.clear()
                await conversation.news.wait()
            if conversation.questions:
                return self._park(conversation, request, caller)
        except (asyncio.CancelledError, CallError):
            conversation.end()
            raise
        finally:
            conversation.relay.request = None
        conversation.is_over = True
        return _escaped(conversation.task.result())

    def close(self) -> None:
        for key in list(self._parked):
            self._expire(key)

    def _park(self, conversation: _Conversation, request: Request, caller: Caller) -> Json:
        if len(self._parked) >= MAX_PARKED:
            raise CallError(Code.BUSY, f"{MAX_PARKED} calls are waiting for answers. Try again later.")
        handle = HANDLE_PREFIX + secrets.token_urlsafe(24)
        key = handle, _binding(request, caller)
        self._parked[key] = conversation
        conversation.expiry = asyncio.get_running_loop().call_later(PARKED_SECONDS, self._expire, key)
        asked = {name: question for name, (question, _) in conversation.questions.items()}
        return {"resultType": "input_required", "inputRequests": asked, "requestState": handle}

    def _resume(self, handle: str, request: Request, caller: Caller) -> _Conversation:
        conversation = self._parked.pop((handle, _binding(request, caller)), None)
        if conversation is None:
            problem = "This 'requestState' has expired, was used already, or belongs to another request."
            raise RpcError(INVALID_PARAMS, f"{problem} Make the call again without it.")
        conversation.expiry.cancel()
        conversation.relay.request = request
        conversation.answer(as_object(request.params.get("inputResponses")))
        return conversation

    def _expire(self, key: tuple[str, str]) -> None:
        conversation = self._parked.pop(key)
        conversation.expiry.cancel()
        conversation.end()


def _escaped(result: Json) -> Json:
    state = result.get("requestState")
    is_like_ours = isinstance(state, str) and state.startswith((HANDLE_PREFIX, _ESCAPE))
    return {**result, "requestState": f"{_ESCAPE}{state}"} if is_like_ours else result


def _binding(request: Request, caller: Caller) -> str:
    """A handle works only for the same caller and the same request."""
    params = request.params
    return digest(caller.identity, request.method, params.get("name"), params.get("uri"), params.get("arguments") or {})
