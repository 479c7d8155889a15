"""What a session leaves on disk: its login, and a mark that it had a page open."""

import hashlib
import json
from pathlib import Path

from playwright.async_api import StorageState

from gateway_common.files import write_atomically
from gateway_common.screenshots import folder_name


class Record:
    def __init__(self, root: Path, caller: str | None, name: str | None, window: str | None = None) -> None:
        self._folder = root / folder_name(caller)
        hashed = hashlib.sha256((name or window or "").encode()).hexdigest()[:24]
        stem = hashed if name else f"window-{hashed}" if window else "default"
        self._login = self._folder / f"{stem}.json"
        self._mark = self._folder / f"{stem}.open"

    @property
    def was_open(self) -> bool:
        return self._mark.exists()

    def mark_open(self) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._mark.touch(mode=0o600)

    def mark_closed(self) -> None:
        self._mark.unlink(missing_ok=True)

    def load_login(self) -> StorageState | None:
        """Raises ValueError for a damaged file, which is then set aside."""
        try:
            state: StorageState = json.loads(self._login.read_bytes())
            if not (isinstance(state, dict) and isinstance(state.get("cookies"), list)):
                raise ValueError("it lists no cookies")
        except FileNotFoundError:
            return None
        except ValueError:
            self.set_login_aside()
            raise
        return state

    def set_login_aside(self) -> None:
        self._login.replace(self._login.with_suffix(".damaged"))

    def save_login(self, state: StorageState) -> None:
        write_atomically(self._login, json.dumps(state).encode(), private=True)

    def forget_login(self) -> None:
        self._login.unlink(missing_ok=True)
        self._login.with_suffix(".damaged").unlink(missing_ok=True)
