"""`gateway import` and `gateway connect`"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gateway.cli.config_edits import edits_config
from gateway.cli.entries import undo_last
from gateway.cli.invocation import invocation
from gateway.cli.output import FAILURE, confirm, is_interactive, note, print_error, print_plan, report
from gateway.cli.running import with_gateway
from gateway.errors import ConfigError, UnknownName, UsageError

if TYPE_CHECKING:
    from gateway.core import Gateway
    from gateway.management.connecting import Connected, Connection
    from gateway.management.importing import Import, Target
    from gateway.management.origins import Origin
    from gateway.protocol.codec import Json
    from gateway.settings.clients import Client

CLIENT_NAMES = "claude-desktop, claude-code, cursor, vscode, windsurf, cline, gemini, codex, zed or opencode"
ClientName = Annotated[str, typer.Argument(help=f"{CLIENT_NAMES}.")]
File = Annotated[Path | None, typer.Option(help="The client's config, if not the user's usual one.")]
Undo = Annotated[bool, typer.Option("--undo", help="Reverse the last run of this command.")]
NoInstall = Annotated[bool, typer.Option("--no-install", help="Do not offer to install anything.")]
Global = Annotated[bool, typer.Option("--global", help="Offer a project's servers in every folder.")]


@edits_config
def import_(
    origin: Annotated[str | None, typer.Argument(metavar="FILE|CLIENT", help=f"{CLIENT_NAMES}. Default: all.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be added.")] = False,
    flatten: Global = False,
    no_install: NoInstall = False,
    undo: Undo = False,
) -> None:
    """Bring the servers of your clients into the gateway's config."""
    from gateway.management.editing import Editor
    from gateway.management.origins import origins

    if undo:
        undo_last("import")
        return
    source = invocation().source
    plan = _planned(origins(origin), flatten=flatten, needs_servers=True)
    notes = plan.notes()
    is_written = plan.has_changes and not dry_run and confirm(f"Add {len(plan.new)} to your config?", unattended=True)
    failures: dict[Target, str] = {}
    if is_written:
        with Editor(source.home, "import") as editor:
            plan.write(editor)
        failures = _install_if_wanted([] if no_install else plan.new, "Install them now?")
    failed = {target.name: reason for target, reason in failures.items()}
    outcome = {
        "config": str(source.path),
        "written": is_written,
        "servers": _outcomes(plan),
        "notes": notes,
        "failed": failed,
    }
    report(outcome, f"Added {len(plan.new)} to {source.path}" if is_written else "Nothing was added.")
    if is_written and plan.secrets.whereabouts:
        note(f"Their secrets are in {plan.secrets.whereabouts}.")


@edits_config
def connect(
    client: ClientName,
    print_only: Annotated[bool, typer.Option("--print", help="Print the lines to paste, and change nothing.")] = False,
    move: Annotated[bool, typer.Option("--move", help="Move the client's servers behind the gateway.")] = False,
    file: File = None,
    flatten: Global = False,
    expose: Annotated[
        Literal["all", "search"] | None, typer.Option(help="Default: by how much there is to list.")
    ] = None,
    no_install: NoInstall = False,
    undo: Undo = False,
) -> None:
    """Add the gateway to a client's config."""
    from gateway.management.connecting import Connection, Steps, file_to_edit
    from gateway.management.gateway_entry import as_text
    from gateway.management.origins import Origin

    known = known_client(client)
    if print_only + move + undo > 1:
        raise UsageError("Choose one of --print, --move and --undo.")
    if undo:
        undo_last(f"connect-{known.name}")
        return
    given = file.absolute() if file else known.user_file()
    steps = Steps(_try_out, lambda: None if no_install else _offer_installs(known), _listed_tools, note, _agrees)
    connection = Connection(known, invocation().source, file_to_edit(known, given, is_move=move), expose, steps)
    if print_only:
        document = connection.to_paste()
        report(document, as_text(known, document))
        note(f"Merge this into {connection.path}")
        return
    plan = _planned([Origin(given, known)], flatten=flatten, needs_servers=bool(file)) if move else None
    shown = {"servers": _outcomes(plan), "notes": plan.notes()} if plan else {}
    if plan and any(item.notes for item in plan.items) and not confirm("Move them?", unattended=True):
        raise UsageError("Nothing was changed.")
    _report_connection(connection, connection.make(plan), given if move else None, shown)
    if plan and plan.secrets.whereabouts:
        note(f"Their secrets are in {plan.secrets.whereabouts}.")


def known_client(name: str) -> Client:
    from gateway.settings.clients import CLIENTS, client_named

    if (client := client_named(name)) is None:
        raise UnknownName("client", name, CLIENTS, f"Choose {CLIENT_NAMES}.")
    return client


