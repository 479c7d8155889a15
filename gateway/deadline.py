"""A call's time limit, which progress renews and which stands still while a person is asked."""

import contextlib
from collections.abc import Callable, Iterator

MAX_RENEWALS = 10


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
