"""Tells the client how far a call has come. Each message also renews the gateway's time-out."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from gateway_common.tools import Progress

_LEAST_PAUSE = 0.5
_LONGEST_PAUSE = 2.0
_LEAST_STEP = 0.001  # The protocol wants every message to count higher than the last.


class Meter:
    def __init__(self, send: Progress) -> None:
        self._send = send
        self._done, self._left, self._message = 0.0, 1, "Starting"
        self._sent_at = -math.inf

    @property
    def is_due(self) -> bool:
        return anyio.current_time() - self._sent_at >= _LEAST_PAUSE

    async def show(self, done: float, left: int, message: str) -> None:
        self._done, self._left, self._message = round(max(done, self._done + _LEAST_STEP), 3), left, message
        self._sent_at = anyio.current_time()
        await self._send(self._done, math.ceil(self._done) + left, message)

    async def repeat(self) -> None:
        """While one slow page, or a pause that the site asked for, holds everything up."""
        while True:
            await anyio.sleep(_LONGEST_PAUSE)
            if self.is_due:
                await self.show(self._done, self._left, self._message)


@asynccontextmanager
async def metered(send: Progress) -> AsyncIterator[Meter]:
    meter = Meter(send)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(meter.repeat)
        yield meter
        tasks.cancel_scope.cancel()
