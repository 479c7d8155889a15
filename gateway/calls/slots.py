"""Caps the calls in flight, for each instance and for all, with a bounded queue in front."""

from __future__ import annotations

import asyncio
from collections import deque
from weakref import WeakKeyDictionary

from gateway.calls.call import Call, Handler
from gateway.errors import CallError, Code
from gateway.protocol.codec import Json
from gateway.runtime.instance import Instance

MAX_QUEUE = 512


class _Slots:
    """A first-come semaphore whose size may change with the config."""

    def __init__(self) -> None:
        self.size = 1
        self.taken = 0
        self.running = 0
        self.queue: deque[asyncio.Future[None]] = deque()

    async def take(self, size: int, whose: str) -> None:
        self.size = size
        if self.taken < size and not self.queue:
            self.taken += 1
            return
        if len(self.queue) >= MAX_QUEUE:
            text = f"{whose} has {self.taken} calls running and {MAX_QUEUE} waiting."
            raise CallError(Code.BUSY, f"{text} Try again later, or raise 'maxConcurrentCalls'.")
        turn = asyncio.get_running_loop().create_future()
        self.queue.append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.give_back()
            elif turn in self.queue:
                self.queue.remove(turn)
            raise

    def give_back(self) -> None:
        self.taken -= 1
        self._admit()

    def _admit(self) -> None:
        while self.queue and self.taken < self.size:
            if not (turn := self.queue.popleft()).done():
                self.taken += 1
                turn.set_result(None)


class TakeSlots:
    """The instance's slot comes first, so a queue at one instance holds no global slot."""

    def __init__(self) -> None:
        self._all = _Slots()
        self._instances: WeakKeyDictionary[Instance, _Slots] = WeakKeyDictionary()

    def load(self, instance: Instance) -> tuple[int, int]:
        """How many of an instance's calls are running, and how many wait for either slot."""
        slots = self._instances.get(instance) or _Slots()
        return slots.running, slots.taken - slots.running + len(slots.queue)

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        spec = call.server.spec
        own = self._instances.get(call.instance) or self._instances.setdefault(call.instance, _Slots())
        await own.take(spec.entry.max_concurrent_calls, f"Server {spec.name!r}")
        try:
            await self._all.take(spec.settings.max_concurrent_calls, "The gateway")
            own.running += 1
            try:
                return await call_next(call)
            finally:
                own.running -= 1
                self._all.give_back()
        finally:
            own.give_back()
