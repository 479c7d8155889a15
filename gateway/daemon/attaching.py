"""Reaches the daemon, and starts it if none runs.

Each side first shows its secret. The caller then sends one line of JSON with a `command`, and gets one in reply.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gateway.daemon.channel import Channel, connect
from gateway.daemon.records import FORMAT, Place

if TYPE_CHECKING:
    import subprocess

GREETING_SECONDS = 15.0
# A start may have to wait for an older daemon to stop its servers, on a machine that is opening ten windows.
START_SECONDS = 45.0
READY = "ready"


class Unavailable(Exception):
    """No daemon can be reached. The text says why, as a sentence."""


class NotRunning(Unavailable):
    """There is none, though a dead one may have left its files."""


class Refused(Exception):
    """The daemon has understood, and says no. The text says why, and what to do."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


def greeting(command: str, **fields: Any) -> dict[str, Any]:
    """With this process's folder and variables, which the daemon applies to this caller alone."""
    try:
        folder = os.getcwd()  # noqa: PTH109 (a string is wanted)
    except OSError:  # It has been deleted.
        folder = os.path.expanduser("~")  # noqa: PTH111
    return {"format": FORMAT, "command": command, "folder": folder, "variables": dict(os.environ), **fields}


def attach(place: Place, message: Mapping[str, Any], patience: float | None = GREETING_SECONDS) -> tuple[Channel, Any]:
    """Send the greeting to a daemon that is running. Gives the open channel, and the reply."""
    if (record := place.read()) is None:
        raise NotRunning("No daemon is running.")
    channel = None
    try:
        channel = connect(record.address, GREETING_SECONDS)
        channel.send(f"{record.secret}\n".encode())
        if channel.lines.readline(1000).strip() != record.answer.encode():
            raise ConnectionResetError
        channel.set_timeout(patience)
        channel.send(json.dumps(message).encode() + b"\n")
        reply = json.loads(channel.lines.readline())
    except (OSError, ValueError) as error:
        if channel:
            channel.close()
        if isinstance(error, TimeoutError | BlockingIOError):
            raise Unavailable(
                f"The daemon (process {record.pid}) does not answer; `gateway daemon stop` ends it."
            ) from None
        raise NotRunning("No daemon is running.") from None
    if "error" in reply:
        channel.close()
        raise Refused(reply["message"], reply["error"])
    channel.set_timeout(None)
    return channel, reply


def attach_or_start(place: Place, message: Mapping[str, Any]) -> tuple[Channel, Any]:
    try:
        return attach(place, message)
    except NotRunning:
        from filelock import FileLock

    try:
        place.home.daemons.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Of ten relays that start at once, one starts the daemon, and the others then find it.
        with FileLock(place.file(".starting"), timeout=START_SECONDS):
            try:
                return attach(place, message)
            except NotRunning:
                _start(place)
        return attach(place, message)
    except TimeoutError:
        raise Unavailable("Another client has been starting the daemon for too long.") from None
    except OSError as error:
        raise Unavailable(f"The daemon cannot be started: {error}.") from None


def command_line(place: Place, module: str) -> list[str]:
    """Runs a module of this very gateway, for the same home and config."""
    line = [sys.executable, "-P", "-m", module]
    line += ["--config", str(place.config)] if place.config else []
    return line + (["--home", str(place.home.moved_to)] if place.home.moved_to else [])


def _start(place: Place) -> None:
    """Returns when it listens. It then closes its output, after saying `READY` or why it cannot start."""
    import subprocess

    with _spawn([*command_line(place, "gateway.daemon"), "--release", place.release], place) as process:
        try:
            said = process.communicate(timeout=START_SECONDS)[0].decode(errors="replace").strip()
        except subprocess.TimeoutExpired:
            process.kill()
            raise Unavailable(f"The daemon did not start within {START_SECONDS:g} s.") from None
    if not said.endswith(READY):
        raise Unavailable(f"The daemon cannot be started: {said.splitlines()[-1] if said else 'it exited at once.'}")


def _spawn(command: list[str], place: Place) -> subprocess.Popen[bytes]:
    import subprocess

    flags = subprocess.CREATE_NO_WINDOW if sys.platform == "win32" else 0  # type: ignore[attr-defined,unused-ignore]
    pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=nothing, stdout=pipe, stderr=subprocess.STDOUT, cwd=place.home.daemons, creationflags=flags
    )
