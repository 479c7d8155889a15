"""What `gateway daemon status` says: who is attached, what runs, and what wider scopes would save."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from gateway.context import Client
from gateway.files import digest
from gateway.protocol.codec import Json
from gateway.runtime.instance import Instance
from gateway.settings.models import Scope

_WIDER = {Scope.CLIENT: (Scope.PROJECT, Scope.USER), Scope.PROJECT: (Scope.USER,), Scope.USER: ()}


def report(clients: Sequence[Client], instances: Iterable[Instance]) -> Json:
    running = [instance for instance in instances if instance.open_link]
    return {
        "running": True,
        "pid": os.getpid(),
        "clients": [{"name": client.name, "project": str(client.project)} for client in clients],
        "instances": [{"server": one.server.spec.name, "scope": one.key.scope, "pid": one.pid} for one in running],
        "savings": list(_savings(running)),
    }


def _savings(running: Iterable[Instance]) -> Iterator[Json]:
    """For each server and each wider scope that would help, the processes that it would make needless."""
    by_server: dict[str, list[Instance]] = defaultdict(list)
    for instance in (instance for instance in running if instance.pid):
        by_server[instance.key.server].append(instance)
    for instances in by_server.values():
        spec, most = instances[0].server.spec, 0
        for scope in _WIDER[instances[0].key.scope]:
            kept = {_key_under(scope, instance): instance for instance in instances}
            if len(spare := [one.pid for one in instances if one not in kept.values()]) > most:
                most = len(spare)
                project = str(spec.project) if spec.project else None
                about = {"server": spec.name, "project": project, "keeps_state": spec.keeps_state}
                yield {**about, "scope": scope, "processes": len(instances), "spare_pids": spare}


def _key_under(scope: Scope, instance: Instance) -> str:
    project = instance.owner.project if instance.owner else instance.key.holder
    launch = instance.server.inheritance.digest(for_everyone=scope is Scope.USER)
    return digest(launch, project if scope is Scope.PROJECT else None, instance.roots.assigned, instance.era)
