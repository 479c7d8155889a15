"""Translates the server entries of a client's config into the gateway's own."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gateway.errors import ConfigError
from gateway.files import read_text
from gateway.settings.clients import Client, project_of
from gateway.settings.documents import read_document
from gateway.settings.packages import program_name
from gateway.settings.variables import OPEN_PROJECT, map_texts, read_env_file
from gateway.settings.workspace import WORKSPACE

Entry = dict[str, Any]
Location = tuple[str, ...]

# The time-out of the official SDKs, which most clients keep.
CLIENT_TIMEOUT_SECONDS = 60
SWITCHED_OFF = "disabledMcpServers"
"""Claude Code's list of the servers that the user has switched off, for all projects or for one."""
_RENAMED = {
    "serverUrl": "url",
    "httpUrl": "url",
    "transportType": "type",
    "http_headers": "headers",
    "disabledTools": "excludeTools",
    "disabled_tools": "excludeTools",
    "enabled_tools": "includeTools",
    "tool_timeout_sec": "toolTimeout",
    "startup_timeout_sec": "startTimeout",
}
_DROPPED = {"autoApprove", "alwaysAllow", "alwaysLoad", "trust", "source", "dev", "gallery", "version", "settings"}
_SERVE_OPTIONS = {
    *("--config", "--home", "--json", "--yes", "--verbose"),
    *("--transport", "--host", "--port", "--no-auth", "--expose", "--reply-within", "--profile", "--shared"),
}
_UNSUPPORTED = {
    "headersHelper": "its headers come from a command, which the gateway does not run",
    "sandboxEnabled": "it is sandboxed, and the gateway has no sandbox",
}


@dataclass(frozen=True)
class Found:
    name: str
    location: Location
    """The keys that lead to it in its file."""
    entry: Any
    problem: str | None = None
    project: Path | None = None
    """The folder in which alone its client offers it."""
    names_folder: bool = False
    """Whether its `cwd` was written there, and is not only where its client happens to start it."""


def says_what_to_run(entry: Any) -> bool:
    return any(_object(entry).get(key) for key in ("command", "url", "use", "package"))


def is_gateway(entry: Any) -> bool:
    """Whether the entry starts this program."""
    if not isinstance(entry, dict):
        return False
    args = entry.get("args")
    words = [str(word) for word in (entry.get("command", ""), *(args if isinstance(args, list) else ()))]
    is_named = any(program_name(word) == "gateway" or "mcp-tool-gateway" in word for word in words)
    after = words[words.index("serve") + 1 :] if "serve" in words else ["--"]
    has_our_options = all(word.partition("=")[0] in _SERVE_OPTIONS for word in after if word.startswith("--"))
    return (is_named and has_our_options) or bool(re.search(r":8766/mcp/?$", str(entry.get("url", ""))))


