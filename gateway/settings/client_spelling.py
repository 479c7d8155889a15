"""Spells a server entry of the gateway's as another client does: the reverse of `client_entries`."""

from __future__ import annotations

import re
from typing import Any

from gateway.errors import ConfigError
from gateway.settings.client_entries import Entry, as_dict, command_line
from gateway.settings.clients import NESTED_SECTION, Client, Location

_URL_KEYS = {"windsurf": "serverUrl", "gemini": "httpUrl"}
_HTTP_TYPES = {"claude-code": "http", "vscode": "http", "cline": "streamableHttp"}
_FILTERS = {
    "gemini": {"includeTools": "includeTools", "excludeTools": "excludeTools"},
    "codex": {"includeTools": "enabled_tools", "excludeTools": "disabled_tools"},
    "windsurf": {"excludeTools": "disabledTools"},
}
_OFF: dict[str, Entry] = {
    **{name: {"disabled": True} for name in ("windsurf", "cline", "opencode2")},
    **{name: {"enabled": False} for name in ("codex", "zed", "opencode")},
    **{name: {} for name in ("claude-code", "gemini")},  # These keep a list beside the entries.
}
_OAUTH = {
    "claude-code": {"clientId": "clientId", "scopes": "scopes", "callbackPort": "callbackPort"},
    "cursor": {"clientId": "CLIENT_ID", "clientSecret": "CLIENT_SECRET", "scopes": "scopes"},
    "gemini": {key: key for key in ("clientId", "clientSecret", "scopes", "redirectUri")},
    "codex": {"clientId": "client_id", "scopes": "scopes"},
    "opencode": {
        "clientId": "clientId",
        "clientSecret": "clientSecret",
        "scopes": "scope",
        "redirectUri": "redirectUri",
    },
    "opencode2": {
        "clientId": "client_id",
        "clientSecret": "client_secret",
        "scopes": "scope",
        "redirectUri": "redirect_uri",
    },
}


class Spelling:
    """For the entries that stand in `section` of one of the client's files."""

    def __init__(self, client: Client, section: Location) -> None:
        self._client = client
        self._name = "opencode2" if client.name == "opencode" and section == NESTED_SECTION else client.name
        self.has_cwd = self._name in ("vscode", "cline", "gemini", "codex", "opencode2")

    def __call__(self, entry: Entry, *, is_on: bool) -> tuple[Entry, list[str]]:
        """The entry, and the keys that found no place in it. Raises ConfigError if the client cannot have it."""
        if not is_on and self._name not in _OFF:
            raise ConfigError(f"it is switched off, and {self._client.title} has no switch in its file")
        rest = dict(entry)
        written = self._remote(rest) if rest.get("url") else self._local(rest)
        written |= self._timeouts(rest) | ({} if is_on else _OFF[self._name])
        for ours, theirs in _FILTERS.get(self._name, {}).items():
            if ours in rest and not re.search(r"[*?\[]", "".join(map(str, rest[ours]))):  # They take no globs.
                written[theirs] = rest.pop(ours)
        return written, list(rest)

    def _local(self, rest: Entry) -> Entry:
        written = _taken(rest, "command", "args", "env", *(["cwd"] if self.has_cwd else []))
        if self._client.name == "opencode":
            line = command_line(_taken(written, "command", "args"))
            return {
                "type": "local",
                "command": line,
                **{key.replace("env", "environment"): written[key] for key in written},
            }
        return ({"type": "stdio"} if self._name in ("claude-code", "vscode") else {}) | written

    def _remote(self, rest: Entry) -> Entry:
        is_sse, url = rest.pop("type", None) == "sse", rest.pop("url")
        if self._name == "claude-desktop":
            raise ConfigError("Claude Desktop's file holds no remote servers. Add it in its settings, as a connector")
        if self._name == "codex" and is_sse:
            raise ConfigError("Codex does not speak the older SSE transport")
        written = {"url" if is_sse and self._name == "gemini" else _URL_KEYS.get(self._name, "url"): url}
        if self._client.name == "opencode":
            written = {"type": "remote", **written}
        elif self._name in _HTTP_TYPES or (is_sse and self._name == "gemini"):
            written = {"type": "sse" if is_sse else _HTTP_TYPES[self._name], **written}
        if headers := rest.pop("headers", None):
            written["http_headers" if self._name == "codex" else "headers"] = headers
        return written | self._oauth(rest)

    def _oauth(self, rest: Entry) -> Entry:
        given, keys = dict(as_dict(rest.pop("oauth", None))), _OAUTH.get(self._name, {})
        address = re.fullmatch(r"http://localhost:(\d+)/callback", str(given.get("redirectUri")))
        if address and "callbackPort" in keys:
            del given["redirectUri"]
            given["callbackPort"] = int(address[1])
        if isinstance(given.get("scopes"), list) and self._client.name in ("claude-code", "opencode"):
            given["scopes"] = " ".join(given["scopes"])
        oauth = {keys[key]: value for key, value in given.items() if key in keys}
        rest |= {f"oauth.{key}": value for key, value in given.items() if key not in keys}
        beside = _taken(oauth, "scopes") if self._name == "codex" else {}
        oauth |= {"enabled": True} if oauth and self._name == "gemini" else {}
        return beside | ({"auth" if self._name == "cursor" else "oauth": oauth} if oauth else {})

    def _timeouts(self, rest: Entry) -> Entry:
        client = self._client
        if rest.get("toolTimeout") == client.default_timeout:
            del rest["toolTimeout"]
        if self._name == "codex":
            names = {"toolTimeout": "tool_timeout_sec", "startTimeout": "startup_timeout_sec"}
            return {names[key]: seconds for key, seconds in _taken(rest, *names).items()}
        if self._name == "opencode2":
            names = {"toolTimeout": "execution", "startTimeout": "startup"}
            timeout = {names[key]: round(float(seconds) * 1000) for key, seconds in _taken(rest, *names).items()}
            return {"timeout": timeout} if timeout else {}
        if client.timeout_unit and "toolTimeout" in rest:
            return {"timeout": round(float(rest.pop("toolTimeout")) / client.timeout_unit)}
        return {}


def name_variables_for_codex(written: Entry) -> None:
    """Codex expands nothing, but takes the names of the variables that stand for a whole value."""
    env, headers = as_dict(written.get("env")), as_dict(written.get("http_headers"))
    for key, value in list(env.items()):
        if value in (f"${{{key}}}", f"${{{key}:-}}"):
            written.setdefault("env_vars", []).append(key)
            del env[key]
    for key, value in list(headers.items()):
        if match := re.fullmatch(r"\$\{(\w+)\}", str(value)):
            written.setdefault("env_http_headers", {})[key] = match[1]
            del headers[key]
        elif key.lower() == "authorization" and (match := re.fullmatch(r"Bearer \$\{(\w+)\}", str(value))):
            written["bearer_token_env_var"] = match[1]
            del headers[key]
    _taken(written, *(key for key in ("env", "http_headers") if written.get(key) == {}))


def _taken(entry: Entry, *keys: str) -> dict[str, Any]:
    return {key: entry.pop(key) for key in keys if key in entry}
