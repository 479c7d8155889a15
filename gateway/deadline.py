"""A call's time limit, which progress renews and which stands still while a person is asked."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator

MAX_RENEWALS = 10
MIN_GRACE_SECONDS = 0.02
MAX_GRACE_SECONDS = 1.0


class Deadline:
    """Works out when the call is due, and tells `move_to`. None means that it is not due while things stand so."""

    def __init__(self, seconds: float, clock: Callable[[], float], move_to: Callable[[float | None], None]) -> None:
        self._seconds = seconds
        self._clock = clock
        self._move_to = move_to
        self._latest = clock() + seconds * MAX_RENEWALS
        self._pauses = 0
        self._paused_at = 0.0

    def renew(self) -> None:
        if not self._pauses:
            self._move_to(min(self._clock() + self._seconds, self._latest))

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        if not self._pauses:
            self._paused_at = self._clock()
            self._move_to(None)
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._latest += self._clock() - self._paused_at
                self.renew()


class Alarm:
    """Like `asyncio.timeout`, but it first lets the event loop read what has arrived.

    A gateway that was paused finds the time up and the answer waiting at once. "Cancelled" would then be untrue.
    """

    __slots__ = ("_cancellations", "_due", "_has_rung", "_loop", "_task", "_timer", "clock")

    def __init__(self, seconds: float) -> None:
        self._loop = asyncio.get_running_loop()
        self.clock = self._loop.time
        self._due = self.clock() + seconds
        self._has_rung = False

    def __enter__(self) -> "Alarm":
        self._task = asyncio.current_task()
        assert self._task
        self._cancellations = self._task.cancelling()
        self._timer = self._loop.call_at(self._due, self._come_due)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._timer.cancel()
        task, self._task = self._task, None
        if self._has_rung and task and task.uncancel() <= self._cancellations and kind is asyncio.CancelledError:
            raise TimeoutError

    def move_to(self, when: float | None) -> None:
        is_unchanged = when == self._due and not self._timer.cancelled()  # Or endless progress would renew its grace.
        if self._task and not self._has_rung and not is_unchanged:
            self._timer.cancel()
            if when is not None:
                self._due, self._timer = when, self._loop.call_at(when, self._come_due)

    def _come_due(self) -> None:
        lateness = self.clock() - self._due
        self._timer = self._loop.call_later(min(MIN_GRACE_SECONDS + lateness, MAX_GRACE_SECONDS), self._ring)

    def _ring(self) -> None:
        if self._task:
            self._has_rung = True
            self._task.cancel()
