"""The MCP clients whose configs the gateway can read and write, and where they keep them."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.settings.client_entries import as_dict, says_what_to_run

Location = tuple[str, ...]
"""The keys that lead to a value in a file."""

NESTED_SECTION = "mcp", "servers"
"""Where opencode 2 keeps its servers, and so does VS Code's settings.json."""

# The time-out of the official SDKs, which most clients keep.
CLIENT_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    user_files: tuple[str, ...] = ()
    """Globs under `~`, or under `APP`, `LOCAL` or `XDG` for the system's folders of application data."""
    project_files: tuple[str, ...] = ()
    section: str = "mcpServers"
    moved_file: str | None = None
    """The user's file under the variable that moves it, where that is set."""
    timeout_unit: float | None = None
    """Seconds for each unit of an entry's `timeout`."""
    default_timeout: int = CLIENT_TIMEOUT_SECONDS
    """Seconds that it waits for a call, unless the entry says otherwise."""
    variable: str | None = "${env:%s}"
    """How its entries name a variable, if they can."""
    passes_variables: bool = True
    """Its servers inherit its whole environment."""
    runs_in_project: bool = True
    """Its servers start in the folder that is open."""
    can_ask: bool = True
    tool_cap: int | None = None
    searches_tools: bool = False
    """It keeps a long list of tools out of the model's context by itself."""

    def existing_user_files(self) -> list[Path]:
        if moved := self._moved():
            return [moved] if moved.exists() else []
        return self._usual_files()

    def user_file(self) -> Path:
        """The one in use, or else the one to create."""
        root, rest = _rooted(next(one for one in self.user_files if "*" not in one and _rooted(one)[0]))
        return next(iter(self.existing_user_files()), self._moved() or Path(root or "", rest))

    def is_user_file(self, path: Path) -> bool:
        return path == self.user_file() or path in self._usual_files()

    def files_in(self, project: Path) -> list[Path]:
        """Those of its project files that exist in that folder."""
        paths = (project / name for name in self.project_files)
        return [path for path in paths if path.is_file() and not self.is_user_file(path)]

    def section_in(self, document: Mapping[str, Any]) -> Location:
        """Where the servers stand in one of its files."""
        nested = as_dict(document.get("mcp")).get("servers")
        if self.name in ("opencode", "vscode") and isinstance(nested, dict) and not _is_server(nested):
            return NESTED_SECTION
        return () if self.section not in document and _has_no_wrapper(document) else (self.section,)

    def _usual_files(self) -> list[Path]:
        return [path for pattern in self.user_files for path in _matches(pattern)]

    def _moved(self) -> Path | None:
        variable, _, rest = (self.moved_file or "").partition("/")
        return Path(folder, rest).expanduser().absolute() if (folder := os.environ.get(variable)) else None


CLIENTS = {
    client.name: client
    for client in (
        Client(
            "claude-desktop",
            "Claude Desktop",
            (
                "LOCAL/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
                "APP/Claude/claude_desktop_config.json",
            ),
            variable=None,
            passes_variables=False,
            runs_in_project=False,
            can_ask=False,
        ),
        Client(
            "claude-code",
            "Claude Code",
            ("~/.claude.json",),
            (".mcp.json",),
            moved_file="CLAUDE_CONFIG_DIR/.claude.json",
            timeout_unit=0.001,
            default_timeout=100_000,
            variable="${%s}",
            searches_tools=True,
        ),
        Client("cursor", "Cursor", ("~/.cursor/mcp.json",), (".cursor/mcp.json",), tool_cap=40),
        Client("vscode", "VS Code", ("APP/Code/User/mcp.json",), (".vscode/mcp.json",), "servers", tool_cap=128),
        Client(
            "windsurf",
            "Windsurf",
            ("~/.codeium/windsurf/mcp_config.json",),
            runs_in_project=False,
            can_ask=False,
            tool_cap=100,
        ),
        Client(
            "cline",
            "Cline",
            (
                "~/.cline/data/settings/cline_mcp_settings.json",
                "APP/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
            ),
            timeout_unit=1,
            runs_in_project=False,
            can_ask=False,
        ),
        Client(
            "gemini",
            "Gemini CLI",
            ("~/.gemini/settings.json",),
            (".gemini/settings.json",),
            timeout_unit=0.001,
            default_timeout=600,
            variable="${%s}",
            can_ask=False,
        ),
        Client(
            "codex",
            "Codex",
            ("~/.codex/config.toml",),
            (".codex/config.toml",),
            "mcp_servers",
            moved_file="CODEX_HOME/config.toml",
            variable=None,
            passes_variables=False,
            searches_tools=True,
        ),
        Client(
            "zed",
            "Zed",
            ("WINDOWS/Zed/settings.json", "~/.config/zed/settings.json"),
            (".zed/settings.json",),
            "context_servers",
            timeout_unit=1,
            variable=None,
            can_ask=False,
        ),
        Client(
            "opencode",
            "opencode",
            ("XDG/opencode/opencode.json", "XDG/opencode/opencode.jsonc", "XDG/opencode/config.json"),
            (".opencode/opencode.json", ".opencode/opencode.jsonc", "opencode.json", "opencode.jsonc"),
            "mcp",
            timeout_unit=0.001,
            variable="{env:%s}",
            can_ask=False,
        ),
    )
}
_OWN_KEYS = {"$schema", "configVersion", "projects", "mcpSettings", "profiles", "workflows"}
_NICKNAMES = {"claude": "claude-desktop", "code": "vscode", "vs-code": "vscode", "gemini-cli": "gemini"}


