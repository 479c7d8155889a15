"""Reads one entry of the config into a server's spec. A bad one gives a spec with a `problem`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ValidationError

from gateway.errors import ConfigError
from gateway.settings.dialects import Found
from gateway.settings.documents import explain
from gateway.settings.models import ServerEntry, Settings
from gateway.settings.references import SECRET_KEYS, Reference
from gateway.settings.sandbox import policy_for
from gateway.settings.secrets import Secrets, looks_secret
from gateway.settings.source import ConfigSource
from gateway.settings.specs import Deferred, ServerSpec, resolve
from gateway.settings.variables import VARIABLE, Expansion, load_variables, references_in
from gateway.settings.workspace import Workspace

RESERVED_NAMES = ("gateway", "workflow")


def read_server(
    blank: ServerSpec,
    found: Found,
    variables: Mapping[str, str],
    source: ConfigSource,
    values: Mapping[Reference, str] | None = None,
) -> ServerSpec:
    """`values` are those of the entry's references, once they have been read."""
    spec, expand, raw = blank, Expansion(variables, values), found.entry
    try:
        if found.problem:
            raise ConfigError(found.problem)
        if spec.name in RESERVED_NAMES or not spec.name.strip():
            raise ConfigError("that name is reserved; give it another")
        if not isinstance(raw, dict):
            raise ConfigError('it must be an object, such as {"command": "..."}')
        expanded = {key: value for key, value in expand(_minding_own_env(raw, variables)).items() if value is not None}
        references = _checked_references(raw, expand)
        secrets = Secrets(Secrets.find(expanded, expand.used).values, references)
        spec = replace(spec, entry=ServerEntry.model_validate(expanded), secrets=secrets)
        if references and values is None:
            fill = partial(read_server, blank, found, variables, source)
            spec = replace(spec, deferred=Deferred(references, variables, fill))
        spec = resolve(spec, variables)
        spec = replace(spec, sandbox=policy) if (policy := policy_for(spec, source)) else spec
        problem = None
    except ValidationError as error:
        problem = explain(error)
    except (ConfigError, OSError, ValueError) as error:
        problem = str(error)
    if expand.missing:
        names = ", ".join(expand.missing)
        advice = f"Set it in the environment or in {source.env_file}."
        return replace(spec, problem=f"Server {spec.name!r} needs {names}, which is not set. {advice}")
    if problem:
        sentence = problem if problem.endswith("?") else f"{problem}."
        return replace(spec, problem=f"Server {spec.name!r} in {source.path} is skipped: {sentence}")
    return spec


def check_entry(name: str, entry: Mapping[str, Any], source: ConfigSource) -> None:
    """Raises ConfigError for an entry that no variable could make usable."""
    workspace = Workspace.here()
    variables = {name: "http://unset" for name, *_ in VARIABLE.findall(str(entry)) if name}
    variables |= load_variables(source.env_file, workspace)
    blank = ServerSpec(name, Settings(), source.folder, workspace)
    spec = read_server(blank, Found(name, (), entry), variables, source)
    if spec.problem:
        raise ConfigError(f"{name} was not added: {spec.problem.partition('is skipped: ')[2]}")


def _minding_own_env(entry: dict[str, Any], variables: Mapping[str, str]) -> dict[str, Any]:
    """Programs such as mcp-remote fill in `${NAME}` in their arguments themselves, from the entry's `env`."""
    env, args = entry.get("env"), entry.get("args")
    if not isinstance(env, dict) or not isinstance(args, list):
        return entry

    def settle(match: re.Match[str]) -> str:
        name = match[1]
        if env.get(name) is None or match[0] != f"${{{name}}}":
            return match[0]
        if name not in variables:
            return f"${match[0]}"  # Left to the program, which also keeps the value out of the list of processes.
        return str(env[name]) if looks_secret(name) else match[0]  # The client's may be another server's key.

    return {**entry, "args": [VARIABLE.sub(settle, arg) if isinstance(arg, str) else arg for arg in args]}


def _checked_references(entry: Mapping[str, Any], expand: Expansion) -> tuple[Reference, ...]:
    """Those that a start needs. `expand` has expanded the entry."""
    if expand.mistakes:
        raise ConfigError(expand.mistakes[0])
    if not expand.references:
        return ()
    for key in (key for key in ("command", "cwd", "use") if references_in(entry.get(key))):
        raise ConfigError(f"{key!r} cannot take a secret. These can: {', '.join(SECRET_KEYS)}")
    return tuple(references_in([entry.get(key) for key in SECRET_KEYS]))
