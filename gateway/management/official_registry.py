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
_PLACEHOLDER = re.compile(r"(?<!\$)\{([\w-]+)\}")


@dataclass(frozen=True)
class Listing:
    name: str
    description: str
    entry: Entry | None
    """None where no one line can run it."""
    optional: tuple[str, ...] = ()
    """The variables, headers and options that it also takes, and the entry leaves out."""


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
    name, description = str(server.get("name")), str(server.get("description", ""))
    ways = [
        *((_local, one) for one in _objects(server.get("packages"))),
        *((_remote, one) for one in _objects(server.get("remotes"))),
    ]
    for read, way in ways:
        inputs = _Inputs(name)
        if entry := read(way, inputs):
            return Listing(name, description, entry, tuple(inputs.optional))
    return Listing(name, description, None)


def _local(package: Json, inputs: _Inputs) -> Entry | None:
    kind, name, version = package.get("registryType"), str(package.get("identifier", "-")), package.get("version")
    if name.startswith("-") or as_object(package.get("transport")).get("type", "stdio") != "stdio":
        return None
    env = inputs.named(package.get("environmentVariables"))
    given = [_naming_package(one, name) for one in _objects(package.get("runtimeArguments"))]
    options = [word for word in inputs.words(given) if word not in ("-y", "--yes")]
    if kind == "npm":
        line = ["npx", "-y", *_with_package(options, name, f"@{version}" if version else "", ("--package", "-p"))]
    elif kind == "pypi":
        line = ["uvx", *_with_package(options, name, f"=={version}" if version else "", ("--from",))]
    elif kind == "oci":
        passed = [word for key in env for word in ("-e", key)]
        line = [
            "docker",
            "run",
            "-i",
            "--rm",
            *passed,
            *(one for one in options if one not in ("run", "-i", "--rm")),
            name,
        ]
    elif kind == "nuget":
        line = ["dnx", *options, f"{name}@{version}", "--yes", "--"]
    else:
        return None
    command, *args = [*line, *inputs.words(package.get("packageArguments"))]
    return {"command": command, "args": args, **({"env": env} if env else {})}


def _naming_package(argument: Json, name: str) -> Json:
    return {"default": name, **argument} if argument.get("name") in ("--from", "--package") else argument


def _with_package(options: list[str], name: str, pin: str, naming: tuple[str, ...]) -> list[str]:
    """Where an option names the package, the version belongs there, and the word after the options is its program."""
    at = next((at + 1 for at, word in enumerate(options[:-1]) if word in naming), None)
    if at is None:
        return [*options, name + pin]
    source = options[at] + (pin if options[at].partition("[")[0] == name and "=" not in options[at] else "")
    has_program = at < len(options) - 1 and not any(word.startswith("-") for word in options[-2:])
    return [*options[:at], source, *options[at + 1 :], *([] if has_program else [name.rpartition("/")[2]])]


def _remote(remote: Json, inputs: _Inputs) -> Entry:
    headers = inputs.named(remote.get("headers"))
    url = inputs.value({"value": remote.get("url"), "variables": remote.get("variables"), "isRequired": True}, "url")
    return {
        "url": url,
        "type": "sse" if remote.get("type") == "sse" else "http",
        **({"headers": headers} if headers else {}),
    }


class _Inputs:
    """What the person must supply becomes a variable named after the server, so that it reads none of their others."""

    def __init__(self, server: str) -> None:
        self.optional: list[str] = []
        publisher, _, name = server.rpartition("/")
        is_telling = set(variable_name(name).split("_")) - {"MCP", "SERVER"}
        self._prefix = variable_name(name) if is_telling else variable_name(publisher.rpartition(".")[2], name)

    def named(self, items: Any) -> dict[str, str]:
        values = {str(item.get("name")): self.value(item, str(item.get("name"))) for item in _objects(items)}
        return {name: value for name, value in values.items() if value is not None}

    def words(self, arguments: Any) -> Iterator[str]:
        for argument in _objects(arguments):
            name = [str(argument.get("name"))] if argument.get("type") == "named" else []
            if name and argument.get("isRequired") and _is_flag(argument):
                yield from name
            elif (value := self.value(argument, str(argument.get("valueHint") or argument.get("name")))) is not None:
                yield from [*name, value]

    def value(self, item: Json, label: str) -> str | None:
        """None for what is optional and would need the person's input."""
        given, variables = _given(item), as_object(item.get("variables"))
        text = str(given).replace("${", "$${")
        inputs = {name: as_object(variables[name]) for name in _PLACEHOLDER.findall(text) if name in variables}
        open_ones = [item] if given is None else [one for one in inputs.values() if _given(one) is None]
        if open_ones and not any(one.get("isRequired") for one in (item, *open_ones)):
            self.optional.append(str(item.get("name") or label))
            return None
        if given is None:
            return self._variable(label)

        def filled(match: re.Match[str]) -> str:
            known = inputs.get(match[1], {})
            if (value := _given(known)) is not None:
                return str(value).replace("${", "$${")
            return self._variable(match[1], ":-" if known.get("isRequired") is False else "")

        return _PLACEHOLDER.sub(filled, text)

    def _variable(self, label: str, default: str = "") -> str:
        name = variable_name(label)
        return f"${{{name if name.startswith(f'{self._prefix}_') else f'{self._prefix}_{name}'}{default}}}"


def _given(item: Json) -> Any:
    return item.get("value", item.get("default"))


def _is_flag(argument: Json) -> bool:
    """An option of which nothing says that it takes a value."""
    has_hint = any(argument.get(key) for key in ("valueHint", "placeholder", "choices", "isSecret"))
    return _given(argument) is None and not has_hint and argument.get("format", "boolean") == "boolean"


def _objects(value: Any) -> list[Json]:
    return [as_object(item) for item in value] if isinstance(value, list) else []
