"""The gateway's end of one search process. It uses threads, since one search may serve several event loops in turn."""

import asyncio
import atexit
import itertools
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from ._background import Script
from ._documents import KEPT_INDEXES, Document, Matches
from ._errors import SearchFailed

Message = dict[str, Any]

# It ends at once, unless it is still starting.
EXIT_GRACE_SECONDS = 3


class WorkerLink:
    def __init__(self, folder: Path, backend: str, models: list[str], idle_seconds: float) -> None:
        # A program that embeds the gateway may have found it, or its libraries, through a path of its own.
        env = {**os.environ, "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)}
        self._script = Script("-m", f"{__package__}._worker", folder, backend, str(idle_seconds), *models, env=env)
        self._outbox: SimpleQueue[list[object] | None] = SimpleQueue()
        self._numbers = itertools.count()
        self._lists: dict[int, list[Document]] = {}
        self._listeners: dict[int, Callable[[Message], None]] = {}
        self.has_ended = False
        self.was_stopped = False
        atexit.register(self._end)
        for work in (self._write, self._read):
            threading.Thread(target=work, name="search-link", daemon=True).start()

    async def search(
        self, documents: list[Document], request: Message, on_progress: Callable[[str, float | None], object] | None
    ) -> Matches:
        loop, number = asyncio.get_running_loop(), next(self._numbers)
        replies: asyncio.Queue[Message] = asyncio.Queue()

        def listen(reply: Message) -> None:
            with suppress(RuntimeError):  # The loop may have closed since.
                loop.call_soon_threadsafe(replies.put_nowait, reply)

        self._listeners[number] = listen
        try:
            if self.has_ended:  # Asked only now, so that an end either is seen here or reaches the listener.
                raise SearchFailed("its process ended early")
            self._outbox.put(["search", self._number_of(documents), number, request])
            while "progress" in (reply := await replies.get()):
                if on_progress is not None:
                    on_progress(*reply["progress"])
        finally:
            del self._listeners[number]
        if "error" in reply:
            raise SearchFailed(reply["error"])
        return Matches(*reply["matches"])

    def prepare(self, documents: list[Document]) -> None:
        self._outbox.put(["prepare", self._number_of(documents)])

    def stop(self) -> None:
        self.was_stopped = True
        self._outbox.put(["stop"])

    def _number_of(self, documents: list[Document]) -> int:
        """A list of tools is sent once, and then goes by a number."""
        number = next((number for number, known in self._lists.items() if known is documents), None)
        if number is None:
            number = next(self._numbers)
            self._outbox.put(["learn", number, [vars(document) for document in documents]])
        self._lists[number] = self._lists.pop(number, documents)  # The last used comes last.
        if len(self._lists) > KEPT_INDEXES:
            del self._lists[oldest := next(iter(self._lists))]
            self._outbox.put(["forget", oldest])
        return number

    def _write(self) -> None:
        try:
            for message in iter(self._outbox.get, None):
                self._script.send(message)
        finally:
            self._script.end_input()

    def _read(self) -> None:
        while "id" in (reply := self._script.receive()):
            if listen := self._listeners.get(reply["id"]):
                listen(reply)
        self.has_ended = True
        for listen in self._listeners.copy().values():
            listen(reply)
        self._end()
        atexit.unregister(self._end)

    def _end(self) -> None:
        self._outbox.put(None)
        self._script.close(EXIT_GRACE_SECONDS)
