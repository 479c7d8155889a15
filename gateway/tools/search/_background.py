"""Work that holds up neither the event loop nor the end of the process."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

THREAD_NAME = "tool-search"
SCRIPTS = Path(__file__).with_name("_scripts")
# On Windows, a gateway without a console would otherwise open one for each process.
NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def start(work: Callable[[], T]) -> Future[T]:
    """Run on a daemon thread, since Python waits at exit for the threads of an executor."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # Shared between callers, so one that gives up cannot cancel it.

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=THREAD_NAME, daemon=True).start()
    return future


def is_busy() -> bool:
    """Whether anything that was given to `start` is still running."""
    return any(thread.name == THREAD_NAME for thread in threading.enumerate())


class Script:
    """Python in a process of its own, spoken to in lines of JSON.

    Unlike a thread it can be stopped at any moment, and what its libraries print cannot reach an MCP client.
    """

    def __init__(
        self, *arguments: str | Path, python: Path | None = None, env: Mapping[str, str] | None = None
    ) -> None:
        # Another Python must not see this one's packages.
        program: list[str | Path] = [python, "-I"] if python else [sys.executable, "-P"]
        self._process = subprocess.Popen(
            [*program, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=env,
            creationflags=NO_WINDOW,
        )

    def send(self, message: object) -> None:
        assert self._process.stdin
        line = json.dumps(message, default=str).encode() + b"\n"
        with suppress(OSError, ValueError):  # If the process has gone, `receive` says so.
            self._process.stdin.write(line)
            self._process.stdin.flush()

    def receive(self) -> dict[str, Any]:
        assert self._process.stdout
        try:
            return dict(json.loads(self._process.stdout.readline()))
        except ValueError:
            return {"error": "its process ended early"}

    def end_input(self) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def kill(self) -> None:
        """A `receive` that is waiting on another thread returns an error."""
        self._process.kill()

    def close(self, grace: float = 0) -> None:
        """Kills the process unless it ends within `grace` seconds, and waits for it. Not for the event loop."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace)
        self.kill()
        with suppress(OSError), self._process:
            pass
