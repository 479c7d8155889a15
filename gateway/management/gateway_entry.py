"""The entry by which a client starts the gateway."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from gateway.errors import ConfigError
from gateway.files import read_text
from gateway.management.editing import read_if_any
from gateway.settings.client_entries import Entry, as_dict, command_line, is_gateway
from gateway.settings.clients import CLIENTS, NESTED_SECTION, Client, Location, recognise, value_at
from gateway.settings.dialects import Dialect
from gateway.settings.source import ConfigSource
from gateway.settings.variables import OPEN_PROJECT, VARIABLE, read_env_file
from gateway.settings.workspace import WORKSPACE

# A first call may include an install, and a person's answer before it.
PATIENCE_SECONDS = 600
START_SECONDS = 120
_KEPT_OPTIONS = ("--config", "--home", "--expose", "--profile", "--reply-within")


def gateway_entry(
    client: Client, source: ConfigSource, section: Location, *, search_mode: bool, is_committed: bool
) -> Entry:
    """For a file that `is_committed`, it has no path of this machine, so `gateway` must be on everyone's PATH."""
    command, *options = ["gateway"] if is_committed else source.launch_line()
    mode = ["--expose", "search"] if search_mode else []
    entry: Entry = {"command": command, "args": [*options, "serve", "--shared", *mode]}
    if client.name in ("vscode", "claude-code"):
        entry = {"type": "stdio", **entry}
    if client.name == "opencode":
        entry = {"type": "local", "command": command_line(entry)}
    patience = max(PATIENCE_SECONDS, client.default_timeout, *_tool_timeouts(source))
    if client.timeout_unit:
        timeout = round(patience / client.timeout_unit)
        entry["timeout"] = {"execution": timeout} if section == NESTED_SECTION else timeout
    # These two withhold variables that an entry does not name.
    names = _variables_from_environment(source)
    if client.name == "codex":
        entry |= {"tool_timeout_sec": patience, **({"env_vars": names} if names else {})}
        if not is_committed:  # Else it waits one second, and then silently begins the turn with none of the tools.
            entry |= {"required": True, "startup_timeout_sec": START_SECONDS}
    if client.name in ("cursor", "vscode") and _depends_on_folder(source):
        entry["env"] = {WORKSPACE: OPEN_PROJECT}  # They may start the gateway elsewhere.
    if client.name == "gemini" and names:
        entry["env"] = {name: f"${name}" for name in names}
    return entry


def renewed(earlier: Entry, new: Entry, *, keeps_mode: bool) -> Entry:
    """What a person has added to the entry stays: dropping a `--profile` would give the client more rights."""
    replaced = {word for word in command_line(new) if word.startswith("--")} | (set() if keeps_mode else {"--expose"})
    kept: list[str] = []
    words = iter(command_line(earlier))
    for word in words:
        if (option := word.partition("=")[0]) in _KEPT_OPTIONS:
            given = [word] if "=" in word else [word, next(words, "")]
            kept += [] if option in replaced else given
    env = new.get("env", {}) | earlier.get("env", {})
    line = (
        {"command": new["command"], "args": new["args"] + kept} if "args" in new else {"command": new["command"] + kept}
    )
    # The time-out that `connect` once wrote is no choice of theirs, and would cut a slower server's calls short.
    ours = {"timeout": (PATIENCE_SECONDS, PATIENCE_SECONDS * 1000), "tool_timeout_sec": (PATIENCE_SECONDS,)}
    chosen = {key: value for key, value in earlier.items() if key not in new or value not in ours.get(key, ())}
    return new | chosen | line | ({"env": env} if env else {})


def place_in(client: Client, document: Entry) -> tuple[Location, Entry]:
    """Where the gateway's entry goes, and what an earlier one holds. A stranger named `gateway` is left alone."""
    section = client.section_in(document)
    entries = as_dict(value_at(document, section))
    name = next((name for name, entry in entries.items() if is_gateway(entry) and "command" in entry), None)
    name = name or ("mcp-tool-gateway" if "gateway" in entries else "gateway")
    return (*section, name), entries.get(name, {})


def as_text(client: Client, document: Entry) -> str:
    if client.name != "codex":
        return json.dumps(document, indent=2, ensure_ascii=False)
    import tomlkit

    return tomlkit.dumps(document).rstrip()


def unshared_entries() -> Iterator[tuple[Client, Path]]:
    """The clients whose entry starts a gateway of their own, as entries did before there was `--shared`."""
    for client in CLIENTS.values():
        for path in (*client.existing_user_files(), *client.files_in(Path.cwd())):
            with contextlib.suppress(ConfigError, OSError):
                _, entry = place_in(client, read_if_any(path))
                if is_gateway(entry) and "command" in entry and "--shared" not in command_line(entry):
                    yield client, path


def _tool_timeouts(source: ConfigSource) -> list[float]:
    document = read_if_any(source.path)
    found = Dialect(source.path, document, recognise(source.path, document), Path.cwd()).entries()
    return [seconds for one in found if isinstance(seconds := as_dict(one.entry).get("toolTimeout"), int | float)]


def _depends_on_folder(source: ConfigSource) -> bool:
    text = _config_text(source)
    return OPEN_PROJECT in text or '"projects"' in text


def _config_text(source: ConfigSource) -> str:
    return read_text(source.path) if source.path.exists() else ""


def _variables_from_environment(source: ConfigSource) -> list[str]:
    matches = list(VARIABLE.finditer(_config_text(source)))
    used = {match[1] for match in matches if match[1]}
    used |= {name for match in matches for name in re.findall(r"\$\{?([A-Za-z_]\w*)", match["body"] or "")}
    return sorted(used - {WORKSPACE, *read_env_file(source.env_file)})
