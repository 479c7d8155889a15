"""Waiting: the questions that are open for a person."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Callable, Mapping
from dataclasses import asdict

from gateway.context import Caller, ConsentAnswer, ConsentRequest
from gateway.core import Gateway
from gateway.endpoint.methods import text_param
from gateway.endpoint.panel.screen import Action, Right, Screen
from gateway.protocol.codec import Json


class WaitingScreen(Screen):
    def __init__(self, gateway: Gateway) -> None:
        super().__init__(gateway)
        self._questions: dict[tuple[str, str], asyncio.Future[ConsentAnswer]] = {}

    def actions(self) -> Mapping[str, Action]:
        return {"answer": Action(Right.LOOK, self._answer)}

    async def ask_consent(self, caller: Caller, send: Callable[[Json], None], request: ConsentRequest) -> ConsentAnswer:
        key = secrets.token_hex(16), caller.identity
        self._questions[key] = asyncio.Future()
        send({"id": key[0], "consent": asdict(request)})
        try:
            return await self._questions[key]
        finally:
            del self._questions[key]

    async def _answer(self, given: Json, caller: Caller) -> Json:
        question = self._questions.get((text_param(given, "id"), caller.identity))
        if question and not question.done():
            question.set_result(ConsentAnswer(given.get("install") is True, given.get("remember") is True))
        return {}
