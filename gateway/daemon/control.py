"""What the command line asks of a daemon: its status, to stop, to restart a server, and to serve the panel."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Any

import psutil
from filelock import FileLock

from gateway.daemon.attaching import NotRunning, Refused, Unavailable, attach, attach_or_start, greeting
from gateway.daemon.channel import Channel
from gateway.daemon.records import Place
from gateway.errors import CallError, GatewayError, UsageError
from gateway.protocol.codec import Json

STOP_SECONDS = 15.0


def status(place: Place) -> Json:
    """Of all releases together. `pid` is that of the newest."""
    replies = _ask_all(place, "status")
    merged = {key: [item for reply in replies for item in reply[key]] for key in ("clients", "instances", "savings")}
    if not merged["savings"]:
        del merged["savings"]
    return {"running": bool(replies), "pid": replies[0]["pid"] if replies else None, **merged}


def restart(place: Place, server: str) -> int | None:
    """How many instances were restarted, or None if no daemon runs."""
    replies = _ask_all(place, "restart", server=server)
    return sum(reply["restarted"] for reply in replies) if replies else None


def stop(place: Place) -> list[int]:
    """Returns when they have ended, with their process ids. One that does not answer is killed."""
    stopped = []
    for one in place.of_every_release():
        if (record := one.read()) is None or not _is_locked(one):
            continue
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(record.pid)
            try:
                attach(one, greeting("stop"))[0].close()
                has_ended = _ends_within(process, STOP_SECONDS)
            except (Unavailable, Refused):
                has_ended = False
            if not has_ended:
                process.kill()  # Its watchdog then ends its servers.
                _ends_within(process, STOP_SECONDS)
        stopped.append(record.pid)
    return stopped


def open_panel(place: Place, options: Json) -> tuple[Channel, str]:
    """The daemon serves HTTP until the channel is closed. Raises `Unavailable` if there can be no daemon."""
    with _as_errors():
        channel, reply = attach_or_start(place, greeting("panel", options=options))
    return channel, reply["address"]


def wait_until_closed(channel: Channel) -> None:
    """On a thread, since on Windows Ctrl-C does not interrupt a read."""

    def read() -> None:
        with contextlib.suppress(OSError, ValueError):
            while channel.lines.readline():
                pass

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    while reader.is_alive():
        reader.join(0.5)


def _ask_all(place: Place, command: str, **fields: Any) -> list[Json]:
    replies = []
    for one in place.of_every_release():
        try:
            with _as_errors():
                channel, reply = attach(one, greeting(command, **fields), patience=None)
        except NotRunning:
            continue
        except Unavailable as error:
            raise GatewayError(str(error)) from None
        channel.close()
        replies.append(reply)
    return replies


@contextlib.contextmanager
def _as_errors() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.code in ("wrong_call", "failed"):
            raise (UsageError if refusal.code == "wrong_call" else GatewayError)(str(refusal)) from None
        raise CallError(refusal.code, str(refusal).removeprefix(f"{refusal.code}: ")) from None


def _is_locked(place: Place) -> bool:
    """Only then is the recorded process id still the daemon's."""
    try:
        with FileLock(place.file(".lock"), blocking=False):
            return False
    except TimeoutError:
        return True


def _ends_within(process: psutil.Process, seconds: float) -> bool:
    give_up = time.monotonic() + seconds
    with contextlib.suppress(psutil.NoSuchProcess):
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > give_up:
                return False
            time.sleep(0.02)
    return True
