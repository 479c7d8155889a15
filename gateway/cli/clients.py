"""`gateway import` and `gateway connect`"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gateway.cli.entries import undo_last
from gateway.cli.invocation import invocation
from gateway.cli.output import FAILURE, confirm, note, print_error, print_table, report
from gateway.cli.running import with_gateway
from gateway.errors import ConfigError, UnknownName, UsageError

if TYPE_CHECKING:
    from gateway.core import Gateway
    from gateway.management.importing import Import, Origin, Target
    from gateway.protocol.codec import Json
    from gateway.settings.clients import Client

CLIENT_NAMES = "claude-desktop, claude-code, cursor, vscode, windsurf, cline, gemini, codex, zed or opencode"
Undo = Annotated[bool, typer.Option("--undo", help="Reverse the last run of this command.")]
NoInstall = Annotated[bool, typer.Option("--no-install", help="Do not offer to install anything.")]
Global = Annotated[bool, typer.Option("--global", help="Offer a project's servers in every folder.")]


def import_(
    origin: Annotated[str | None, typer.Argument(metavar="FILE|CLIENT", help=f"{CLIENT_NAMES}. Default: all.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be added.")] = False,
    flatten: Global = False,
    no_install: NoInstall = False,
    undo: Undo = False,
) -> None:
    """Bring the servers of your clients into the gateway's config."""
    from gateway.management.editing import Editor
    from gateway.management.importing import origins

    if undo:
        undo_last("import")
        return
    source = invocation().source
    plan = _planned(origins(origin), flatten=flatten)
    is_written = plan.has_changes and not dry_run and confirm(f"Add {len(plan.new)} to your config?", unattended=True)
    failures: dict[Target, str] = {}
    if is_written:
        with Editor(source.home, "import") as editor:
            plan.write(editor)
        failures = _install_if_wanted([] if no_install else plan.new, "Install them now?")
    failed = {target.name: reason for target, reason in failures.items()}
    outcome = {"config": str(source.path), "written": is_written, "servers": _outcomes(plan), "failed": failed}
    report(outcome, f"Added {len(plan.new)} to {source.path}" if is_written else "Nothing was added.")
    if is_written and plan.secrets.added:
        note(f"Their secrets are in {source.env_file}, which only you can read.")


def connect(
    client: Annotated[str, typer.Argument(help=f"{CLIENT_NAMES}.")],
    print_only: Annotated[bool, typer.Option("--print", help="Print the lines to paste, and change nothing.")] = False,
    move: Annotated[bool, typer.Option("--move", help="Move the client's servers behind the gateway.")] = False,
    file: Annotated[Path | None, typer.Option(help="The client's config, if not the user's usual one.")] = None,
    flatten: Global = False,
    expose: Annotated[Literal["all", "search"] | None, typer.Option(help="Default: by the client's tool cap.")] = None,
    no_install: NoInstall = False,
    undo: Undo = False,
) -> None:
    """Add the gateway to a client's config."""
    from gateway.management import moving
    from gateway.management.connecting import gateway_entry, lines_to_paste, place_in, renewed
    from gateway.management.editing import Editor, read_if_any
    from gateway.management.importing import Origin, Target
    from gateway.settings.clients import CLIENTS, client_named, project_of

    if (known := client_named(client)) is None:
        raise UnknownName("client", client, CLIENTS, f"Choose {CLIENT_NAMES}.")
    if print_only + move + undo > 1:
        raise UsageError("Choose one of --print, --move and --undo.")
    if undo:
        undo_last(f"connect-{known.name}")
        return
    source, given = invocation().source, file.absolute() if file else known.user_file()
    # A move leaves a project's shared file as it is, so the gateway goes into the user's own.
    path = known.user_file() if move and project_of(given, known) else given
    is_committed = project_of(path, known) is not None
    if print_only:
        search_mode = (expose or _mode_for(known)) == "search"
        entry = gateway_entry(known, source, search_mode=search_mode, is_committed=is_committed)
        report({known.section: {"gateway": entry}}, lines_to_paste(known, entry))
        note(f"Merge this into {path}")
        return
    location, earlier = place_in(known, read_if_any(path))
    with Editor(source.home, f"connect-{known.name}") as editor:
        done = moving.Move()
        if move and given.exists():
            done = moving.move(_planned([Origin(given, known)], flatten=flatten), known, source, editor, _try_out)
        if not known.can_ask and not no_install:
            everything = [Target(spec.project, name) for name, spec in invocation().load().servers.items()]
            _install_if_wanted(everything, f"{known.title} cannot ask before an install. Install these now?")
        mode = expose or _mode_for(known)
        entry = gateway_entry(known, source, search_mode=mode == "search", is_committed=is_committed)
        entry = renewed(earlier, entry, keeps_mode=mode is None)
        editor.change(path, {location: entry, **done.changes})
    left = moving.unmoved_project_file(known, given) if move else None
    lines = [f"{known.title} now starts the gateway ({path}). Restart it to see the tools."]
    lines += ["That file is usually committed, so its entry needs `gateway` on the PATH."] if is_committed else []
    lines += [f"Moved behind the gateway: {', '.join(done.moved)}"] if done.moved else []
    lines += [f"{given} is unchanged, since your team shares it."] if given != path else []
    lines += [f"Left in {known.title}: {name} ({why.partition(chr(10))[0]})" for name, why in done.kept.items()]
    if left:
        command = source.command("connect", known.name, "--move", "--file", str(left))
        lines += [f"Not moved: the servers of {left}, which your team shares. To move them for yourself: {command}"]
    lines += [f"To reverse this: {source.command('connect', known.name, '--undo')}"] if editor.edits else []
    outcome = {"file": str(path), "entry": entry, "moved": done.moved, "kept": done.kept}
    report(outcome | ({"not_moved": str(left)} if left else {}), "\n".join(lines))


def _planned(origins: list[Origin], *, flatten: bool) -> Import:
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
    if plan.items and not invocation().as_json:
        rows = [
            (
                one["action"],
                one["name"],
                one["from"],
                one["project"] or "everywhere",
                "; ".join(filter(None, [one["remark"], one["runs"]])),
            )
            for one in _outcomes(plan)
        ]
        print_table(("", "SERVER", "FROM", "FOR", "WHAT"), rows)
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


def _try_out(targets: list[Target]) -> dict[Target, str]:
    from gateway.management.moving import try_each

    return with_gateway(lambda gateway: try_each(gateway.manager, gateway.caller, targets, _show_outcome))


def _show_outcome(target: Target, failure: str | None) -> None:
    from gateway.cli.terminal import Terminal

    Terminal.clear()
    print_error(failure) if failure else note(
        f"{target.name} works{f' in {target.project}' if target.project else ''}."
    )


def _mode_for(client: Client) -> str | None:
    """None where the client's tool cap calls for no particular one."""
    from gateway.tools.view import ClientView

    async def count(gateway: Gateway) -> int:
        await gateway.discover(patient=True)
        return len(ClientView(gateway.registry, gateway.caller).tools())

    if client.tool_cap is None or (listed := with_gateway(count)) <= client.tool_cap:
        return None
    note(f"{client.title} takes {client.tool_cap} tools and there are {listed}, so it gets search mode.")
    return "search"
