"""The MCP clients whose configs the gateway can read and write, and where they keep them."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    user_files: tuple[str, ...] = ()
    """Globs under `~`, or under `APP` or `LOCAL` for the system's folders of application data."""
    project_file: str | None = None
    section: str = "mcpServers"
    timeout_unit: float | None = None
    """Seconds for each unit of an entry's `timeout`."""
    has_variables: bool = True
    runs_in_project: bool = True
    """Its servers start in the folder that is open."""
    can_ask: bool = True
    tool_cap: int | None = None

    def existing_user_files(self) -> list[Path]:
        return [path for pattern in self.user_files for path in _matches(pattern)]

    def user_file(self) -> Path:
        """The one in use, or else the one to create."""
        root, rest = _rooted(next(one for one in self.user_files if "*" not in one and _rooted(one)[0]))
        return next(iter(self.existing_user_files()), Path(root or "", rest))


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
            has_variables=False,
            runs_in_project=False,
            can_ask=False,
        ),
        Client("claude-code", "Claude Code", ("~/.claude.json",), ".mcp.json", timeout_unit=0.001),
        Client("cursor", "Cursor", ("~/.cursor/mcp.json",), ".cursor/mcp.json", tool_cap=40),
        Client("vscode", "VS Code", ("APP/Code/User/mcp.json",), ".vscode/mcp.json", "servers", tool_cap=128),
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
            ".gemini/settings.json",
            timeout_unit=0.001,
            can_ask=False,
        ),
        Client("codex", "Codex", ("~/.codex/config.toml",), ".codex/config.toml", "mcp_servers", has_variables=False),
        Client(
            "zed",
            "Zed",
            ("WINDOWS/Zed/settings.json", "~/.config/zed/settings.json"),
            ".zed/settings.json",
            "context_servers",
            timeout_unit=1,
            has_variables=False,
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
        if any(path.match(ending) for ending in (*endings, *names, *filter(None, [client.project_file]))):
            return client
    if "mcpServers" not in document:
        own_sections = (client for client in CLIENTS.values() if isinstance(document.get(client.section), dict))
        # The gateway's own config has `projects` too, but none of the other keys that Claude Code keeps there.
        is_claude_code = "projects" in document and bool(document.keys() - _OWN_KEYS)
        return next(own_sections, CLIENTS["claude-code"] if is_claude_code else None)
    return None


def project_of(path: Path, client: Client) -> Path | None:
    """The project that the file belongs to, unless it is the user's own."""
    if not client.project_file or not path.match(client.project_file) or path == client.user_file():
        return None
    return path.parents[client.project_file.count("/")]


def _rooted(pattern: str) -> tuple[str | Path | None, str]:
    on_windows = sys.platform == "win32"
    home = Path.home()
    apps = {"win32": os.environ.get("APPDATA"), "darwin": home / "Library/Application Support"}
    app = apps.get(sys.platform) or os.environ.get("XDG_CONFIG_HOME") or home / ".config"
    roots = {"~": home, "APP": app, "WINDOWS": on_windows and app, "LOCAL": on_windows and os.environ["LOCALAPPDATA"]}
    root, _, rest = pattern.partition("/")
    return roots[root] or None, rest


def _matches(pattern: str) -> list[Path]:
    root, rest = _rooted(pattern)
    return sorted(Path(root).glob(rest)) if root else []
