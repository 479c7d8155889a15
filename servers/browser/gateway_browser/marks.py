"""A file that marks a session as having a page, so that after a restart a call can say that the page was lost."""

import hashlib
from pathlib import Path

from gateway_common.screenshots import folder_name


class Mark:
    def __init__(self, root: Path, caller: str | None, name: str | None, window: str | None = None) -> None:
        hashed = hashlib.sha256((name or window or "").encode()).hexdigest()[:24]
        stem = hashed if name else f"window-{hashed}" if window else "default"
        self._path = root / folder_name(caller) / f"{stem}.open"

    @property
    def is_set(self) -> bool:
        return self._path.exists()

    def set(self) -> None:
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        self._path.touch(mode=0o600)

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)
