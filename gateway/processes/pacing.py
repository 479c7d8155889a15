"""Keeps a program that writes without end from taking up the event loop that all calls share."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable

SLICE_BYTES = 2048
TURN_SECONDS = 0.0005
# A flood gets a fifth of the loop's time. The program then waits on its full pipe, as it would on a slow client.
REST_PER_SECOND_OF_WORK = 4

OnData = Callable[[bytes], object]
"""Gives something true if the data was awaited, as a reply is. No rest follows that."""


class Pacer:
    """Hands a pipe's data to `sink` in short turns, and stops reading the pipe between them."""

    def __init__(self, pipe: asyncio.ReadTransport, sink: OnData) -> None:
        self._pipe = pipe
        self._sink = sink
        self._backlog = b""
        self._next_turn: asyncio.TimerHandle | None = None
        self._may_rest = True

    def feed(self, data: bytes) -> None:
        if self._next_turn:  # It was read before the pipe was paused.
            self._backlog += data
        else:
            self._take_turn(data)

    def stop_resting(self) -> None:
        """The program has exited, so what is left is finite, and may hold its last reply."""
        self._may_rest = False

    def flush(self) -> None:
        if self._next_turn:
            self._next_turn.cancel()
            self._next_turn = None
            self._sink(self._backlog)

    def _take_turn(self, data: bytes) -> None:
        began, start, was_awaited = time.perf_counter(), 0, False
        while start < len(data):
            end = data.find(b"\n", start + SLICE_BYTES) + 1 or len(data)
            was_awaited = bool(self._sink(data[start:end])) or was_awaited
            start = end
            if (spent := time.perf_counter() - began) > TURN_SECONDS and (start < len(data) or not was_awaited):
                rest = min(spent, 0.01) * REST_PER_SECOND_OF_WORK if self._may_rest and not was_awaited else 0
                self._backlog = data[start:]
                self._pipe.pause_reading()
                self._next_turn = asyncio.get_running_loop().call_later(rest, self._go_on)
                return

    def _go_on(self) -> None:
        self._next_turn = None
        self._take_turn(self._backlog)
        if not self._next_turn:
            self._pipe.resume_reading()
