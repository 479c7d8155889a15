"""Tells the watchdog what to clean up if this process is killed."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path


class Reaper:
    def __init__(self) -> None:
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._watched: set[str] = set()

    def watch_group(self, group: int) -> None:
        self._tell("+", f"g{group}")

    def forget_group(self, group: int) -> None:
        self._tell("-", f"g{group}")

    @contextlib.contextmanager
    def watching_folder(self, folder: Path) -> Iterator[None]:
        item = f"f{os.fsencode(folder).hex()}"
        self._tell("+", item)
        try:
            yield
        finally:
            self._tell("-", item)

    def close(self) -> None:
        if self._watchdog:
            self._watchdog.communicate()
            self._watchdog = None

    def _tell(self, sign: str, item: str) -> None:
        if sys.platform == "win32":  # There, each process is in a job that ends with us.
            return
        (self._watched.add if sign == "+" else self._watched.discard)(item)
        lines = [sign + item]
        if self._watchdog is None or self._watchdog.poll() is not None:
            self._watchdog = subprocess.Popen(
                [sys.executable, "-I", "-S", Path(__file__).with_name("watchdog.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                cwd="/",
                start_new_session=True,  # Or a signal to our whole group would take it too.
            )
            lines = [f"+{watched}" for watched in self._watched]
        assert self._watchdog.stdin
        with contextlib.suppress(OSError):
            self._watchdog.stdin.write("".join(f"{line}\n" for line in lines).encode())
