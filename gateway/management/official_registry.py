"""Looks servers up in the official MCP Registry, and turns what it lists into config entries."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx2

from gateway.errors import GatewayError, UsageError
from gateway.protocol.codec import Json, as_object
from gateway.settings.client_entries import Entry
from gateway.settings.dialects import variable_name

DEFAULT_URL = "https://registry.modelcontextprotocol.io"
MAX_PAGES = 3
TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class Listing:
    name: str
    description: str
    entry: Entry | None
    """None where no one line can run it."""


def search(query: str) -> list[Listing]:
    """The registry matches names only."""
    listings: list[Listing] = []
    params = {"search": query, "version": "latest", "limit": "100"}
    for _ in range(MAX_PAGES):
        page = _get("", params)
        listings += [_listing(row) for row in _objects(page.get("servers")) if _status(row) == "active"]
        if not (cursor := as_object(page.get("metadata")).get("nextCursor")):
            break
        params["cursor"] = cursor
    return listings


def look_up(name: str) -> Listing:
    row = _get(f"/{quote(name, safe='')}/versions/latest", {})
    if not row or _status(row) == "deleted":
        raise UsageError(f"The MCP Registry has no server {name!r}. Try `gateway servers available --online QUERY`.")
    return _listing(row)


def _get(path: str, params: dict[str, str]) -> Json:
    base = os.environ.get("GATEWAY_REGISTRY_URL", DEFAULT_URL).rstrip("/")
    try:
        response = httpx2.get(f"{base}/v0.1/servers{path}", params=params, timeout=TIMEOUT_SECONDS)
        return {} if path and response.status_code == 404 else as_object(response.raise_for_status().json())
    except (httpx2.HTTPError, ValueError) as error:
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise GatewayError(f"The MCP Registry did not answer properly: {reason}. Try again later.") from error


def _status(row: Json) -> Any:
    return as_object(as_object(row.get("_meta")).get("io.modelcontextprotocol.registry/official")).get(
        "status", "active"
    )


def _listing(row: Json) -> Listing:
    server = as_object(row.get("server"))
    entries = [*map(_local, _objects(server.get("packages"))), *map(_remote, _objects(server.get("remotes")))]
    return Listing(str(server.get("name")), str(server.get("description", "")), next(filter(None, entries), None))


def _local(package: Json) -> Entry | None:
    name, version = str(package.get("identifier", "-")), package.get("version")
    env = _named(package.get("environmentVariables"))
    runners = {
        "npm": (["npx", "-y"], [f"{name}@{version}" if version else name]),
        "pypi": (["uvx"], [f"{name}=={version}" if version else name]),
        "oci": (["docker", "run", "-i", "--rm", *(word for key in env for word in ("-e", key))], [name]),
        "nuget": (["dnx"], [f"{name}@{version}", "--yes", "--"]),
    }
    runner = runners.get(str(package.get("registryType")))
    if runner is None or name.startswith("-") or as_object(package.get("transport")).get("type", "stdio") != "stdio":
        return None
    options = [word for word in _words(package.get("runtimeArguments")) if word != "-y"]
    command, *args = [*runner[0], *options, *runner[1], *_words(package.get("packageArguments"))]
    return {"command": command, "args": args, **({"env": env} if env else {})}


def _remote(remote: Json) -> Entry:
    headers = _named(remote.get("headers"))
    url = _value({"value": remote.get("url"), "variables": remote.get("variables")}, "url")
    return {
        "url": url,
        "type": "sse" if remote.get("type") == "sse" else "http",
        **({"headers": headers} if headers else {}),
    }


def _named(items: Any) -> dict[str, str]:
    values = {str(item.get("name")): _value(item, str(item.get("name"))) for item in _objects(items)}
    return {name: value for name, value in values.items() if value is not None}


def _words(arguments: Any) -> Iterator[str]:
    for argument in _objects(arguments):
        if (value := _value(argument, str(argument.get("valueHint") or argument.get("name")))) is not None:
            yield from [str(argument.get("name")), value] if argument.get("type") == "named" else [value]


def _value(item: Json, label: str) -> str | None:
    """What the person must supply becomes a variable. The listing itself may read none of theirs."""
    if (given := item.get("value", item.get("default"))) is None:
        return f"${{{variable_name(label)}}}" if item.get("isRequired") else None
    variables = as_object(item.get("variables"))

    def filled(match: re.Match[str]) -> str:
        return _value({**as_object(variables.get(match[1])), "isRequired": True}, match[1]) or ""

    return re.sub(r"(?<!\$)\{([\w-]+)\}", filled, str(given).replace("${", "$${"))


def _objects(value: Any) -> list[Json]:
    return [as_object(item) for item in value] if isinstance(value, list) else []
