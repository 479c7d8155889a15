"""The state of each configured server, as every route reports it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from gateway.children.states import State
from gateway.context import Caller
from gateway.tools.registry import Registry


@dataclass(frozen=True)
class ServerStatus:
    name: str
    state: State
    installed: bool
    description: str
    package: str | None
    version: str | None
    tools: int | None
    """None while they are not known."""
    pids: list[int]
    """Of this gateway, and of the others that share its home."""
    last_error: str | None
    warnings: list[str]


def statuses(registry: Registry, caller: Caller) -> list[ServerStatus]:
    supervisor = registry.supervisor
    tools = registry.tools_for(caller)
    counts = Counter(tool.server for tool in tools)
    notices = supervisor.board.others()
    warnings: dict[str, list[str]] = {}
    for tool in dict.fromkeys(registry.catalog.by_name.values()):
        if tool.refusal and tool.is_for(caller):
            warnings.setdefault(tool.server, []).append(tool.refusal.message)
    for tool in tools:
        if tool.flaw:
            text = f"{tool.full_name} is left out of tools/list for its input schema: {tool.flaw}"
            warnings.setdefault(tool.server, []).append(text)
    found = []
    for name, spec in registry.config.servers.items():
        if not caller.may_see(name):
            continue
        child = supervisor.children.get(name)
        elsewhere = [one for one in notices if (one.server, one.fingerprint) == (name, spec.fingerprint)]
        state = child.state if child else State.DISABLED
        if state is State.STOPPED and elsewhere:
            state = State.RUNNING if any(one.state is State.RUNNING for one in elsewhere) else elsewhere[0].state
        install = supervisor.installer.find(spec.package)
        own_pids = [pid for link in child.links if (pid := link.transport.pid)] if child else []
        status = ServerStatus(
            name=name,
            state=state,
            installed=install is not None or (spec.package is None and not spec.problem),
            description=spec.description,
            package=spec.secrets.hide(str(spec.package)) if spec.package else None,
            version=(install.version or None) if install else None,
            tools=counts[name] if child and child.known.snapshot else None,
            pids=own_pids + [pid for one in elsewhere for pid in one.pids],
            last_error=child.known.last_error if child else None,
            warnings=warnings.get(name, []),
        )
        found.append(status)
    return found
