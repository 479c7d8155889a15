"""Expands `${X}`, `${X:-default}`, `${env:X}` and a leading `~` in a config's strings. `$${` stands for `${`."""

import io
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from gateway.files import read_text

WORKSPACE = "workspaceFolder"
OPEN_PROJECT = f"${{{WORKSPACE}}}"
VARIABLE = re.compile(r"\$\$\{|\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}")


def read_env_file(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    saved = dotenv_values(stream=io.StringIO(read_text(path), newline=None), interpolate=False)
    return {name: value for name, value in saved.items() if value is not None}


def started_in() -> str:
    try:
        return os.environ.get(WORKSPACE) or str(Path.cwd())
    except OSError:
        return str(Path.home())


def load_variables(env_file: Path) -> dict[str, str]:
    """The environment, over the values in `env_file`."""
    return {WORKSPACE: started_in(), **read_env_file(env_file), **os.environ}


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


class Expansion:
    """Expands values, noting which variables they used and which were missing."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self.used: dict[str, str] = {}
        self.missing: list[str] = []

    def __call__(self, value: Any) -> Any:
        return map_texts(value, lambda text: _with_home(text[:2], VARIABLE.sub(self._replace, text)))

    def _replace(self, match: re.Match[str]) -> str:
        name, default = match.groups()
        if name is None:
            return "${"
        value = self._variables.get(name)
        if not value and default is not None:
            return _with_home(default[:2], default)
        if value is None:
            if name not in self.missing:
                self.missing.append(name)
            return match[0]
        self.used[name] = value
        return value


def _with_home(written_start: str, text: str) -> str:
    return f"{Path.home()}{text[1:]}" if written_start in ("~", "~/", "~\\") else text
