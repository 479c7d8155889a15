"""Expands `${X}`, `${X:-default}`, `${env:X}` and a leading `~` in a config's strings. `$${` stands for `${`.

All is expanded in one pass, together with the references to secrets, so a value is never taken for a reference.
"""

import io
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from gateway.files import read_text
from gateway.settings.references import REFERENCE, Reference, mistake_in
from gateway.settings.workspace import WORKSPACE, Workspace, variable_key

OPEN_PROJECT = f"${{{WORKSPACE}}}"
VARIABLE = re.compile(r"\$\$\{|\$\{(?:env:)?([A-Za-z_]\w*(?:\([xX]86\))?)(?::-([^}]*))?\}|" + REFERENCE.pattern)


def read_env_file(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    saved = dotenv_values(stream=io.StringIO(read_text(path), newline=None), interpolate=False)
    return {name: value for name, value in saved.items() if value is not None}


def load_variables(env_file: Path, workspace: Workspace) -> dict[str, str]:
    """The client's variables, over the values in `env_file`."""
    saved = {variable_key(name): value for name, value in read_env_file(env_file).items()}
    return {**saved, **workspace.variables, WORKSPACE: str(workspace.folder)}


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


class Expansion:
    """Expands values, noting what they used and what was missing. A reference that `secrets` lacks stays as it is."""

    def __init__(self, variables: Mapping[str, str], secrets: Mapping[Reference, str] | None = None) -> None:
        self._variables = variables
        self._secrets = secrets or {}
        self.references: list[Reference] = []
        self.mistakes: list[str] = []
        self.used: dict[str, str] = {}
        self.missing: list[str] = []

    def __call__(self, value: Any) -> Any:
        return map_texts(value, lambda text: self._with_home(text[:2], VARIABLE.sub(self._replace, text)))

    def _replace(self, match: re.Match[str]) -> str:
        if match["kind"]:
            return self._secret(match)
        name, default = match.group(1, 2)
        if name is None:
            return "${"
        value = self._variables.get(name, self._variables.get(variable_key(name)))
        if not value and default is not None:
            return self._with_home(default[:2], default)
        if value is None:
            if name not in self.missing:
                self.missing.append(name)
            return match[0]
        self.used[name] = value
        return value

    def _secret(self, match: re.Match[str]) -> str:
        reference = Reference(match["kind"], match["body"])
        if mistake := mistake_in(match):
            self.mistakes.append(mistake)
        elif reference not in self.references:
            self.references.append(reference)
        return self._secrets.get(reference, match[0])

    def _with_home(self, written_start: str, text: str) -> str:
        return f"{home_in(self._variables)}{text[1:]}" if written_start in ("~", "~/", "~\\") else text


def references_in(value: Any) -> list[Reference]:
    expand = Expansion({})
    expand(value)
    return expand.references


def home_in(variables: Mapping[str, str]) -> Path:
    """The home folder of the client that has these variables."""
    return Path(variables.get("USERPROFILE" if sys.platform == "win32" else "HOME") or Path.home())