class Dialect:
    """Reads one file for someone who works in `folder`.

    Without a client, it takes the keys that can be told without knowing who wrote them.
    """

    def __init__(self, path: Path, document: Mapping[str, Any], client: Client | None, folder: Path) -> None:
        self._path = path
        self._open_folder = folder
        self._document = document
        self._client = client
        self._name = client.name if client else ""

    def entries(self) -> Iterator[Found]:
        for location, project in self._sections():
            section: Any = self._document
            for key in location:
                section = section.get(key) or {}
            if not isinstance(section, dict):
                raise ConfigError(f"In {self._path}, {location[-1]!r} must be an object with an entry for each server.")
            for name, raw in section.items():
                try:
                    entry = self._translate(name, raw, project) if isinstance(raw, dict) else raw
                    yield Found(name, (*location, name), entry, None, project, names_folder="cwd" in _object(raw))
                except (ConfigError, OSError, ValueError, ArithmeticError, RuntimeError) as error:
                    yield Found(name, (*location, name), raw, str(error).rstrip("."), project)

    def exceptions(self) -> Iterator[Found]:
        """For each project in which a global server is switched off, an entry that says so."""
        everywhere = _object(self._document.get("mcpServers"))
        for key, project in self._projects().items() if self._name == "claude-code" else ():
            for name in _list(_object(project).get(SWITCHED_OFF)):
                if isinstance(name, str) and name in everywhere and name not in _object(project.get("mcpServers")):
                    yield Found(name, ("projects", key, SWITCHED_OFF), {"enabled": False}, None, self._project(key))

    def is_hidden(self, found: Found) -> bool:
        """Whether Claude Code would run the user's private server of that name, in place of the project's."""
        private = _object(_object(self._user_document.get("projects")).get(str(found.project))).get("mcpServers")
        return self._name == "claude-code" and found.location[0] != "projects" and found.name in _object(private)

    def project_folders(self) -> list[Path]:
        return [self._project(key) for key, project in self._projects().items() if self._is_in_use(project)]

    def _is_in_use(self, project: Any) -> bool:
        """Claude Code has a record of every folder that it was ever opened in."""
        return not self._client or any(_object(project).get(key) for key in ("mcpServers", SWITCHED_OFF))

    def _projects(self) -> Entry:
        projects = self._document.get("projects") or {}
        if not self._client and not (isinstance(projects, dict) and all(map(_is_project, projects.values()))):
            shape = '{"FOLDER": {"mcpServers": {...}}}'
            raise ConfigError(f"In {self._path}, 'projects' must have an object for each folder: {shape}.")
        return _object(projects) if self._name in ("", "claude-code") else {}

    def _project(self, key: str) -> Path:
        return project_folder(key, self._path)

    def _sections(self) -> Iterator[tuple[Location, Path | None]]:
        for key, project in self._projects().items():
            if _object(project).get("mcpServers"):
                yield ("projects", key, "mcpServers"), self._project(key)
        if self._client:
            yield (self._client.section,), project_of(self._path, self._client)
        else:
            yield ("mcpServers",), None

    def _translate(self, name: str, raw: Entry, project: Path | None) -> Entry:
        entry = {_RENAMED.get(key, key): value for key, value in raw.items() if key not in _DROPPED}
        if isinstance(nested := entry.get("command"), dict):
            entry |= {"command": nested.get("path"), "args": nested.get("args"), "env": nested.get("env")}
        entry |= {_RENAMED.get(key, key): value for key, value in _object(entry.pop("transport", None)).items()}
        _check_supported(entry, raw)
        if self._client:
            entry = map_texts(entry, self._variables(project))
        self._take_env_file(entry, project)
        _take_passed_variables(entry)
        self._take_timeout(entry)
        kind = str(entry.pop("type", None) or ("http" if "httpUrl" in raw or self._name == "codex" else ""))
        if entry.get("url") and kind:
            entry["type"] = "sse" if kind == "sse" else "http"
        if self._client and entry.get("command"):
            entry["cwd"] = self._folder(entry.get("cwd"), project)
        if self._is_switched_off(name, project):
            entry["enabled"] = False
        return {key: value for key, value in entry.items() if value is not None and (value != {} or key == "config")}

    def _variables(self, project: Path | None) -> Callable[[str], str]:
        if not (self._client and self._client.has_variables):
            return lambda text: text.replace("${", "$${")
        inputs = {one.get("id"): one for one in map(_object, _list(self._document.get("inputs")))}
        fixed = {
            WORKSPACE: str(project) if project else OPEN_PROJECT,
            "workspaceFolderBasename": (project or self._open_folder).name,
            "userHome": str(Path.home()),
            **dict.fromkeys(("pathSeparator", "/"), "\\" if sys.platform == "win32" else "/"),
        }

        def replace(match: re.Match[str]) -> str:
            kind, _, name = match[1].partition(":")
            if kind == "input":
                default = _object(inputs.get(name)).get("default")
                return f"${{{variable_name(name)}{'' if default is None else f':-{default}'}}}"
            return (
                _file_text(self._path.parent / Path(name).expanduser()).strip()
                if kind == "file"
                else fixed.get(match[1], match[0])
            )

        def translate(text: str) -> str:
            if self._name == "gemini":  # There, an unset variable is empty.
                text = re.sub(r"\$(?:\{(\w+)\}|([A-Za-z_]\w*))", r"${\1\2:-}", text)
                text = re.sub(r"%([A-Za-z_]\w*)%", r"${\1:-}", text) if sys.platform == "win32" else text
            return re.sub(r"\$\{([^}]*)\}", replace, text)

        return translate

    def _take_env_file(self, entry: Entry, project: Path | None) -> None:
        if isinstance(name := entry.pop("envFile", None), str):
            path = (project or self._path.parent) / Path(
                name.replace(OPEN_PROJECT, str(self._open_folder))
            ).expanduser()
            if not path.is_file():
                raise ConfigError(f"its 'envFile' {path} does not exist")
            saved = {key: value.replace("${", "$${") for key, value in read_env_file(path).items()}
            entry["env"] = saved | _object(entry.get("env"))

    def _take_timeout(self, entry: Entry) -> None:
        timeout = entry.pop("timeout", None)
        if isinstance(timeout, int | float) and timeout > 0:
            # Nobody means a time-out of under a second, and hardly anybody one of over an hour.
            unit = (self._client and self._client.timeout_unit) or (0.001 if timeout > 3600 else 1)
            seconds = round(timeout * unit, 3)
            entry.setdefault("toolTimeout", int(seconds) if seconds == int(seconds) else seconds)
        if self._client:
            entry.setdefault("toolTimeout", 600 if self._name == "gemini" else CLIENT_TIMEOUT_SECONDS)

    def _folder(self, given: Any, project: Path | None) -> Any:
        if isinstance(given, str) and given.startswith(("$", "~")):
            return given
        default = project or (OPEN_PROJECT if self._client and self._client.runs_in_project else None)
        return str(Path(default or self._path.parent, given)) if isinstance(given, str) else default and str(default)

    @cached_property
    def _user_document(self) -> Mapping[str, Any]:
        """A project's servers are switched off in the user's own file."""
        if self._client and project_of(self._path, self._client):
            with contextlib.suppress(ConfigError):
                return read_document(self._client.user_file())
        return self._document

    def _is_switched_off(self, name: str, project: Path | None) -> bool:
        if self._name == "claude-code":
            here = _object(_object(self._user_document.get("projects")).get(str(project)))
            return any(name in _list(where.get(SWITCHED_OFF)) for where in (self._user_document, here))
        if self._name != "gemini":
            return False
        rules, switches = _object(self._document.get("mcp")), self._path.with_name("mcp-server-enablement.json")
        switch = _object(read_document(switches).get(name.lower())) if switches.exists() else {}
        is_allowed = not _list(rules.get("allowed")) or name in rules["allowed"]
        return not is_allowed or name in _list(rules.get("excluded")) or switch.get("enabled") is False


