"""Moves a client's servers behind the gateway: imports them, tries each, and takes out those that work."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gateway.context import Caller
from gateway.errors import CallError, Code, ConfigError
from gateway.management.batches import side_by_side
from gateway.management.editing import Editor, read_if_any
from gateway.management.entries import Entries, is_switched_on
from gateway.management.importing import Import, Item, Target
from gateway.management.journal import connect_journals
from gateway.management.origins import Origin
from gateway.management.servers import ServerManager
from gateway.protocol.codec import as_object
from gateway.settings.client_entries import is_gateway, says_what_to_run
from gateway.settings.client_rules import SWITCHED_OFF
from gateway.settings.clients import Client, Location, project_of
from gateway.settings.dialects import Dialect
from gateway.settings.source import ConfigSource

TryOut = Callable[[list[Target]], dict[Target, str]]


@dataclass
class Move:
    moved: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)
    """What stays active in the client, each with the reason."""
    changes: dict[Location, Any] = field(default_factory=dict)
    """To the client's own file, which take the moved servers out."""


def move(plan: Import, client: Client, source: ConfigSource, editor: Editor, try_out: TryOut) -> Move:
    """Writes the gateway's config. `try_out` starts servers, and gives why each of those that failed did."""
    plan.write(editor)
    entries = Entries(source, Path.cwd())
    wanted = [item for item in plan.items if item.target and is_switched_on(item.found.entry)]
    targets = list(dict.fromkeys(item.target for item in wanted if item.target))
    were_off = [one for one in targets if not is_switched_on(entries.under(one.project)[one.name])]

    def switch(chosen: Iterable[Target], values: dict[str, Any]) -> None:
        changes = {(*entries.section(one.project), one.name, key): values[key] for one in chosen for key in values}
        if changes:
            editor.change_config(source, changes)

    switch(were_off, {"enabled": None, "disabled": None})
    failures = try_out(targets)
    # What stays in the client must not run here as well, unless another client has no copy of its own any more.
    relied_on = _taken_out(source)
    switch(
        (one for one in failures if one in plan.new or one in were_off or one.name not in relied_on), {"enabled": False}
    )
    outcome = Move()
    for item in plan.items:
        if item in wanted and item.target not in failures:
            _take_out(item, client, outcome)
        elif not is_gateway(item.found.entry) and item.found.location[-1] != SWITCHED_OFF:
            reason = failures.get(item.target, "it is switched off") if item.target else item.remark
            outcome.kept[item.found.name if item.found.name not in outcome.kept else item.label] = reason
    return outcome


@contextlib.contextmanager
def completing_move(source: ConfigSource, name: str) -> Iterator[Move]:
    """If a move left that server in its client, it is switched on for the block, and moved if the block succeeds."""
    outcome = Move()
    waiting = list(_left_behind(source, name))
    if not waiting:
        yield outcome
        return
    client, _, location = waiting[0]
    with Editor(source.home, f"connect-{client.name}") as editor:
        editor.change_config(source, {location: None})
        yield outcome
        for client, item, _ in waiting:
            outcome.changes = {}
            _take_out(item, client, outcome)
            editor.change(
                client.user_file() if project_of(item.origin.path, client) else item.origin.path, outcome.changes
            )


def _left_behind(source: ConfigSource, name: str) -> Iterator[tuple[Client, Item, Location]]:
    """The clients' entries for a server that a move has switched off here, each with the place of that switch."""
    entries = Entries(source, Path.cwd())
    target = Target(entries.project if name in entries.under(entries.project) else None, name)
    switch = *entries.section(target.project), name, "enabled"
    if is_switched_on(as_object(entries.under(target.project).get(name))):
        return
    for client, journal in connect_journals(source.home):
        if not any(tuple(keys) == switch for edit in journal.edits for keys, _ in edit.earlier_values):
            continue
        plan, edited = Import(source), (edit.path for edit in journal.edits)
        for path in {
            one.resolve(): one for one in (*edited, *client.files_in(target.project or Path.cwd()), client.user_file())
        }.values():
            with contextlib.suppress(ConfigError):
                plan.read(Origin(path, client))
        yield from (
            (client, item, switch) for item in plan.items if item.target == target and is_switched_on(item.found.entry)
        )


def _taken_out(source: ConfigSource) -> set[str]:
    """The names of the servers that earlier moves have removed from their clients."""
    edits = (edit for _, journal in connect_journals(source.home) for edit in journal.edits)
    return {keys[-1] for edit in edits for keys, value in edit.earlier_values if says_what_to_run(value)}


def _take_out(item: Item, client: Client, outcome: Move) -> None:
    """A project's own file is shared with its team, who still need its servers, so it is never changed."""
    name, project = item.found.name, project_of(item.origin.path, client)
    outcome.moved.append(name)
    if project is None:
        outcome.changes[item.found.location] = None
    elif client.name == "claude-code" and item.found.project:
        location = "projects", str(project), SWITCHED_OFF
        record = as_object(as_object(read_if_any(client.user_file()).get("projects")).get(str(project)))
        outcome.changes.setdefault(location, list(record.get(SWITCHED_OFF) or ())).append(name)
    else:
        shared = f"{item.origin.path} is the project's shared file, and is left as it is"
        outcome.kept[name] = f"it works behind the gateway now, but {shared}: switch it off in {client.title}"


async def try_each(
    manager: ServerManager, caller: Caller, targets: Iterable[Target], report: Callable[[Target, str | None], None]
) -> dict[Target, str]:
    """Install and start each server in its own project, and stop it again. Gives the failures."""

    async def try_one(target: Target, caller: Caller) -> None:
        async with manager.in_project(target.project, caller) as there:
            try:
                await manager.start(target.name, there)
            finally:
                await manager.stop(target.name, there)

    def reason(target: Target, error: CallError) -> str:
        unasked = f"{target.name} needs an install. Run this again on a terminal, or with --yes."
        return unasked if error.code == Code.CONSENT_REQUIRED else str(error)

    failures = await side_by_side(
        targets, caller, try_one, lambda one, error: report(one, reason(one, error) if error else None)
    )
    return {target: reason(target, error) for target, error in failures.items()}


async def missing_installs(manager: ServerManager, caller: Caller, targets: Iterable[Target]) -> dict[Target, str]:
    """The package of each enabled server that could run if that were installed."""
    missing = {}
    for target in targets:
        async with manager.in_project(target.project, caller) as there:
            spec = manager.spec(target.name, there)
            if spec.enabled and not spec.problem and not manager.is_installed(target.name, there):
                missing[target] = spec.secrets.hide(str(spec.package))
    return missing


def unmoved_project_file(client: Client, moved: Path) -> Path | None:
    """The client's file in this folder, if it has servers. They may never have been approved, so they stay."""
    if (path := next((path for path in client.files_in(Path.cwd()) if path != moved), None)) is None:
        return None
    with contextlib.suppress(ConfigError):
        found = Dialect(path, read_if_any(path), client, path.parent).entries()
        if not any(is_switched_on(as_object(one.entry)) and not is_gateway(one.entry) for one in found):
            return None
    return path
