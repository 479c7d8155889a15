"""Entries that are about to be added, from the catalogue or a README, and the values that a person must still give."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.errors import ConfigError, UsageError
from gateway.management.entries import as_resolved
from gateway.protocol.codec import as_object
from gateway.settings.client_entries import Entry, is_gateway, says_what_to_run
from gateway.settings.clients import CLIENTS, recognise
from gateway.settings.config import Config
from gateway.settings.dialects import Dialect, variable_name
from gateway.settings.documents import parse_document
from gateway.settings.manifests import Manifest
from gateway.settings.secrets import looks_secret
from gateway.settings.variables import Expansion

MAX_PASTED_CHARS = 50_000
_FENCED = re.compile(r"```[^\n]*\n(.*?)```", re.DOTALL)
_TOML_TABLE = re.compile(r"^\s*\[mcp_servers\b", re.MULTILINE)
_BARE_MEMBER = re.compile(r"""\s*(//.*\n\s*)*["'][^"'\n]+["']\s*:""")
# What READMEs write where the reader's own value belongs.
_PLACEHOLDER = re.compile(
    r"<[\w .-]+>|(?<![a-z])your[-_ ]|[-_]here\b|[/\\]path[/\\]to[/\\]|^\.\.\.$|x{6}", re.IGNORECASE
)
_KEPT_START = re.compile(r"(?:Bearer|Basic|Token) +|-[\w-]+=|")


@dataclass(frozen=True)
class Blank:
    """A variable of an entry that has no value yet."""

    name: str
    is_secret: bool
    example: str = ""


@dataclass(frozen=True)
class Draft:
    name: str
    entry: Entry
    blanks: list[Blank]


def blanks_in(entry: Entry, config: Config, examples: Mapping[str, str] = {}) -> list[Blank]:
    expand = Expansion(config.variables)
    expand(entry)
    names = dict.fromkeys([*examples, *expand.missing])
    return [Blank(name, looks_secret(name), examples.get(name, "")) for name in names]


def from_catalogue(manifest: Manifest, config: Config) -> Draft:
    entry: Entry = {"use": manifest.name}
    entry |= {"args": manifest.args} if manifest.args else {}
    entry |= {"env": {ways[0]: f"${{{ways[0]}}}" for ways in manifest.needs}} if manifest.needs else {}
    return Draft(manifest.name, entry, blanks_in(entry, config))


def from_pasted(text: str, config: Config) -> list[Draft]:
    """Takes a client's whole config, some of its servers, or one bare entry."""
    document, path = parse_pasted(text), config.source.folder / "pasted.json"
    sections = {"mcpServers", "mcp", "projects", *(client.section for client in CLIENTS.values())}
    if any(isinstance(document.get(key), str) for key in ("command", "url", "serverUrl", "httpUrl", "use", "package")):
        document = {"mcpServers": {_name_for(document): document}}
    elif not sections & document.keys():
        document = {"mcpServers": document}
    client = recognise(Path(path.name), document) or (CLIENTS["vscode"] if "inputs" in document else None)
    if client and "mcpServers" in document:
        document[client.section] = document.pop("mcpServers")
    drafts = []
    for found in Dialect(path, document, client, config.workspace.folder).entries():
        if found.problem:
            raise ConfigError(f"{found.name} cannot be added: {found.problem}.")
        if says_what_to_run(found.entry) and not is_gateway(found.entry):
            examples: dict[str, str] = {}
            entry = _without_placeholders(found.name, found.entry, examples)
            drafts.append(Draft(found.name, entry, blanks_in(entry, config, examples)))
    if not drafts:
        shape = '{"mcpServers": {"NAME": {"command": "..."}}}'
        raise UsageError(f"That text holds no server with a command or a URL. Paste one that looks like {shape}.")
    return drafts


def parse_pasted(text: str) -> dict[str, Any]:
    if not text.strip() or len(text) > MAX_PASTED_CHARS:
        raise UsageError(f"Paste the JSON of a server, of up to {MAX_PASTED_CHARS:,} characters.")
    text = (fenced[1] if (fenced := _FENCED.search(text)) else text).replace("\xa0", " ").lstrip("\ufeff")
    if _TOML_TABLE.search(text):
        return as_object(parse_document(text, Path("config.toml")))
    return parse_object(f"{{{text}\n}}" if _BARE_MEMBER.match(text) else text)


def parse_object(text: str) -> dict[str, Any]:
    try:
        document = parse_document(text, Path("The text"))
    except RecursionError:
        raise UsageError("The text nests too deeply to be a server's entry.") from None
    if not isinstance(document, dict):
        raise UsageError('The text must be one JSON object, such as {"command": "..."}.')
    return document


def _name_for(entry: Entry) -> str:
    spec = as_resolved(entry, Path())
    known = spec and ((spec.manifest and spec.manifest.name) or (spec.package and spec.package.name))
    return str(known or "server").rpartition("/")[2]


def _without_placeholders(server: str, entry: Entry, examples: dict[str, str]) -> Entry:
    """Each becomes a variable, whose example is noted."""

    def settled(name: str, value: Any, *, may_be_empty: bool = True) -> Any:
        if (
            not isinstance(value, str)
            or "${" in value
            or not (_PLACEHOLDER.search(value) if value else not may_be_empty)
        ):
            return value
        start = match[0] if (match := _KEPT_START.match(value)) else ""
        name = f"{name}_SECRET" if looks_secret(value) and not looks_secret(name) else name
        name = f"{name}_{len(examples) + 1}" if name in examples else name
        examples[name] = value.removeprefix(start)
        return f"{start}${{{name}}}"

    entry = dict(entry)
    if env := as_object(entry.get("env")):
        entry["env"] = {
            key: settled(variable_name(key), value, may_be_empty=not looks_secret(key)) for key, value in env.items()
        }
    if headers := as_object(entry.get("headers")):
        entry["headers"] = {key: settled(variable_name(server, key), value) for key, value in headers.items()}
    if isinstance(args := entry.get("args"), list):
        options = [str(arg).partition("=")[0] if str(arg).startswith("--") else "" for arg in args]
        labels = [own or before or "argument" for own, before in zip(options, ["", *options], strict=False)]
        entry["args"] = [settled(variable_name(server, label), arg) for label, arg in zip(labels, args, strict=True)]
    if "url" in entry:
        entry["url"] = settled(variable_name(server, "url"), entry["url"])
    return entry
