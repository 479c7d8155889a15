"""The search process: `python -m gateway.tools.search._worker FOLDER BACKEND IDLE_SECONDS [MODEL ...]`.

numpy, the model and the indexes live here, because only the end of a process gives their memory back. It ends when
nobody has searched for a while, and at once when its input closes, as it does when the gateway is killed.

Each line of input is a method of `Worker` with its arguments, as JSON. A search is answered by any number of
`{"id", "progress"}`, and then by `{"id", "matches"}` or `{"id", "error"}`.
"""

import asyncio
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from ._background import is_busy
from ._documents import Document
from ._engine import Engine
from ._errors import first_line
from ._streams import private_streams


class Worker:
    def __init__(self, engine: Engine, idle_seconds: float, replies: TextIO) -> None:
        self._engine = engine
        self._idle_seconds = idle_seconds
        self._replies = replies
        self._saying = threading.Lock()
        self._lists: dict[int, list[Document]] = {}
        self._searches: set[asyncio.Task[None]] = set()
        self._last_used = time.monotonic()
        self._stopping = False
        self._changed = asyncio.Event()

    def learn(self, number: int, tools: list[dict[str, Any]]) -> None:
        self._lists[number] = [Document(**tool) for tool in tools]

    def forget(self, number: int) -> None:
        del self._lists[number]

    def prepare(self, number: int) -> None:
        self._engine.prepare(self._lists[number])

    def search(self, number: int, search_id: int, request: dict[str, Any]) -> None:
        task = asyncio.create_task(self._answer(self._lists[number], search_id, request))
        self._searches.add(task)
        task.add_done_callback(self._on_answered)

    def stop(self) -> None:
        """Searches under way are still answered, by keywords if need be."""
        self._stopping = True
        self._engine.close()
        self._changed.set()

    async def run(self, requests: TextIO) -> None:
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._read, args=[requests, loop.call_soon_threadsafe], daemon=True).start()
        while self._searches or not self._stopping:
            self._changed.clear()
            try:
                await asyncio.wait_for(self._changed.wait(), self._last_used + self._idle_seconds - time.monotonic())
            except TimeoutError:
                if not self._searches and not is_busy():
                    break
                self._last_used = time.monotonic()
        self._exit()

    def _read(self, requests: TextIO, on_loop: Callable[..., object]) -> None:
        try:
            for method, *arguments in map(json.loads, requests):
                on_loop(getattr(self, method), *arguments)
        finally:
            self._exit()

    async def _answer(self, documents: list[Document], search_id: int, request: dict[str, Any]) -> None:
        try:
            matches = await self._engine.search(
                documents, **request, on_progress=lambda *progress: self._say(id=search_id, progress=progress)
            )
        except Exception as error:
            self._say(id=search_id, error=first_line(error))
        else:
            self._say(id=search_id, matches=matches)

    def _on_answered(self, task: asyncio.Task[None]) -> None:
        self._searches.discard(task)
        self._last_used = time.monotonic()
        self._changed.set()

    def _say(self, **message: object) -> None:
        with self._saying, suppress(OSError):  # The gateway has gone, which `_read` is about to see.
            print(json.dumps(message), file=self._replies, flush=True)

    def _exit(self) -> None:
        """Without Python's shutdown, which aborts if a thread is inside the model."""
        try:
            self._engine.close()
        finally:
            os._exit(0)


if __name__ == "__main__":
    folder, backend, idle, *models = sys.argv[1:]
    requests, replies = private_streams()
    asyncio.run(Worker(Engine(Path(folder), backend, models), float(idle), replies).run(requests))
