"""Putting a finished file in its place."""

import sys
import time
from pathlib import Path

_PAUSES = (0.01, 0.04, 0.15, 0.3, 0.5, 1, 1, 2) if sys.platform == "win32" else ()


def rename(source: Path, target: Path) -> None:
    """Windows refuses while another program has either open, so there this tries again for five seconds."""
    for pause in _PAUSES:
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(pause)
    source.replace(target)
