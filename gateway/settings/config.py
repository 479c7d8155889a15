"""Finds and loads the config."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gateway.errors import ConfigError
from gateway.files import read_text
from gateway.settings.home import CONFIG_NAME, Home, shipped
from gateway.settings.models import CONFIG_VERSION, Profile, ServerEntry, Settings, explain
from gateway.settings.secrets import Secrets
from gateway.settings.specs import ServerSpec, resolve
from gateway.settings.variables import Expansion, load_variables

RESERVED_NAMES = ("gateway", "workflow")
MAX_CONFIG_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True)
class ConfigSource:
    """Where the config comes from. Asked again on each reload, since the user's own may appear meanwhile."""

    home: Home
    chosen: Path | None = None

    @classmethod
    def find(cls, path: str | Path | None = None, home: str | Path | None = None) -> ConfigSource:
        path = path or os.environ.get("GATEWAY_CONFIG")
        return cls(Home.find(home), Path(path).expanduser().absolute() if path else None)

    @property
    def path(self) -> Path:
        return self.chosen or (self.home.user_config if self.home.user_config.exists() else shipped(CONFIG_NAME))

    @property
    def is_default(self) -> bool:
        return not self.chosen and not self.home.user_config.exists()

    @property
    def env_file(self) -> Path:
        return (self.home.config_folder if self.is_default else self.path.parent) / ".env"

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


@dataclass(frozen=True)
class Config:
    source: ConfigSource
    settings: Settings
    servers: Mapping[str, ServerSpec]
    profiles: Mapping[str, Profile]
    warnings: tuple[str, ...]


def load_config(source: ConfigSource) -> Config:
    """Raises ConfigError only where the whole file is unusable. A bad entry affects its own server alone."""
    path = source.path
    document = read_document(path)
    if document.get("configVersion", CONFIG_VERSION) != CONFIG_VERSION:
        raise ConfigError(f"{path} has a 'configVersion' that this gateway does not know. Upgrade the gateway.")
    entries = document.get("mcpServers") or {}
    if not isinstance(entries, dict):
        raise ConfigError(f"In {path}, 'mcpServers' must be an object with one entry for each server's name.")
    variables = load_variables(source.env_file)
    settings = _read_settings(document.get("mcpSettings") or {}, variables, path)
    folder = source.home.data if source.is_default else path.parent
    servers = {
        name: _read_server(ServerSpec(name, settings, folder), entry, variables, source)
        for name, entry in entries.items()
    }
    warnings = [f"In mcpSettings, {problem}" for problem in settings.misspelt_keys()]
    if "mcpServers" not in document:
        warnings.append(f"{path} has no 'mcpServers', so no servers are configured.")
    for spec in (spec for spec in servers.values() if spec.enabled):
        warnings += [spec.problem] if spec.problem else []
        warnings += [f"In server {spec.name!r}, {problem}" for problem in spec.entry.misspelt_keys()]
    return Config(source, settings, servers, _read_profiles(document, path), tuple(warnings))


def read_document(path: Path) -> dict[str, Any]:
    """A JSON object from a file that may have comments, trailing commas and any usual encoding."""
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise ConfigError(f"{path} is larger than {MAX_CONFIG_BYTES >> 20} MB. Is it the right file?")
        document = _parse(read_text(path), path)
    except FileNotFoundError:
        raise ConfigError(f"There is no file at {path}. Check the path, or create the file.") from None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error
    except RecursionError:
        raise ConfigError(f"{path} nests too deeply to be read. Is it the right file?") from None
    if not isinstance(document, dict):
        raise ConfigError(f'{path} must hold one JSON object, such as {{"mcpServers": {{}}}}.')
    return document


def _parse(text: str, path: Path) -> Any:
    if not text.strip():
        raise ConfigError(f'{path} is empty. The smallest config is {{"mcpServers": {{}}}}.')
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg.startswith(("Invalid \\escape", "Invalid \\u")):  # JSON5 would drop the backslash of C:\Users.
            where = f"line {error.lineno}, column {error.colno}"
            raise ConfigError(f"{path}, {where}: a backslash must be doubled, or written as /.") from None
    import json5

    try:
        return json5.loads(text)
    except ValueError as error:
        match = re.fullmatch(r"<string>:(\d+) (.*) at column (\d+)", str(error), re.DOTALL)
        problem = f"line {match[1]}, column {match[3]}: {match[2][:1].lower()}{match[2][1:]}" if match else str(error)
        raise ConfigError(f"{path}, {problem}. Look for a missing comma, quote or bracket before it.") from None


def _read_settings(raw: Any, variables: Mapping[str, str], path: Path) -> Settings:
    expand = Expansion(variables)
    expanded = expand(raw)
    if expand.missing:
        raise ConfigError(f"In {path}, mcpSettings needs {', '.join(expand.missing)}. Set it, or add it to .env.")
    try:
        return Settings.model_validate(expanded)
    except ValidationError as error:
        raise ConfigError(f"In {path}, mcpSettings is wrong: {explain(error)}.") from None


def _read_profiles(document: Mapping[str, Any], path: Path) -> dict[str, Profile]:
    try:
        return TypeAdapter(dict[str, Profile]).validate_python(document.get("profiles") or {})
    except ValidationError as error:
        raise ConfigError(f"In {path}, 'profiles' is wrong: {explain(error)}.") from None


def _read_server(spec: ServerSpec, raw: Any, variables: Mapping[str, str], source: ConfigSource) -> ServerSpec:
    expand = Expansion(variables)
    try:
        if spec.name in RESERVED_NAMES or not spec.name.strip():
            raise ConfigError("that name is reserved; give it another")
        if not isinstance(raw, dict):
            raise ConfigError('it must be an object, such as {"command": "..."}')
        expanded = {key: value for key, value in expand(raw).items() if value is not None}
        spec = replace(spec, entry=ServerEntry.model_validate(expanded), secrets=Secrets.find(expanded, expand.used))
        spec = resolve(spec, variables)
        problem = None
    except ValidationError as error:
        problem = explain(error)
    except ConfigError as error:
        problem = str(error)
    if expand.missing:
        names = ", ".join(expand.missing)
        advice = f"Set it in the environment or in {source.env_file}."
        return replace(spec, problem=f"Server {spec.name!r} needs {names}, which is not set. {advice}")
    if problem:
        sentence = problem if problem.endswith("?") else f"{problem}."
        return replace(spec, problem=f"Server {spec.name!r} in {source.path} is skipped: {sentence}")
    return spec
