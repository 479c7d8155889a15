"""`gateway serve --shared`: passes one client's lines to the daemon and back, and gets a new daemon if that ends."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any, NoReturn

from gateway.daemon.attaching import Refused, Unavailable, attach_or_start, command_line, greeting
from gateway.daemon.channel import BUFFER_BYTES, Channel
from gateway.daemon.records import Place
from gateway.daemon.session import Session
from gateway.processes.descriptors import take_input
from gateway.settings.home import Home, chosen_config
from gateway.stderr import Stderr

# A longer line is passed on in pieces, for the daemon to refuse.
MAX_LINE_BYTES = 65 * 1024 * 1024
# After end of input, for a script that pipes its requests in.
LAST_REPLIES_SECONDS = 2.0
RECONNECT_SECONDS = 1.0
WRONG_CALL = 2


def relay(config: str | Path | None, home: str | Path | None, options: dict[str, Any]) -> None:
    """Ends the process when the client leaves. Returns, before reading anything, only if no daemon can be had."""
    try:
        Relay(config, home, options).run()
    except Unavailable as error:
        _say(f"{error} This client gets a gateway of its own.")
    except Refused as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(WRONG_CALL)


class Relay:
    def __init__(self, config: str | Path | None, home: str | Path | None, options: dict[str, Any]) -> None:
        self._home, self._config = Home.find(home), chosen_config(config)
        self._options = options
        self._greeting = greeting("serve", options=options, window=os.urandom(8).hex())
        self._session = Session()
        self._output = open(1, "wb", closefd=False)  # noqa: SIM115 (it lasts as long as the process)
        self._lock = threading.Lock()
        """Held to write to the channel, and to replace it."""
        self._writing = threading.Lock()
        """Held while a reply goes out, so that the process does not end in the middle of the last one."""
        self._channel: Channel | None = None
        self._start_reading(self._attach(is_resumed=False))

    def run(self) -> NoReturn:
        with (
            contextlib.suppress(KeyboardInterrupt, OSError),
            open(take_input(), "rb", BUFFER_BYTES, closefd=False) as lines,
        ):
            is_whole = True
            while line := lines.readline(MAX_LINE_BYTES):
                is_start, is_whole = is_whole, len(line) < MAX_LINE_BYTES or line.endswith(b"\n")
                self._pass_on(line if line.endswith(b"\n") or not is_whole else line + b"\n", is_start and is_whole)
            give_up = time.monotonic() + LAST_REPLIES_SECONDS
            while self._session.is_waiting and time.monotonic() < give_up:
                time.sleep(0.01)
        self._exit()

    def _pass_on(self, line: bytes, is_message: bool) -> None:
        for is_last_try in (False, True):
            with self._lock:
                if self._channel is None and is_message and b'"id"' not in line:
                    self._session.from_client(line)  # A notification is no reason to start a daemon.
                    return
                channel, reader = self._channel or self._reconnect(), self._reader
                request_id = self._session.from_client(line) if is_message else None
                try:
                    channel.send(line)
                    return
                except OSError:
                    if not is_last_try:
                        self._session.forget(request_id)  # It never arrived, so sending it again is safe.
            reader.join()

    def _start_reading(self, channel: Channel) -> Channel:
        self._channel = channel
        self._reader = threading.Thread(target=self._read, args=(channel,), daemon=True)
        self._reader.start()
        return channel

    def _read(self, channel: Channel) -> None:
        was_stopped = False
        with contextlib.suppress(OSError):
            while (line := channel.lines.readline()).endswith(b"\n"):  # Half a line would spoil the client's next one.
                if line.startswith(b"!"):
                    news = json.loads(line[1:])
                    was_stopped = was_stopped or "stopped" in news
                    _say(news["warning"]) if "warning" in news else None
                else:
                    self._pass_back(line)
        with self._lock:
            channel.close()
            self._channel = None
            for line in self._session.after_loss():
                self._write(line)
        if self._session.is_waiting or (self._session.needs_daemon and not was_stopped):
            threading.Timer(RECONNECT_SECONDS, self._come_back).start()

    def _pass_back(self, line: bytes) -> None:
        with self._writing:
            if self._session.from_daemon(line):
                self._write(line)

    def _come_back(self) -> None:
        with self._lock:
            if self._channel is None:
                self._reconnect()

    def _reconnect(self) -> Channel:
        try:
            channel = self._attach(is_resumed=True)
        except (Unavailable, Refused) as error:
            _say(f"{error} This client gets a gateway of its own.")
            channel = self._serve_alone()
        replay = self._session.replay()
        self._start_reading(channel)
        with contextlib.suppress(OSError):  # The reader finds out.
            channel.send(b"".join(replay))
        return channel

    def _attach(self, *, is_resumed: bool) -> Channel:
        """The place is found anew each time, so that after an upgrade the new release is started."""
        place = Place.find(self._home, self._config)
        return attach_or_start(place, {**self._greeting, "is_resumed": is_resumed})[0]

    def _serve_alone(self) -> Channel:
        import subprocess

        flags = [f"--{name.replace('_', '-')}={value}" for name, value in self._options.items() if value is not None]
        command = [*command_line(Place.find(self._home, self._config), "gateway"), "serve", *flags]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        sink, source = process.stdin, process.stdout
        assert sink
        assert source

        def send(data: bytes) -> None:
            sink.write(data)
            sink.flush()

        def close() -> None:
            with contextlib.suppress(OSError), process:
                pass

        return Channel(source, send, lambda seconds: None, close)

    def _write(self, line: bytes) -> None:
        try:
            self._output.write(line)
            self._output.flush()
        except OSError:  # The client has left.
            os._exit(0)

    def _exit(self) -> NoReturn:
        """At once, since the reader may be stuck on a client that no longer reads."""
        self._writing.acquire(timeout=LAST_REPLIES_SECONDS)
        _stderr().drain()
        os._exit(0)


_stderr = functools.cache(Stderr)


def _say(text: str) -> None:
    _stderr().write(f"gateway: {text}\n")