def client_named(name: str) -> Client | None:
    name = name.lower().replace(" ", "-").replace("_", "-")
    return CLIENTS.get(_NICKNAMES.get(name, name))


def recognise(path: Path, document: Mapping[str, Any]) -> Client | None:
    """By where the file lies, or else by what only that client writes."""
    for client in CLIENTS.values():
        endings = [pattern.partition("/")[2] for pattern in client.user_files]
        names = [Path(ending).name for ending in endings if client.name in ("claude-desktop", "cline")]
        if any(path.match(ending) for ending in (*endings, *names, *client.project_files)):
            return client
    if "mcpServers" in document:
        return None
    if nested := as_dict(as_dict(document.get("mcp")).get("servers")):
        is_opencode = any(as_dict(entry).get("type") in ("local", "remote") for entry in nested.values())
        return CLIENTS["opencode" if is_opencode else "vscode"]
    own_sections = (client for client in CLIENTS.values() if isinstance(document.get(client.section), dict))
    # The gateway's own config has `projects` too, but none of the other keys that Claude Code keeps there.
    is_claude_code = "projects" in document and bool(document.keys() - _OWN_KEYS)
    return next(own_sections, CLIENTS["claude-code"] if is_claude_code or _has_no_wrapper(document) else None)


def project_of(path: Path, client: Client) -> Path | None:
    """The project that the file belongs to, unless it is the user's own."""
    name = next((name for name in client.project_files if path.match(name)), None)
    return None if name is None or client.is_user_file(path) else path.parents[name.count("/")]


def value_at(document: Any, location: Location) -> Any:
    for key in location:
        document = as_dict(document).get(key)
    return document


def _has_no_wrapper(document: Mapping[str, Any]) -> bool:
    """Claude Code's plugins write their servers at the top of the file."""
    values = [value for key, value in document.items() if key != "$schema"]
    is_all_objects = all(isinstance(value, dict) for value in values)
    return is_all_objects and not document.keys() & _OWN_KEYS - {"$schema"} and any(map(_is_server, values))


def _is_server(value: Any) -> bool:
    return says_what_to_run({key: item for key, item in as_dict(value).items() if isinstance(item, str | list)})


def _rooted(pattern: str) -> tuple[str | Path | None, str]:
    on_windows = sys.platform == "win32"
    home = Path.home()
    apps = {"win32": os.environ.get("APPDATA"), "darwin": home / "Library/Application Support"}
    xdg = os.environ.get("XDG_CONFIG_HOME") or home / ".config"
    app = apps.get(sys.platform) or xdg
    roots = {"~": home, "APP": app, "WINDOWS": on_windows and app, "LOCAL": on_windows and os.environ["LOCALAPPDATA"]}
    root, _, rest = pattern.partition("/")
    return (xdg if root == "XDG" else roots[root]) or None, rest


def _matches(pattern: str) -> list[Path]:
    root, rest = _rooted(pattern)
    return sorted(Path(root).glob(rest)) if root else []
