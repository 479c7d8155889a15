"""What a client says of a server outside its entry: whether it is switched off, and which tools may be called."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from gateway.errors import ConfigError
from gateway.settings.client_entries import Entry, as_dict, as_list
from gateway.settings.client_permissions import Permission, Translation, last_of_each, of_claude_code, of_gemini
from gateway.settings.clients import Client, project_of
from gateway.settings.documents import read_document

SWITCHED_OFF = "disabledMcpServers"
"""Claude Code's list of the servers that the user has switched off, for all projects or for one."""
_REJECTED = "disabledMcpjsonServers"


class Rules:
    """Those that hold for the servers of one file. This base is for the clients that have none."""

    def __init__(self, client: Client | None, path: Path, document: Mapping[str, Any]) -> None:
        self._client = client
        self._path = path
        self._document = document

    def is_switched_off(self, name: str, project: Path | None) -> bool:
        return False

    def is_hidden(self, name: str) -> bool:
        """Whether the client would run another server of that name in its place."""
        return False

    def permissions(self, name: str, project: Path | None) -> list[Permission]:
        """The rules on the server's tools that hold in that project, weakest first."""
        return []

    def timeouts(self, project: Path | None) -> Entry:
        """Those of a server whose entry has none."""
        return {"toolTimeout": self._client.default_timeout} if self._client else {}

    def lost(self, name: str, project: Path | None, open_folder: Path) -> list[str]:
        """The rules that name the server's tools, and will not match their names behind the gateway."""
        carried = Translation.of(self.permissions(name, project)).carried
        return [one.text for one in self.permissions(name, project or open_folder) if one not in carried]


class _ClaudeCode(Rules):
    def is_switched_off(self, name: str, project: Path | None) -> bool:
        records = [self._user_document, self._record(project)]
        rejecting = [*records, *self._settings(project)] if self._shared_by else []
        lists = [*(one.get(SWITCHED_OFF) for one in records), *(one.get(_REJECTED) for one in rejecting)]
        return any(name in as_list(names) for names in lists)

    def is_hidden(self, name: str) -> bool:
        return name in as_dict(self._record(self._shared_by).get("mcpServers"))

    def permissions(self, name: str, project: Path | None) -> list[Permission]:
        return list(of_claude_code(name, self._settings(project)))

    def timeouts(self, project: Path | None) -> Entry:
        timeouts = super().timeouts(project)
        for variables in (os.environ, *(as_dict(settings.get("env")) for settings in self._settings(project))):
            for key, variable in (("toolTimeout", "MCP_TOOL_TIMEOUT"), ("startTimeout", "MCP_TIMEOUT")):
                if (milliseconds := str(variables.get(variable))).isdecimal():
                    timeouts[key] = min(max(int(milliseconds) // 1000, 1), 10**7)
        return timeouts

    def _settings(self, project: Path | None) -> list[Entry]:
        own = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser() / "settings.json"
        of_project = [project / ".claude/settings.json", project / ".claude/settings.local.json"] if project else []
        return [_read_if_possible(path) for path in (own, *of_project)]

    def _record(self, project: Path | None) -> Entry:
        records = as_dict(self._user_document.get("projects")).items()
        return next((as_dict(record) for folder, record in records if Path(folder) == project), {})

    @cached_property
    def _shared_by(self) -> Path | None:
        return project_of(self._path, self._client) if self._client else None

    @cached_property
    def _user_document(self) -> Mapping[str, Any]:
        """A project's servers are switched off in the user's own file."""
        return _read_if_possible(self._client.user_file()) if self._client and self._shared_by else self._document


class _Gemini(Rules):
    def is_switched_off(self, name: str, project: Path | None) -> bool:
        rules, switches = as_dict(self._document.get("mcp")), self._path.with_name("mcp-server-enablement.json")
        switch = as_dict(read_document(switches).get(name.lower())) if switches.exists() else {}
        is_allowed = not as_list(rules.get("allowed")) or name in rules["allowed"]
        return not is_allowed or name in as_list(rules.get("excluded")) or switch.get("enabled") is False

    def permissions(self, name: str, project: Path | None) -> list[Permission]:
        own = self._client.user_file().parent if self._client else self._path.parent
        found: list[Permission] = []
        for folder in dict.fromkeys([*([project / ".gemini"] if project else []), own]):  # The user's own win.
            policies: list[Entry] = []
            for path in sorted(folder.glob("policies/*.toml")):
                try:
                    policies += map(as_dict, as_list(read_document(path).get("rule")))
                except ConfigError:
                    found.append(Permission("deny", None, f"any in {path}, which cannot be read"))
            found += of_gemini(name, policies)
        for settings in (_read_if_possible(own / "settings.json"), self._document):
            tools = as_dict(settings.get("tools"))
            asked, excluded = tools.get("confirmationRequired"), tools.get("exclude") or settings.get("excludeTools")
            rules = [
                {"decision": "ask_user", "toolName": as_list(asked)},
                {"decision": "deny", "toolName": as_list(excluded)},
            ]
            found += of_gemini(name, rules)
        return last_of_each(found)


class _Opencode(Rules):
    def lost(self, name: str, project: Path | None, open_folder: Path) -> list[str]:
        holders = [self._document, *map(as_dict, as_dict(self._document.get("agent")).values())]
        globs = [glob for holder in holders for key in ("tools", "permission") for glob in as_dict(holder.get(key))]
        globs += [str(as_dict(rule).get("action")) for rule in as_list(self._document.get("permissions"))]
        return [
            glob for glob in globs if glob.startswith(f"{name}_") or (glob != "*" and fnmatchcase(f"{name}_", glob))
        ]


def rules_for(client: Client | None, path: Path, document: Mapping[str, Any]) -> Rules:
    kinds = {"claude-code": _ClaudeCode, "gemini": _Gemini, "opencode": _Opencode}
    return kinds.get(client.name if client else "", Rules)(client, path, document)


def _read_if_possible(path: Path) -> Entry:
    with contextlib.suppress(ConfigError):
        return read_document(path)
    return {}
