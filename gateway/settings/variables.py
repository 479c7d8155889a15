"""Expands `${X}`, `${X:-default}`, `${env:X}` and a leading `~` in a config's strings."""

import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gateway.files import read_text

_VARIABLE = re.compile(r"\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}")


def load_variables(env_file: Path) -> dict[str, str]:
    """The environment, over the values in `env_file`."""
    if not env_file.is_file():
        return dict(os.environ)
    from dotenv import dotenv_values

    saved = dotenv_values(stream=io.StringIO(read_text(env_file), newline=None), interpolate=False)
    return {**{name: value for name, value in saved.items() if value is not None}, **os.environ}


class Expansion:
    """Expands values, noting which variables they used and which were missing."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self.used: dict[str, str] = {}
        self.missing: list[str] = []

    def __call__(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self(item) for item in value]
        if not isinstance(value, str):
            return value
        return _with_home(value[:2], _VARIABLE.sub(self._replace, value))

    def _replace(self, match: re.Match[str]) -> str:
        name, default = match.groups()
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