def project_folder(key: str, config: Path) -> Path:
    """The folder that a key of `projects` stands for. A relative one starts at the config's folder."""
    return Path(os.path.normpath(config.parent / os.path.expanduser(key)))  # noqa: PTH111 (never raises)


def _is_project(value: Any) -> bool:
    return value is None or isinstance(value, dict)


def variable_name(*words: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", "_".join(words)).strip("_").upper()
    return name if name[:1].isalpha() else f"VALUE_{name}".rstrip("_")


def _check_supported(entry: Entry, raw: Entry) -> None:
    if problem := next((problem for key, problem in _UNSUPPORTED.items() if raw.get(key)), None):
        raise ConfigError(problem)
    if entry.get("type") == "ws":
        raise ConfigError("it uses WebSocket, which is no standard MCP transport")
    if "settings" in raw and not says_what_to_run(entry):
        raise ConfigError("it belongs to an editor's extension, and has no launch line")


def _take_passed_variables(entry: Entry) -> None:
    """Codex names the variables to pass on, where the others expand them."""
    passed = {name: f"${{{name}:-}}" for name in _list(entry.pop("env_vars", None)) if isinstance(name, str)}
    headers = {header: f"${{{name}}}" for header, name in _object(entry.pop("env_http_headers", None)).items()}
    if name := entry.pop("bearer_token_env_var", None):
        headers["Authorization"] = f"Bearer ${{{name}}}"
    for key, more in (("env", passed), ("headers", headers)):
        if more:
            entry[key] = more | _object(entry.get(key))


def _file_text(path: Path) -> str:
    try:
        return read_text(path)
    except OSError as error:
        raise ConfigError(f"it reads {path}: {error.strerror}") from None


def _object(value: Any) -> Entry:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
