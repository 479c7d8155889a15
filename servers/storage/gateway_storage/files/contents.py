"""Finds text inside files."""

from collections.abc import Iterable, Iterator

import regex
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.filenames import composed
from gateway_storage.deadline import Deadline
from gateway_storage.files.listing import Entry
from gateway_storage.files.root import Root, read_bytes
from gateway_storage.files.text import as_text

_CONTEXT_CHARS = 150  # On each side of a match. A JSON file may be a single line.
_NAMED_FILES = 10


class Match(TypedDict):
    path: str
    line: int
    text: str


class ContentSearch:
    """One search, which notes whatever it had to leave out."""

    def __init__(self, query: str, *, is_regex: bool, match_case: bool, deadline: Deadline) -> None:
        source = composed(query) if is_regex else regex.escape(composed(query))
        try:
            self._pattern = regex.compile(source, regex.MULTILINE | (0 if match_case else regex.IGNORECASE))
        except (regex.error, ValueError, RecursionError) as error:
            raise ToolError("invalid_arguments", f"query is not a regular expression: {error}. Correct it.") from None
        self._deadline = deadline
        self._skipped: dict[str, list[str]] = {}
        self.timed_out = False

    def matches(self, root: Root, files: Iterable[Entry], max_bytes: int) -> Iterator[Match]:
        try:
            for entry in files:
                if text := self._read(root, entry, max_bytes):
                    yield from self._lines(entry["path"], composed(text.replace("\r\n", "\n").replace("\r", "\n")))
        except (TimeoutError, ToolError):  # The pattern's own clock, or that of the walk through the folders.
            self.timed_out = True

    def warnings(self) -> list[str]:
        told = [
            f"Not searched, as {reason}: {', '.join(paths[:_NAMED_FILES])} ({len(paths):,} in all)."
            for reason, paths in self._skipped.items()
        ]
        if self.timed_out:
            told.append(f"Stopped after {self._deadline.seconds:g} seconds. Narrow path or pattern, or simplify query.")
        return told

    def _read(self, root: Root, entry: Entry, max_bytes: int) -> str | None:
        try:
            with root.at(entry["path"]) as path:
                text, reason = as_text(read_bytes(path, max_bytes, "max_file_bytes")), "not text"
        except ToolError as error:
            text, reason = None, "over max_file_bytes" if error.code == "too_large" else "unreadable"
        if text is None:
            self._skipped.setdefault(reason, []).append(entry["path"])
        return text

    def _lines(self, path: str, text: str) -> Iterator[Match]:
        """Each line once, however often it matches."""
        number, start = 1, 0
        while start < len(text):
            self._deadline.check()
            if not (found := self._pattern.search(text, start, timeout=self._deadline.remaining(), concurrent=True)):
                return
            at = found.start()
            number += text.count("\n", start, at)
            first, last = text.rfind("\n", 0, at) + 1, end if (end := text.find("\n", at)) >= 0 else len(text)
            left, right = max(first, at - _CONTEXT_CHARS), min(last, at + _CONTEXT_CHARS)
            yield Match(path=path, line=number, text="…" * (left > first) + text[left:right] + "…" * (right < last))
            number, start = number + 1, last + 1
