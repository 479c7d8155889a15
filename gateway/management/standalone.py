"""Turns an entry of the gateway's config into one that a client can run by itself."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from gateway.errors import CallError, ConfigError
from gateway.management.entries import as_resolved, is_switched_on
from gateway.management.importing import is_in
from gateway.processes.secret_reader import run_now
from gateway.runtime.command import kept_files
from gateway.settings.client_entries import Entry, as_dict, as_list
from gateway.settings.client_spelling import Spelling, name_variables_for_codex
from gateway.settings.clients import Client, project_of
from gateway.settings.dialects import Found, variable_name
from gateway.settings.packages import Kind, Launch
from gateway.settings.references import COMMAND, Reference
from gateway.settings.secrets import Secrets
from gateway.settings.source import ConfigSource
from gateway.settings.variables import (
    OPEN_PROJECT,
    VARIABLE,
    Expansion,
    load_variables,
    map_texts,
    read_env_file,
    references_in,
)
from gateway.settings.workspace import WORKSPACE, Workspace

_LAUNCH_KEYS = ("use", "package", "extras", "with")


def with_plain_command(found: Found, source: ConfigSource) -> Entry:
    """With an `npx` or `uvx` line in place of `use` or `package`, and pointed at the data that it has stored."""
    entry = {key: value for key, value in found.entry.items() if value not in (None, {}, []) or key == "includeTools"}
    if entry.get("url"):
        return entry
    if (spec := as_resolved(entry, found.project or source.folder)) is None:
        raise ConfigError("its entry has a mistake, which `gateway doctor` shows")
    if entry.keys() & _LAUNCH_KEYS:
        command, *args = _line(spec.launch)
        entry = {"command": command, "args": args} | {
            key: entry[key] for key in entry if key not in (*_LAUNCH_KEYS, "command", "args")
        }
    data = {name: str(path) for name, path in kept_files(spec, source.home).items() if path.exists()}
    # An entry with `use` gets the server's own variables from `.env` without naming them.
    saved = spec.manifest.passed_on(read_env_file(source.env_file)) if spec.manifest and found.entry.get("use") else {}
    env = data | {name: f"${{{name}}}" for name in saved}
    env |= {name: _as_text(value) for name, value in as_dict(entry.get("env")).items() if value is not None}
    return (
        entry
        | ({"env": env} if env else {})
        | ({"args": list(map(_as_text, entry["args"]))} if "args" in entry else {})
    )


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _line(launch: Launch) -> list[str]:
    package, program, args = launch
    if package is None or package.kind is Kind.LAUNCHER:
        return [program or "", *args]
    if package.kind is Kind.BUNDLED:
        raise ConfigError("it is bundled, and runs only behind the gateway")
    if package.kind is Kind.NPM and not program and not package.companions:
        return ["npx", "-y", package.spec, *args]
    if not (program := program or (package.name or "").rpartition("/")[2]):
        raise ConfigError("its entry does not say which program of its package to run. Give it a 'command'")
    if package.kind is Kind.NPM:
        return ["npx", "-y", *(f"--package={one}" for one in (package.spec, *package.companions)), program, *args]
    spec = re.sub(r"^[\w.-]+", rf"\g<0>[{','.join(package.extras)}]", package.spec) if package.extras else package.spec
    options = [
        *(["--python", package.python] if package.python else []),
        *(["--from", spec] if spec != program else []),
    ]
    return ["uvx", *options, *(word for one in package.companions for word in ("--with", one)), program, *args]


class Standalone:
    """Writes entries for one of a client's files. Only with `has_secrets` may the values of secrets go into it."""

    def __init__(
        self,
        source: ConfigSource,
        client: Client,
        path: Path,
        spelling: Spelling,
        held: Mapping[Reference, str],
        *,
        has_secrets: bool,
    ) -> None:
        self._held = held
        self._stand_ins: dict[Reference, str] = {}
        self._source = source
        self._client = client
        self._path = path
        self._spelling = spelling
        self._is_committed = project_of(path, client) is not None
        self._has_secrets = has_secrets and not self._is_committed
        self._saved = read_env_file(source.env_file)
        self._notes: list[str] = []

    def __call__(self, found: Found, *, is_scoped: bool) -> tuple[Entry, list[str]]:
        """The entry, and what is different about it. `is_scoped` if the client offers it in its project alone."""
        self._notes = []
        entry = {
            key: value
            for key, value in with_plain_command(found, self._source).items()
            if key not in ("enabled", "disabled")
        }
        if entry.get("command"):
            entry = self._placed(entry, found.project, is_scoped=is_scoped)
        if self._is_committed:
            self._check_shareable(entry)
        self._stand_ins = {one: self._stand_in(one, at, found) for at, one in enumerate(references_in(entry), 1)}
        written, left = self._spelling(map_texts(entry, self._with_saved_values), is_on=is_switched_on(found.entry))
        if self._client.name == "codex":
            name_variables_for_codex(written)
        written = map_texts(written, lambda text: self._with_variables(text, None if is_scoped else found.project))
        self._notes += [f"{self._client.title} has no place for: {', '.join(left)}"] if left else []
        if entry.get("url") and "authorization" not in map(str.lower, as_dict(entry.get("headers"))):
            self._notes.append(f"if it needs a sign-in, {self._client.title} asks for its own")
        return written, list(dict.fromkeys(self._notes))

    def _placed(self, entry: Entry, project: Path | None, *, is_scoped: bool) -> Entry:
        """With a `cwd` only where the client would start it elsewhere, and that matters."""
        given, words = entry.pop("cwd", None), [entry["command"], *as_list(entry.get("args"))]
        base = project or self._source.folder
        folder = str(given) if str(given).startswith("$") else str(base / Path(given or "").expanduser())
        usual = (
            {OPEN_PROJECT, str(project) if is_scoped else None}
            if self._client.runs_in_project
            else {str(self._path.parent)}
        )
        is_needed = given or project or any(is_in(base, word) for word in words)
        if folder in usual or not is_needed:
            return entry
        if self._spelling.has_cwd and (folder != OPEN_PROJECT or self._client.runs_in_project):
            return entry | {"cwd": folder}
        self._notes.append(f"it ran in {folder}, and {self._client.title} chooses the folder itself")
        command, *args = (
            os.path.normpath(Path(folder, word)) if is_in(Path(folder), word) and re.search(r"[./\\]", word) else word
            for word in words
        )
        return entry | {"command": command, "args": args}

    def _check_shareable(self, entry: Entry) -> None:
        texts = map(
            str,
            [entry.get("command"), entry.get("cwd"), *as_list(entry.get("args")), *as_dict(entry.get("env")).values()],
        )
        has_path = any(Path(text.rpartition("=")[2]).is_absolute() or text.startswith("~") for text in texts)
        if has_path or any("${" not in secret for secret in Secrets.find(entry, {}).values):
            what = "a path of this machine" if has_path else "a secret"
            raise ConfigError(
                f"it holds {what}, and {self._path} is usually committed. --global writes it for all folders"
            )

    def _stand_in(self, reference: Reference, number: int, found: Found) -> str:
        """No client reads a reference. It gets the value or, failing that, a variable that the person is to set."""
        value = self._held.get(reference) if self._has_secrets else None
        if reference.kind == COMMAND and self._has_secrets:
            variables = load_variables(self._source.env_file, Workspace.here())
            folder = (found.project or self._source.folder) / Expansion(variables)(str(found.entry.get("cwd") or ""))
            try:
                value = run_now(reference, variables, folder)
                self._notes.append(f"{self._client.title} runs no commands, so it gets today's value of {reference}")
            except CallError as error:
                self._notes.append(error.message.partition("\n")[0])
        if value is not None:
            self._note_dollar(value, str(reference))
            return value.replace("${", "$${")
        name = variable_name(f"{found.name}_SECRET_{number}" if reference.kind == COMMAND else reference.body)
        self._notes.append(f"it needs {name}, which the gateway reads from {reference}")
        return f"${{{name}}}"

    def _note_dollar(self, value: str, name: str) -> None:
        if "$" in value and self._client.name == "gemini":
            self._notes.append(f"Gemini CLI may take the $ in the value of {name} for a variable")

    def _with_saved_values(self, text: str) -> str:
        def value(match: re.Match[str]) -> str:
            if match["kind"]:
                return self._stand_ins.get(Reference(match["kind"], match["body"]), match[0])
            if (saved := self._saved.get(match[1] or "")) and not self._has_secrets:
                self._notes.append(f"it needs {match[1]}, which is in {self._source.env_file}")
            elif saved:
                self._note_dollar(saved, match[1])
            return saved.replace("${", "$${") if saved and self._has_secrets else match[0]

        return VARIABLE.sub(value, f"{Path.home()}{text[1:]}" if text[:2] in ("~", "~/", "~\\") else text)

    def _with_variables(self, text: str, project: Path | None) -> str:
        def written(match: re.Match[str]) -> str:
            return self._variable(match[1], match[2], project) if match[1] else match[0].replace("$${", "${", 1)

        return VARIABLE.sub(written, text)

    def _variable(self, name: str, default: str | None, project: Path | None) -> str:
        client = self._client
        if name == WORKSPACE:
            if not project and not client.runs_in_project:
                raise ConfigError(f"it needs the open folder, which {client.title} cannot name")
            return str(project) if project else OPEN_PROJECT if client.name in ("cursor", "vscode") else "."
        if client.variable == "${%s}":
            return client.variable % (name if default is None else f"{name}:-{default}")
        if client.variable and (not default or name in os.environ):
            return client.variable % name
        if self._has_secrets and os.environ.get(name):
            self._notes.append(f"{client.title} reads no variables, so it gets today's value of {name}")
            return os.environ[name]
        if default is None:
            self._notes.append(f"{client.title} reads no variables, so replace ${{{name}}} with its value")
        return f"${{{name}}}" if default is None else default
