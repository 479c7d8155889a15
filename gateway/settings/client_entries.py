"""The keys of one server entry as other clients spell them, and as the gateway does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from gateway.errors import ConfigError
from gateway.settings.packages import program_name

Entry = dict[str, Any]

_RENAMED = {
    "serverUrl": "url",
    "httpUrl": "url",
    "transportType": "type",
    "environment": "env",
    "http_headers": "headers",
    "disabledTools": "excludeTools",
    "disabled_tools": "excludeTools",
    "enabled_tools": "includeTools",
    "tool_timeout_sec": "toolTimeout",
    "startup_timeout_sec": "startTimeout",
}
_OAUTH_RENAMED = {
    "client_id": "clientId",
    "CLIENT_ID": "clientId",
    "client_secret": "clientSecret",
    "CLIENT_SECRET": "clientSecret",
    "scope": "scopes",
    "redirect_uri": "redirectUri",
    "callback_url": "redirectUri",
    "callback_port": "callbackPort",
}
_APPROVALS = ("autoApprove", "alwaysAllow", "trust")
_CLIENT_FEATURES = ("alwaysLoad", "dev", "codemode", "required")
_DROPPED = {*_APPROVALS, *_CLIENT_FEATURES, "source", "gallery", "version", "settings"}
_UNSUPPORTED = {
    "headersHelper": "its headers come from a command, which the gateway does not run",
    "sandboxEnabled": "it runs in its client's sandbox. Add it by hand, with the gateway's own 'sandbox'",
}
_SERVE_OPTIONS = {
    *("--config", "--home", "--json", "--yes", "--verbose"),
    *("--transport", "--host", "--port", "--no-auth", "--expose", "--reply-within", "--profile", "--shared"),
}


def says_what_to_run(entry: Any) -> bool:
    return any(as_dict(entry).get(key) for key in ("command", "url", "use", "package"))


def command_line(entry: Entry) -> list[str]:
    """The command and its arguments, which opencode writes as one list."""
    command = entry.get("command", "")
    return [str(word) for word in (*(command if isinstance(command, list) else [command]), *as_list(entry.get("args")))]


def is_gateway(entry: Any) -> bool:
    """Whether the entry starts this program."""
    if not isinstance(entry, dict):
        return False
    words = command_line(entry)
    is_named = any(program_name(word) == "gateway" or "mcp-tool-gateway" in word for word in words)
    after = words[words.index("serve") + 1 :] if "serve" in words else ["--"]
    has_our_options = all(word.partition("=")[0] in _SERVE_OPTIONS for word in after if word.startswith("--"))
    return (is_named and has_our_options) or bool(re.search(r":8766/mcp/?$", str(entry.get("url", ""))))


def with_own_keys(raw: Entry) -> Entry:
    """Raises ConfigError for a server that the gateway cannot run."""
    entry = {_RENAMED.get(key, key): value for key, value in raw.items() if key not in _DROPPED}
    if isinstance(nested := entry.get("command"), dict):
        entry |= {"command": nested.get("path"), "args": nested.get("args"), "env": nested.get("env")}
    elif as_list(nested):
        entry |= {"command": command_line(entry)[0], "args": command_line(entry)[1:]}
    entry |= {_RENAMED.get(key, key): value for key, value in as_dict(entry.pop("transport", None)).items()}
    _check_supported(entry, raw)
    return entry


def take_passed_variables(entry: Entry) -> None:
    """Codex names the variables to pass on, where the others expand them."""
    names = [one.get("name") if isinstance(one, dict) else one for one in as_list(entry.pop("env_vars", None))]
    passed = {name: f"${{{name}:-}}" for name in names if isinstance(name, str)}
    headers = {header: f"${{{name}}}" for header, name in as_dict(entry.pop("env_http_headers", None)).items()}
    if name := entry.pop("bearer_token_env_var", None):
        headers["Authorization"] = f"Bearer ${{{name}}}"
    for key, more in (("env", passed), ("headers", headers)):
        if more:
            entry[key] = more | as_dict(entry.get(key))


def take_timeouts(entry: Entry, unit: float | None) -> None:
    """`unit` is the seconds for each unit of `timeout`, where the client is known."""
    timeout = entry.pop("timeout", None)
    if _is_positive(timeout):
        # Nobody means a time-out of under a second, and hardly anybody one of over an hour.
        entry.setdefault("toolTimeout", _seconds(timeout, unit or (0.001 if timeout > 3600 else 1)))
    in_milliseconds = {
        "toolTimeout": as_dict(timeout).get("execution"),
        "startTimeout": entry.pop("startup_timeout_ms", as_dict(timeout).get("startup")),
    }
    for key, value in in_milliseconds.items():
        if _is_positive(value):
            entry.setdefault(key, _seconds(value, 0.001))


def take_oauth(entry: Entry, callback: str, defaults: Entry) -> None:
    """`callback` is the address, with `%s` for the port, to which the client has its sign-ins return."""
    beside = {key: entry.pop(key) for key in ("client_id", "scopes") if key in entry}
    if as_dict(entry.get("auth")).get("CLIENT_ID"):  # Cursor's.
        beside |= entry.pop("auth")
    if isinstance(entry.get("oauth"), bool):
        del entry["oauth"]
    if not (given := beside | as_dict(entry.get("oauth"))):
        return
    oauth = {_OAUTH_RENAMED.get(key, key): value for key, value in (defaults | given).items()}
    oauth.pop("enabled", None)
    if isinstance(oauth.get("scopes"), str):
        oauth["scopes"] = oauth["scopes"].replace(",", " ").split()
    if port := oauth.pop("callbackPort", None):
        oauth.setdefault("redirectUri", callback % port)
    entry["oauth"] = {key: value for key, value in oauth.items() if value is not None}


def dropped_keys(raw: Entry) -> Iterator[str]:
    """What the entry asked of its client, and the gateway cannot ask for it."""
    for key in (key for key in _APPROVALS if raw.get(key)):
        yield f"{key!r} is not carried over, so the client may ask again before a call"
    yield from (f"{key!r} is not carried over" for key in _CLIENT_FEATURES if raw.get(key))


def _check_supported(entry: Entry, raw: Entry) -> None:
    if problem := next((problem for key, problem in _UNSUPPORTED.items() if raw.get(key)), None):
        raise ConfigError(problem)
    if entry.get("type") == "ws":
        raise ConfigError("it uses WebSocket, which is no standard MCP transport")
    if "settings" in raw and not says_what_to_run(entry):
        raise ConfigError("it belongs to an editor's extension, and has no launch line")


def _is_positive(value: Any) -> bool:
    return isinstance(value, int | float) and value > 0


def _seconds(amount: float, unit: float) -> float:
    seconds = round(amount * unit, 3)
    return int(seconds) if seconds == int(seconds) else seconds


def as_dict(value: Any) -> Entry:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
