"""Which file is the config, and how to run the gateway with it."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from gateway.files import stamp
from gateway.settings.home import CONFIG_NAME, Home, chosen_config, shipped


@dataclass(frozen=True)
class ConfigSource:
    """Where the config comes from. Asked again on each reload, since the user's own may appear meanwhile."""

    home: Home
    chosen: Path | None = None

    @classmethod
    def find(cls, path: str | Path | None = None, home: str | Path | None = None) -> ConfigSource:
        return cls(Home.find(home), chosen_config(path))

    @property
    def path(self) -> Path:
        return self.chosen or (self.home.user_config if self.home.user_config.exists() else shipped(CONFIG_NAME))

    @property
    def is_default(self) -> bool:
        return not self.chosen and not self.home.user_config.exists()

    @property
    def folder(self) -> Path:
        """Where the user's files that go with the config are."""
        return self.home.config_folder if self.is_default else self.path.parent

    @property
    def env_file(self) -> Path:
        return self.folder / ".env"

    def launch_line(self) -> list[str]:
        """How to run this very gateway, with this config and state, from anywhere."""
        script = Path(sys.executable).with_name("gateway.exe" if os.name == "nt" else "gateway")
        line = [str(script)] if script.exists() else [sys.executable, "-m", "gateway"]
        line += ["--config", str(self.chosen)] if self.chosen else []
        return line + (["--home", str(self.home.moved_to)] if self.home.moved_to else [])

    def command(self, *arguments: str) -> str:
        """A command to paste into a terminal."""
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        return join([*self.launch_line(), *arguments])


def unloaded_config_warning(source: ConfigSource, folder: Path) -> str | None:
    """A config runs commands, so one that happens to lie in the working folder is never loaded unasked."""
    here = folder / CONFIG_NAME
    if source.chosen or not stamp(here) or any(map(here.samefile, (source.path, shipped(CONFIG_NAME)))):
        return None
    return f"{CONFIG_NAME} in this folder is not loaded. To use it, add: --config {CONFIG_NAME}"
