"""Notices that one of some files has changed, at a cost that does not grow with their number."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from pathlib import Path

from gateway.files import Stamp, stamp

# With more files than this, they are looked at once a second, and not at each question.
FEW = 32


class FileWatch:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = list(dict.fromkeys(paths))
        self._stamps = self._current()
        self._next_look = -math.inf

    def has_changed(self) -> bool:
        """Since this was made, or last said so."""
        if len(self._paths) > FEW:
            if (now := time.monotonic()) < self._next_look:
                return False
            self._next_look = now + 1
        before, self._stamps = self._stamps, self._current()
        return before != self._stamps

    def _current(self) -> list[Stamp]:
        return [stamp(path) for path in self._paths]
