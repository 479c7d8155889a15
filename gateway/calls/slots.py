"""Caps the calls in flight, for each instance and for all, and shares the slots fairly between clients."""

from __future__ import annotations

import asyncio
from collections import deque
from weakref import WeakKeyDictionary

from gateway.calls.call import Call, Handler
from gateway.errors import CallError, Code
from gateway.protocol.codec import Json
from gateway.runtime.instance import Instance

MAX_QUEUE = 512
"""For each client, so that one cannot fill the queue for the others."""


class Slots:
    """A semaphore whose size may change with the config. A free slot goes to the client that holds the fewest."""

    def __init__(self) -> None:
        self.size = 1
        self.taken = 0
        self.running = 0
        self._held: dict[str, int] = {}
        self._queues: dict[str, deque[asyncio.Future[None]]] = {}

    @property
    def waiting(self) -> int:
        return sum(map(len, self._queues.values()))

    def take_now(self, client: str, size: int) -> bool:
        self.size = size
        if self.taken >= size or self._queues:
            return False
        self._hold(client)
        return True

    async def take_in_turn(self, client: str, whose: str) -> None:
        if len(self._queues.get(client, ())) >= MAX_QUEUE:
            text = f"{whose} has {self.taken} calls running, and {MAX_QUEUE} of yours waiting."
            raise CallError(Code.BUSY, f"{text} Try again later, or raise 'maxConcurrentCalls'.")
        turn = asyncio.get_running_loop().create_future()
        queue = self._queues.setdefault(client, deque())
        queue.append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.give_back(client)
            elif turn in queue:
                queue.remove(turn)
                if not queue:
                    del self._queues[client]
            raise

    def give_back(self, client: str) -> None:
        self.taken -= 1
        if held := self._held.pop(client) - 1:
            self._held[client] = held
        if self._queues:
            self._admit()

    def _hold(self, client: str) -> None:
        self.taken += 1
        self._held[client] = self._held.get(client, 0) + 1

    def _admit(self) -> None:
        while self._queues and self.taken < self.size:
            client = min(self._queues, key=lambda client: self._held.get(client, 0))
            queue = self._queues.pop(client)
            turn = queue.popleft()
            if queue:
                self._queues[client] = queue  # At the back, so that clients with as many take turns.
            if not turn.done():
                self._hold(client)
                turn.set_result(None)


class TakeSlots:
    """The instance's slot comes first, so a queue at one instance holds no global slot."""

    def __init__(self) -> None:
        self._all = Slots()
        self._instances: WeakKeyDictionary[Instance, Slots] = WeakKeyDictionary()

    def load(self, instance: Instance) -> tuple[int, int]:
        """How many of an instance's calls are running, and how many wait for either slot."""
        slots = self._instances.get(instance) or Slots()
        return slots.running, slots.taken - slots.running + slots.waiting

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        spec, client, instance = call.server.spec, call.caller.client.id, call.instance
        own = self._instances.get(instance) or self._instances.setdefault(instance, Slots())
        if not own.take_now(client, spec.entry.max_concurrent_calls):
            await own.take_in_turn(client, f"Server {spec.name!r}")
        try:
            if not self._all.take_now(client, spec.settings.max_concurrent_calls):
                await self._all.take_in_turn(client, "The gateway")
            own.running += 1
            try:
                return await call_next(call)
            finally:
                own.running -= 1
                self._all.give_back(client)
        finally:
            own.give_back(client)
