"""The state of each configured server, as every route reports it."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

from gateway.context import Caller
from gateway.runtime.instance_status import InstanceStatus
from gateway.runtime.scopes import scope_for
from gateway.runtime.states import State
from gateway.runtime.supervisor import Supervisor, weightiest
from gateway.settings.models import Scope
from gateway.settings.specs import ServerSpec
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
    """Of this gateway, and of the daemon and all others that share its home."""
    last_error: str | None
    warnings: list[str]
    scope: Scope
    project: str | None
    """The project that its entry stands under, unless it is global."""
    sandbox: str | None = None
    """What its sandbox allows, if it has one."""


def statuses(registry: Registry, supervisor: Supervisor, caller: Caller) -> list[ServerStatus]:
    counts = Counter(tool.server for tool in registry.tools_for(caller))
    warnings, others = _warnings(registry, caller), supervisor.elsewhere()
    config_path = str(registry.config.source.path)

    def status_of(spec: ServerSpec) -> ServerStatus:
        server = registry.servers.get(spec.name)
        elsewhere = [one for one in others if _is_instance_of(one, spec, config_path)]
        state = supervisor.state_of(server) if server else State.DISABLED
        if state is State.STOPPED:
            state = weightiest([one.state for one in elsewhere])
        install = supervisor.installer.find(spec.package)
        own_pids = [instance.pid for instance in supervisor.instances_of(spec) if instance.pid]
        return ServerStatus(
            name=spec.name,
            state=state,
            installed=install is not None or (spec.package is None and not spec.problem),
            description=spec.description,
            package=spec.secrets.hide(str(spec.package)) if spec.package else None,
            version=(install.version or None) if install else None,
            tools=counts[spec.name] if server and server.snapshots.snapshot else None,
            pids=own_pids + [pid for one in elsewhere for pid in one.pids],
            last_error=server.snapshots.last_error if server else None,
            warnings=warnings[spec.name],
            scope=scope_for(spec, caller.client),
            project=str(spec.project) if spec.project else None,
            sandbox=spec.secrets.hide(spec.sandbox.describe()) if spec.sandbox else None,
        )

    return [status_of(spec) for name, spec in registry.config.servers.items() if caller.may_see(name)]


def _is_instance_of(status: InstanceStatus, spec: ServerSpec, config_path: str) -> bool:
    """Other clients run the same entry with their own folders and variables, and so with other fingerprints."""
    return status.server == spec.qualified_name and (
        status.config == config_path or status.fingerprint == spec.fingerprint
    )


def _warnings(registry: Registry, caller: Caller) -> dict[str, list[str]]:
    warnings: dict[str, list[str]] = defaultdict(list)
    for tool in dict.fromkeys(registry.catalog.by_name.values()):
        if tool.refusal and tool.is_for(caller):
            warnings[tool.server].append(tool.refusal.message)
    for tool in registry.tools_for(caller):
        if warning := tool.listing_warning():
            warnings[tool.server].append(warning)
    return warnings
