"""A call's time limit, which progress renews and which stands still while a person is asked."""

import asyncio
import contextlib
from collections.abc import Iterator

MAX_RENEWALS = 10


class Deadline:
    def __init__(self, timeout: asyncio.Timeout, seconds: float) -> None:
        self._timeout = timeout
        self._seconds = seconds
        self._now = asyncio.get_running_loop().time
        self._latest = self._now() + seconds * MAX_RENEWALS
        self._pauses = 0
        self._paused_at = 0.0

    def renew(self) -> None:
        if not self._pauses:
            self._move_to(min(self._now() + self._seconds, self._latest))

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        if not self._pauses:
            self._paused_at = self._now()
            self._move_to(None)
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._latest += self._now() - self._paused_at
                self.renew()

    def _move_to(self, when: float | None) -> None:
        with contextlib.suppress(RuntimeError):  # The call has just ended, or run out.
            self._timeout.reschedule(when)
