"""A call that carries on after its request was answered with a reference."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from gateway.context import Caller
from gateway.protocol.codec import Json


class Running:
    """Its progress and its questions go to whoever is waiting for it."""

    task: asyncio.Task[Json]

    def __init__(self, caller: Caller) -> None:
        self.caller = replace(
            caller,
            relays_rounds=False,
            on_question=self._ask if caller.on_question else None,
            on_progress=self._progress,
            on_log=self._log if caller.on_log else None,
        )
        self._waiting: list[Caller] = []
        self._is_attended = asyncio.Event()

    async def wait(self, caller: Caller, seconds: float | None) -> Json | None:
        """The result, if it comes within that time."""
        self._waiting.append(caller)
        self._is_attended.set()
        try:
            await asyncio.wait([self.task], timeout=seconds)
        finally:
            self._waiting.remove(caller)
            if not self._waiting:
                self._is_attended.clear()
        return self.task.result() if self.task.done() else None

    async def _ask(self, method: str, params: Json) -> Json:
        while not self._waiting:
            await self._is_attended.wait()
        return await self._waiting[-1].ask(method, params)

    def _progress(self, params: Json) -> None:
        for caller in self._waiting:
            if caller.on_progress:
                caller.on_progress(params)

    def _log(self, params: Json) -> None:
        if self._waiting and (on_log := self._waiting[-1].on_log):
            on_log(params)
