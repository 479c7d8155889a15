"""Translates the server entries of a client's config into the gateway's own."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.errors import ConfigError
from gateway.files import read_text
from gateway.settings import client_entries
from gateway.settings.client_entries import Entry, as_dict, as_list
from gateway.settings.client_permissions import Translation
from gateway.settings.client_rules import SWITCHED_OFF, rules_for
from gateway.settings.clients import NESTED_SECTION, Client, Location, project_of, value_at
from gateway.settings.variables import OPEN_PROJECT, map_texts, read_env_file
from gateway.settings.workspace import WORKSPACE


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
        self._rules = rules_for(client, path, document)

    def entries(self) -> Iterator[Found]:
        for location, project in self._sections():
            section = value_at(self._document, location) or {}
            if not isinstance(section, dict):
                raise ConfigError(f"In {self._path}, {location[-1]!r} must be an object with an entry for each server.")
            for name, raw in section.items():
                if name == "$schema" or (
                    location == ("mcp",) and name in ("servers", "timeout") and "type" not in as_dict(raw)
                ):
                    continue  # Settings that stand among the servers.
                try:
                    entry = self._translate(name, raw, project) if isinstance(raw, dict) else raw
                    yield Found(name, (*location, name), entry, None, project, names_folder="cwd" in as_dict(raw))
                except (ConfigError, OSError, ValueError, ArithmeticError, RuntimeError) as error:
                    yield Found(name, (*location, name), raw, str(error).rstrip("."), project)

    def exceptions(self) -> Iterator[Found]:
        """For each project in which a global server is switched off, an entry that says so."""
        everywhere = as_dict(self._document.get("mcpServers"))
        for key, project in self._projects().items() if self._name == "claude-code" else ():
            for name in as_list(as_dict(project).get(SWITCHED_OFF)):
                if isinstance(name, str) and name in everywhere and name not in as_dict(project.get("mcpServers")):
                    yield Found(name, ("projects", key, SWITCHED_OFF), {"enabled": False}, None, self._project(key))

    def is_hidden(self, found: Found) -> bool:
        """Whether Claude Code would run the user's private server of that name, in place of the project's."""
        return self._rules.is_hidden(found.name)

    def losses(self, found: Found) -> Iterator[str]:
        """What holds for the server in its client, and has no counterpart in the translated entry."""
        yield from client_entries.dropped_keys(as_dict(value_at(self._document, found.location)))
        if rules := self._rules.lost(found.name, found.project, self._open_folder):
            yield f"these rules of the client's will not match its tools' new names: {', '.join(rules)}"

    def project_folders(self) -> list[Path]:
        return [self._project(key) for key, project in self._projects().items() if self._is_in_use(project)]

    def _is_in_use(self, project: Any) -> bool:
        """Claude Code has a record of every folder that it was ever opened in."""
        return not self._client or any(as_dict(project).get(key) for key in ("mcpServers", SWITCHED_OFF))

    def _projects(self) -> Entry:
        projects = self._document.get("projects") or {}
        if not self._client and not (isinstance(projects, dict) and all(map(_is_project, projects.values()))):
            shape = '{"FOLDER": {"mcpServers": {...}}}'
            raise ConfigError(f"In {self._path}, 'projects' must have an object for each folder: {shape}.")
        return as_dict(projects) if self._name in ("", "claude-code") else {}

    def _project(self, key: str) -> Path:
        return project_folder(key, self._path)

    def _sections(self) -> Iterator[tuple[Location, Path | None]]:
        for key, project in self._projects().items():
            if as_dict(project).get("mcpServers"):
                yield ("projects", key, "mcpServers"), self._project(key)
        if self._client:
            is_plugin = self._name == "claude-code" and self._path.with_name(".claude-plugin").is_dir()
            project = None if is_plugin else project_of(self._path, self._client)
            section = self._client.section_in(self._document)
            yield section, project
            if self._name == "opencode" and section == NESTED_SECTION:
                yield ("mcp",), project  # It still reads entries of the older shape.
        else:
            yield ("mcpServers",), None

    def _translate(self, name: str, raw: Entry, project: Path | None) -> Entry:
        entry = client_entries.with_own_keys(raw)
        if self._client:
            entry = map_texts(entry, self._variables(project))
        self._take_env_file(entry, project)
        client_entries.take_passed_variables(entry)
        client_entries.take_timeouts(entry, self._client.timeout_unit if self._client else None)
        entry |= {key: seconds for key, seconds in self._rules.timeouts(project).items() if key not in entry}
        self._take_oauth(entry)
        kind = str(entry.pop("type", None) or ("http" if "httpUrl" in raw or self._name == "codex" else ""))
        if entry.get("url") and kind not in ("", "remote"):
            entry["type"] = "sse" if kind == "sse" else "http"
        if self._client and entry.get("command"):
            entry["cwd"] = self._folder(entry.get("cwd"), project)
        Translation.of(self._rules.permissions(name, project)).apply_to(entry, name)
        if self._rules.is_switched_off(name, project):
            entry["enabled"] = False
        kept = ("config", "sandbox")  # Even when they are empty.
        return {key: value for key, value in entry.items() if value is not None and (value != {} or key in kept)}

    def _variables(self, project: Path | None) -> Callable[[str], str]:
        if not (self._client and self._client.variable):
            return lambda text: text.replace("${", "$${")
        inputs = {one.get("id"): one for one in map(as_dict, as_list(self._document.get("inputs")))}
        fixed = {
            WORKSPACE: str(project) if project else OPEN_PROJECT,
            "workspaceFolderBasename": (project or self._open_folder).name,
            "CLAUDE_PLUGIN_ROOT": str(self._path.parent),
            "userHome": str(Path.home()),
            **dict.fromkeys(("pathSeparator", "/"), "\\" if sys.platform == "win32" else "/"),
        }

        def replace(match: re.Match[str]) -> str:
            kind, _, name = match[1].partition(":")
            if kind == "input":
                default = as_dict(inputs.get(name)).get("default")
                return f"${{{variable_name(name)}{'' if default is None else f':-{default}'}}}"
            return (
                _file_text(self._path.parent / Path(name).expanduser()).strip()
                if kind == "file"
                else fixed.get(match[1], match[0])
            )

        def translate(text: str) -> str:
            if self._name == "opencode":
                text = re.sub(r"\{env:(\w+)\}", r"${\1:-}", text.replace("${", "$${"))
                return re.sub(r"\{(file:[^}]+)\}", replace, text)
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
            entry["env"] = saved | as_dict(entry.get("env"))

    def _take_oauth(self, entry: Entry) -> None:
        port = self._document.get("mcp_oauth_callback_port")  # Codex has one for all servers.
        defaults = {"callbackPort": port, "redirectUri": self._document.get("mcp_oauth_callback_url")}
        callback = "http://localhost:%s/callback"
        if self._name == "opencode":  # A client that was registered for it returns to this address.
            callback = "http://127.0.0.1:%s/mcp/oauth/callback"
            defaults["callbackPort"] = 19876 if as_dict(entry.get("oauth")).keys() & {"clientId"} else None
        client_entries.take_oauth(entry, callback, {key: value for key, value in defaults.items() if value})

    def _folder(self, given: Any, project: Path | None) -> Any:
        if isinstance(given, str) and given.startswith(("$", "~")):
            return given
        default = project or (OPEN_PROJECT if self._client and self._client.runs_in_project else None)
        return str(Path(default or self._path.parent, given)) if isinstance(given, str) else default and str(default)


def project_folder(key: str, config: Path) -> Path:
    """The folder that a key of `projects` stands for. A relative one starts at the config's folder."""
    return Path(os.path.normpath(config.parent / os.path.expanduser(key)))  # noqa: PTH111 (never raises)


def _is_project(value: Any) -> bool:
    return value is None or isinstance(value, dict)


def variable_name(*words: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", "_".join(words)).strip("_").upper()
    return name if name[:1].isalpha() else f"VALUE_{name}".rstrip("_")


def _file_text(path: Path) -> str:
    try:
        return read_text(path)
    except OSError as error:
        raise ConfigError(f"it reads {path}: {error.strerror}") from None