def _report_connection(connection: Connection, done: Connected, moved_from: Path | None, plan: Json) -> None:
    from gateway.management.moving import unmoved_project_file

    client, path, move, command = connection.client, connection.path, done.move, connection.source.command
    left = unmoved_project_file(client, moved_from) if moved_from else None
    lines = [f"{client.title} now starts the gateway ({path}). Restart it to see the tools."]
    if connection.is_committed:
        lines += ["That file is usually committed, so its entry needs `gateway` on the PATH."]
    lines += [f"Moved behind the gateway: {', '.join(move.moved)}"] if move.moved else []
    lines += [f"{moved_from} is unchanged, since your team shares it."] if moved_from not in (None, path) else []
    lines += [f"Left in {client.title}: {name} ({why.partition(chr(10))[0]})" for name, why in move.kept.items()]
    if left:
        again = command("connect", client.name, "--move", "--file", str(left))
        lines += [f"Not moved: the servers of {left}, which your team shares. To move them for yourself: {again}"]
    lines += [f"To reverse this: {command('connect', client.name, '--undo')}"] if done.has_changed else []
    outcome = {"file": str(path), "entry": done.entry, "moved": move.moved, "kept": move.kept, **plan}
    report(outcome | ({"not_moved": str(left)} if left else {}), "\n".join(lines))


def _planned(origins: list[Origin], *, flatten: bool, needs_servers: bool) -> Import:
    from gateway.management.importing import Import

    plan = Import(invocation().source, flatten=flatten)
    unreadable = 0
    for origin in origins:
        try:
            plan.read(origin)
        except ConfigError as error:
            if len(origins) == 1:
                raise
            unreadable += 1
            print_error(str(error))
    if unreadable == len(origins):
        raise typer.Exit(FAILURE)
    if needs_servers:
        plan.require_servers()
    if plan.items and not invocation().as_json:
        print_plan(_outcomes(plan), plan.notes())
    return plan


def _outcomes(plan: Import) -> list[Json]:
    from gateway.management.entries import is_switched_on, launch_text

    return [
        {
            "action": "add" if item.entry else "keep" if item.target else "skip",
            "name": item.target.name if item.target and item.entry else item.found.name,
            "from": item.origin.client.title if item.origin.client else item.origin.path.name,
            "file": str(item.origin.path),
            "project": str(project) if (project := (item.target or item.found).project) else None,
            "remark": "switched off" if item.entry and not is_switched_on(item.entry) else item.remark,
            "runs": launch_text(item.entry) if item.entry else "",
            "notes": list(item.notes),
        }
        for item in plan.items
    ]


def _install_if_wanted(targets: Iterable[Target], question: str) -> dict[Target, str]:
    """Gives the failures."""
    from gateway.cli.terminal import say_yes
    from gateway.management.moving import missing_installs, try_each

    async def work(gateway: Gateway) -> dict[Target, str]:
        missing = await missing_installs(gateway.manager, gateway.caller, targets)
        listed = "".join(f"\n  {target.name}: {package}" for target, package in missing.items())
        if missing and not confirm(f"Not installed:{listed}\n{question}", unattended=False):
            where = " (for a project's servers, in its folder)" if any(target.project for target in missing) else ""
            note(f"To install them later{where}: {gateway.config.source.command('servers', 'install', '--all')}")
            return {}
        gateway.caller.on_consent = say_yes
        return await try_each(gateway.manager, gateway.caller, missing, _show_outcome)

    return with_gateway(work)


def _agrees(question: str) -> bool:
    """For an offer that a script must not accept by `--yes`, since its calls would then wait for a person."""
    return is_interactive() and not invocation().yes and confirm(question, unattended=True)


def _offer_installs(client: Client) -> None:
    from gateway.management.importing import Target

    everything = [Target(spec.project, name) for name, spec in invocation().load().servers.items()]
    _install_if_wanted(everything, f"{client.title} cannot ask before an install. Install these now?")


def _try_out(targets: list[Target]) -> dict[Target, str]:
    from gateway.management.moving import try_each

    return with_gateway(lambda gateway: try_each(gateway.manager, gateway.caller, targets, _show_outcome))


def _show_outcome(target: Target, failure: str | None) -> None:
    from gateway.cli.terminal import Terminal

    Terminal.clear()
    print_error(failure) if failure else note(
        f"{target.name} works{f' in {target.project}' if target.project else ''}."
    )


def _listed_tools() -> list[Json]:
    from gateway.tools.view import ClientView

    async def work(gateway: Gateway) -> list[Json]:
        await gateway.discover(patient=True)
        return ClientView(gateway.registry, gateway.caller).tools()

    return with_gateway(work)
