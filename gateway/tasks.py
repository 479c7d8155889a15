"""Owners for work that outlives the call that began it."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import signal
import time
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from gateway.errors import GatewayError

T = TypeVar("T")
logger = logging.getLogger(__name__)

CHEAP_SECONDS = 0.002


def on_stop_signal(callback: Callable[[], None], *names: str) -> None:
    for name in names or ("SIGTERM", "SIGINT", "SIGHUP"):
        with contextlib.suppress(NotImplementedError, AttributeError):  # Windows has neither these handlers nor SIGHUP.
            asyncio.get_running_loop().add_signal_handler(getattr(signal, name), callback)


class Background:
    """A set of tasks that end, at the latest, when their owner closes it."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """For work that nobody waits for. Whatever it fails with is logged."""
        return self._own(work, expected=())

    def start_awaited(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """For work whose waiters report its failures. Only one that was not foreseen is logged."""
        return self._own(work, expected=(GatewayError,))

    async def wait(self, timeout: float | None = None) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=timeout)

    def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def close(self) -> None:
        while self._tasks:
            self.cancel()
            await self.wait()

    def _own(self, work: Coroutine[Any, Any, T], expected: tuple[type[Exception], ...]) -> asyncio.Task[T]:
        def finished(task: asyncio.Task[T]) -> None:
            self._tasks.discard(task)
            error = None if task.cancelled() else task.exception()
            if error is None or isinstance(error, expected):
                return
            if isinstance(error, GatewayError):
                logger.warning("%s", error)
            else:
                logger.error("A background task failed: %r", error, exc_info=error)

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(finished)
        return task


class Coalesced:
    """Does `work` once for a burst of requests, and so seldom that it takes a tenth of the loop's time at most."""

    def __init__(self, work: Callable[[], None], *, gather_seconds: float = 0) -> None:
        self._work = work
        self._gather_seconds = gather_seconds
        self._not_before = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def request(self) -> None:
        if self._timer is None:
            if (delay := max(self._gather_seconds, self._not_before - time.monotonic())) > 0:
                self._timer = asyncio.get_running_loop().call_later(delay, self._run)
            else:
                self._run()

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _run(self) -> None:
        self._timer, began = None, time.thread_time()
        self._work()
        spent = time.thread_time() - began
        self._not_before = time.monotonic() + (9 * spent if spent > CHEAP_SECONDS else 0)


@dataclass
class _Flight(Generic[T]):
    task: asyncio.Task[T]
    private: asyncio.Future[None]
    waiters: int = 0


class SharedWork(Generic[T]):
    """Runs identical work once for all who want it, until the last of them leaves."""

    def __init__(self) -> None:
        self._flights: dict[Hashable, _Flight[T]] = {}

    async def join(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        flight = self._flights.get(key)
        if flight is None or flight.task.done():
            flight = self._flights[key] = _Flight(asyncio.create_task(work()), asyncio.Future())
            await self._wait(key, flight, flight.task)
            return flight.task.result()
        await self._wait(key, flight, flight.task, flight.private)
        return await work() if flight.private.done() else flight.task.result()

    def keep_private(self, key: Hashable) -> None:
        """The outcome will suit only the one who began the work: all others do their own."""
        if flight := self._flights.pop(key, None):
            flight.private.set_result(None)

    async def _wait(self, key: Hashable, flight: _Flight[T], *events: asyncio.Future[Any]) -> None:
        flight.waiters += 1
        try:
            await asyncio.wait(events, return_when=asyncio.FIRST_COMPLETED)
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                flight.task.cancel()
                if self._flights.get(key) is flight:
                    del self._flights[key]
