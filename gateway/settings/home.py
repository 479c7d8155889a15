"""Where the gateway keeps its state, and where it finds the data that it ships.

Every launch of the relay imports this, so it imports next to nothing itself.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import NamedTuple

APP_NAME = "mcp-tool-gateway"
CONFIG_NAME = "mcp_config.json"


def shipped(*parts: str) -> Path:
    """A path in `servers/`, `registry/` or `config/`, or the default config: in the wheel, else in the checkout."""
    package = Path(__file__).resolve().parent.parent
    return (package / "_data" if (package / "_data").is_dir() else package.parent).joinpath(*parts)


def chosen_config(path: str | Path | None) -> Path | None:
    """The config that an option or the environment names, if any."""
    path = path or os.environ.get("GATEWAY_CONFIG")
    return Path(path).expanduser().absolute() if path else None


class Home(NamedTuple):
    config_folder: Path
    data: Path
    cache: Path
    """Holds only what can be rebuilt."""
    moved_to: Path | None = None

    @classmethod
    def find(cls, folder: str | Path | None = None) -> Home:
        if folder := folder or os.environ.get("GATEWAY_HOME"):
            root = Path(folder).expanduser().absolute()
            return cls(root, root, root / "cache", moved_to=root)
        import platformdirs

        folders = platformdirs.PlatformDirs(APP_NAME, appauthor=False)
        if sys.platform == "win32" and not folders.user_data_path.is_dir():
            # Not in AppData: what the children of a packaged (MSIX) client create there, no other program sees.
            root = Path.home() / f".{APP_NAME}"
            return cls(root, root, root / "cache")
        return cls(folders.user_config_path, folders.user_data_path, folders.user_cache_path)

    def private_copies(self) -> list[Path]:
        """Where Windows has put what a gateway under a packaged (MSIX) client created in a home in AppData."""
        local = Path(os.environ.get("LOCALAPPDATA", ""))
        if sys.platform != "win32" or not local.is_absolute():
            return []
        home = self.moved_to or local / APP_NAME
        caches = local.glob("Packages/*/LocalCache/Local") if home.is_relative_to(local) else ()
        copies = [cache / home.relative_to(local) for cache in caches]
        return sorted(copy for copy in copies if copy.is_dir())

    @property
    def user_config(self) -> Path:
        return self.config_folder / CONFIG_NAME

    @property
    def ledger(self) -> Path:
        return self.data / "installed.toml"

    @property
    def installs(self) -> Path:
        return self.data / "installs"

    @property
    def server_data(self) -> Path:
        return self.data / "data"

    @property
    def logins(self) -> Path:
        """The named sessions that the bundled servers share."""
        return self.server_data / "logins"

    @property
    def examples(self) -> Path:
        return self.data / "examples"

    @property
    def approved(self) -> Path:
        return self.data / "approved"

    @property
    def activity(self) -> Path:
        return self.data / "activity-v1.sqlite"

    @property
    def logs(self) -> Path:
        return self.data / "logs"

    @property
    def run(self) -> Path:
        return self.data / "run"

    @property
    def jobs(self) -> Path:
        return self.run / "jobs"

    @property
    def approvals(self) -> Path:
        return self.data / "approvals"

    @property
    def daemons(self) -> Path:
        return self.data / "daemons"

    @property
    def snapshots(self) -> Path:
        return self.cache / "snapshots"
