"""Screenshot files. Each caller has a folder, whose name tells any server whose they are."""

import hashlib
import os
import re
import secrets
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field

from gateway_common.config import Env, ServerSettings
from gateway_common.errors import ToolError

_FOLDER = re.compile(r"caller-[0-9a-f]{24}", re.IGNORECASE)
_FILE = re.compile(r"screenshot-\d{8}-\d{6}-[0-9a-f]{12}\.png")
_OWNER = "owner"  # The gateway's name for its user, who is also the one client of a server that runs alone.


class ScreenshotSettings(ServerSettings):
    screenshot_output_dir: Annotated[Path | None, Env("SCREENSHOT_OUTPUT_DIR")] = None
    screenshot_auto_cleanup: Annotated[bool, Env("SCREENSHOT_AUTO_CLEANUP")] = True
    screenshot_retention_minutes: Annotated[float, Env("SCREENSHOT_RETENTION_MINUTES"), Field(gt=0)] = 1440


def folder_name(caller: str | None) -> str:
    return f"caller-{hashlib.sha256((caller or _OWNER).encode()).hexdigest()[:24]}"


def is_own_screenshot(path: Path, caller: str | None) -> bool:
    return path.parent.name == folder_name(caller) and bool(_FILE.fullmatch(path.name))


def belongs_to_another(path: Path, caller: str | None) -> bool:
    return bool(_FOLDER.fullmatch(path.parent.name)) and path.parent.name != folder_name(caller)


class Screenshots:
    def __init__(self, settings: ScreenshotSettings) -> None:
        self._settings = settings

    def save(self, png: bytes, caller: str | None) -> Path:
        """Write a new file that only the user can read, and remove the expired ones."""
        try:
            folder = self._root() / folder_name(caller)
            folder.mkdir(mode=0o700, exist_ok=True)
            path = folder / f"screenshot-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(6)}.png"
            path.touch(mode=0o600, exist_ok=False)
            path.write_bytes(png)
        except OSError as error:
            advice = "Set screenshot_output_dir in this server's config to a folder that you can write to."
            raise ToolError("invalid_config", f"The screenshot cannot be saved: {error}. {advice}") from error
        if self._settings.screenshot_auto_cleanup:
            self._remove_expired(folder.parent, but=path)
        return path

    def _root(self) -> Path:
        if configured := self._settings.screenshot_output_dir:
            root = configured.expanduser().resolve()
            root.mkdir(parents=True, exist_ok=True)
            return root
        user = os.getuid() if hasattr(os, "getuid") else 0
        root = Path(tempfile.gettempdir()).resolve() / f"gateway-screenshots-{user}"
        root.mkdir(mode=0o700, exist_ok=True)
        if root.is_symlink() or root.stat().st_uid != user:  # Anyone can make a name in the temporary folder first.
            raise PermissionError(f"{root} is not a folder of yours")
        return root

    def _remove_expired(self, root: Path, but: Path) -> None:
        oldest = time.time() - self._settings.screenshot_retention_minutes * 60
        for path in root.glob("caller-*/screenshot-*.png"):
            with suppress(OSError):  # Another server may be clearing the same folder.
                if path != but and _FILE.fullmatch(path.name) and path.stat().st_mtime < oldest:
                    path.unlink()
