"""Names what will be different for an imported server, so that the plan can say so before anything changes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from gateway.management.entries import as_resolved
from gateway.processes.environment import inherited
from gateway.settings.client_entries import Entry, as_dict
from gateway.settings.clients import Client
from gateway.settings.dialects import variable_name
from gateway.settings.documents import explain
from gateway.settings.models import ServerEntry
from gateway.settings.references import COMMAND
from gateway.settings.secrets import looks_secret
from gateway.settings.source import ConfigSource
from gateway.settings.variables import Expansion

_EDITORS_VARIABLE = re.compile(r"(?<!\$)\$\{(?:command|config|workspaceFolder):[^}]*\}")
_SETTING = re.compile(r".+_(UR[LI]|DSN|HOST|ENDPOINT|PROFILE|REGION|CONFIG|CONTEXT|PROJECT|ACCOUNT|ORG)")
_OF_THE_SHELL = re.compile(r"(OLD)?PWD|(GATEWAY|UV|PIP|NPM_CONFIG|VSCODE|CLAUDE|TERM|SSH)_.*", re.IGNORECASE)


def of_entry(name: str, entry: Entry, variables: Mapping[str, str], source: ConfigSource) -> Iterator[str]:
    expand = Expansion(variables)
    try:
        parsed = ServerEntry.model_validate(expand(entry))
        unknown = [*(parsed.model_extra or ()), *(f"oauth.{key}" for key in parsed.oauth.model_extra or ())]
        yield from (f"{key!r} means nothing to the gateway, and is ignored" for key in unknown)
    except ValidationError as error:
        yield f"it will not start until this is mended: {explain(error)}"
    if expand.missing:
        yield f"it needs {', '.join(expand.missing)}: set that in {source.env_file}"
    yield from (f"each start runs this command: {one.body}" for one in expand.references if one.kind == COMMAND)
    yield from (f"only its editor can fill in {found}" for found in _EDITORS_VARIABLE.findall(str(entry)))
    if entry.get("url") and "authorization" not in map(str.lower, as_dict(entry.get("headers"))):
        yield f"a sign-in does not move. If it needs one: gateway servers login {name}"


def of_client(client: Client, entries: Mapping[str, Entry], variables: Mapping[str, str]) -> Iterator[str]:
    """What concerns all of a client's servers."""
    if client.name in ("cursor", "vscode"):
        yield f"{client.title} does not say in its file which servers and tools are off, so all are switched on here."
    local = {name: entry for name, entry in entries.items() if entry.get("command")}
    if client.passes_variables and local and (names := _withheld(local, variables)):
        advice = 'If a server reads one, add "NAME": "${NAME}" to its env.'
        yield f"{client.title} passes these variables on, and the gateway does not: {', '.join(names)}. {advice}"


def _withheld(entries: Mapping[str, Entry], variables: Mapping[str, str]) -> Sequence[str]:
    """Those that look as if a server might read them, unless an entry or its manifest names them."""
    stems = tuple(f"{variable_name(name).partition('_')[0]}_" for name in entries)
    named = set(re.findall(r"\w+", str(entries)))
    specs = (as_resolved(entry, Path.cwd()) for entry in entries.values())
    named |= {name for spec in specs if spec and spec.manifest for name in spec.manifest.passed_on(variables)}
    left = sorted(
        name for name in variables.keys() - inherited(variables).keys() - named if not _OF_THE_SHELL.fullmatch(name)
    )
    return [name for name in left if looks_secret(name) or _SETTING.fullmatch(name) or name.startswith(stems)]
