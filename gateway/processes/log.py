"""The bounded log of one server: its stderr, its installs, and what the gateway did with it."""

import re
import time
from collections import deque
from pathlib import Path

from gateway.allowance import Allowance
from gateway.files import append_to_log, file_name
from gateway.protocol.framing import LineFramer
from gateway.settings.secrets import Secrets

MAX_FILE_BYTES = 1024 * 1024
MAX_LINE_CHARS = 2000
BURST_LINES = 5000
LINES_PER_SECOND = 500
TAIL_LINES = 12
TAIL_LINE_CHARS = 300
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]")
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]{1,500}@")


class ServerLog:
    def __init__(self, folder: Path, server: str, secrets: Secrets) -> None:
        self.path = folder / f"{file_name(server)}.log"
        self._older = self.path.with_suffix(".log.1")
        self._secrets = secrets
        self._tail: deque[bytes] = deque(maxlen=TAIL_LINES)
        self._allowance = Allowance(BURST_LINES, LINES_PER_SECOND)

    def begin(self, event: str) -> None:
        """Note the start of a run, whose last words must not be mixed up with an earlier one's."""
        self._tail.clear()
        self.note(event)

    def note(self, event: str) -> None:
        self._note_left_out()
        self._append(f"[gateway] {self.clean(event)}")

    def output(self, line: bytes) -> None:
        self._tail.append(line)
        if self._allowance.take(time.monotonic()):
            self._note_left_out()
            self._append(self._text(line))

    def framer(self) -> LineFramer:
        return LineFramer(self.output, self.output, limit=64 * 1024)

    def clean(self, text: str) -> str:
        hidden = self._secrets.hide(text)[:MAX_LINE_CHARS]
        return _URL_CREDENTIALS.sub("***@", _TERMINAL_CODES.sub("", hidden)).rstrip()

    def last_output(self) -> str:
        """The end of the latest run's output, to append to a message."""
        lines = [self._text(line)[:TAIL_LINE_CHARS] for line in self._tail]
        return "\nIts last output:\n" + "\n".join(lines) if lines else ""

    def read(self, lines: int) -> list[str]:
        texts = [path.read_text("utf-8", "replace") for path in (self._older, self.path) if path.exists()]
        return "".join(texts).splitlines()[-lines:]

    def _text(self, line: bytes) -> str:
        return self.clean(line.decode(errors="replace"))

    def _note_left_out(self) -> None:
        if count := self._allowance.refused():
            self._append(f"[gateway] {count:,} lines are left out here: it wrote over {LINES_PER_SECOND} a second")

    def _append(self, text: str) -> None:
        line = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}".encode(errors="replace")
        append_to_log(self.path, line, max_bytes=MAX_FILE_BYTES, older_files=1)
