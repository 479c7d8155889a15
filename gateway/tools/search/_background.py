"""Work that holds up neither the event loop nor the end of the process."""

import atexit
import json
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from ._errors import ModelUnavailable

T = TypeVar("T")

# Long enough to load the model or to embed one text on a busy machine.
NATIVE_CALL_GRACE_SECONDS = 3


def start(work: Callable[[], T]) -> Future[T]:
    """Run on a daemon thread, since Python waits at exit for the threads of an executor."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # Shared between callers, so one that gives up cannot cancel it.

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="tool-search", daemon=True).start()
    return future


class _NativeCalls:
    """A daemon thread that returns from C++ while Python shuts down aborts the process, so exit waits for it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running = 0
        self._exiting = False
        atexit.register(self._drain)

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._changed:
            if self._exiting:
                raise ModelUnavailable("The gateway is stopping.")
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _drain(self) -> None:
        with self._changed:
            self._exiting = True
            self._changed.wait_for(lambda: not self._running, NATIVE_CALL_GRACE_SECONDS)


native_call = _NativeCalls()


class Script:
    """A file of `_scripts` in a process of its own, spoken to in lines of JSON.

    Unlike a thread it can be stopped at any moment, and what its libraries print cannot reach an MCP client.
    """

    def __init__(self, name: str, *arguments: str) -> None:
        path = Path(__file__).with_name("_scripts") / f"{name}.py"
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(path), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(self.kill)

    def send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # If the process has gone, `receive` says so.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self) -> dict[str, Any]:
        assert self._process.stdout
        try:
            return dict(json.loads(self._process.stdout.readline()))
        except ValueError:
            return {"error": "its process ended early"}

    def kill(self) -> None:
        """A `receive` that is waiting on another thread returns an error."""
        self._process.kill()

    def close(self) -> None:
        """Also waits for the process, so not for the event loop."""
        atexit.unregister(self.kill)
        self.kill()
        with suppress(OSError), self._process:
            pass
