"""`gateway import` and `gateway connect`"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gateway.cli.entries import launch_text, undo_last
from gateway.cli.invocation import invocation, with_gateway
from gateway.cli.output import FAILURE, confirm, note, print_error, print_table, report
from gateway.errors import CallError, Code, ConfigError, UnknownName, UsageError

if TYPE_CHECKING:
    from gateway.core import Gateway
    from gateway.protocol.codec import Json
    from gateway.settings.clients import Client
    from gateway.setup.editing import Editor
    from gateway.setup.importing import Import, Origin

CLIENT_NAMES = "claude-desktop, claude-code, cursor, vscode, windsurf, cline, gemini, codex or zed"
Undo = Annotated[bool, typer.Option("--undo", help="Reverse the last run of this command.")]
NoInstall = Annotated[bool, typer.Option("--no-install", help="Do not offer to install anything.")]


def import_(
    origin: Annotated[str | None, typer.Argument(metavar="FILE|CLIENT", help=f"{CLIENT_NAMES}. Default: all.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be added.")] = False,
    no_install: NoInstall = False,
    undo: Undo = False,
) -> None:
    """Bring the servers of your clients into the gateway's config."""
    from gateway.setup.editing import Editor
    from gateway.setup.importing import origins

    if undo:
        undo_last("import")
        return
    source = invocation().source
    plan = _planned(origins(origin))
    is_written = plan.has_changes and not dry_run and confirm(f"Add {len(plan.new)} to your config?", unattended=True)
    failures: dict[str, str] = {}
    if is_written:
        with Editor(source.home, "import") as editor:
            plan.write(editor)
        failures = _install_if_wanted([] if no_install else plan.new, "Install them now?")
    outcome = {"config": str(source.path), "written": is_written, "servers": _outcomes(plan), "failed": failures}
    report(outcome, f"Added {len(plan.new)} to {source.path}" if is_written else "Nothing was added.")
    if is_written and plan.secrets.added:
        note(f"Their secrets are in {source.env_file}, which only you can read.")


def connect(
    client: Annotated[str, typer.Argument(help=f"{CLIENT_NAMES}.")],
    print_only: Annotated[bool, typer.Option("--print", help="Print the lines to paste, and change nothing.")] = False,
    move: Annotated[bool, typer.Option("--move", help="Move the client's servers behind the gateway.")] = False,
    file: Annotated[Path | None, typer.Option(help="The client's config, if not the user's usual one.")] = None,
    expose: Annotated[Literal["all", "search"] | None, typer.Option(help="Default: by the client's tool cap.")] = None,
    no_install: NoInstall = False,
    undo: Undo = False,
) -> None:
    """Add the gateway to a client's config."""
    from gateway.settings.clients import CLIENTS, client_named
    from gateway.setup.connecting import gateway_entry, lines_to_paste, place_in, renewed
    from gateway.setup.editing import Editor, read_if_any

    if (known := client_named(client)) is None:
        raise UnknownName("client", client, CLIENTS, f"Choose {CLIENT_NAMES}.")
    if print_only + move + undo > 1:
        raise UsageError("Choose one of --print, --move and --undo.")
    if undo:
        undo_last(f"connect-{known.name}")
        return
    source, path = invocation().source, file.absolute() if file else known.user_file()
    if print_only:
        entry = gateway_entry(known, source, search_mode=(expose or _mode_for(known)) == "search")
        report({known.section: {"gateway": entry}}, lines_to_paste(known, entry))
        note(f"Merge this into {path}")
        return
    location, earlier = place_in(known, read_if_any(path))
    with Editor(source.home, f"connect-{known.name}") as editor:
        moved, kept = _move(known, path, editor) if move and path.exists() else ({}, {})
        if not known.can_ask and not no_install:
            _install_if_wanted(
                invocation().load().servers, f"{known.title} cannot ask before an install. Install these now?"
            )
        mode = expose or _mode_for(known)
        entry = renewed(earlier, gateway_entry(known, source, search_mode=mode == "search"), keeps_mode=mode is None)
        editor.change(path, {location: entry, **dict.fromkeys(moved)})
    lines = [f"{known.title} now starts the gateway ({path}). Restart it to see the tools."]
    lines += [f"Moved behind the gateway: {', '.join(moved.values())}"] if moved else []
    lines += [f"Left in {known.title}: {name} ({why.partition(chr(10))[0]})" for name, why in kept.items()]
    lines += [f"To reverse this: {source.command('connect', known.name, '--undo')}"] if editor.edits else []
    report({"file": str(path), "entry": entry, "moved": list(moved.values()), "kept": kept}, "\n".join(lines))


def _planned(origins: list[Origin]) -> Import:
    from gateway.setup.importing import Import

    plan = Import(invocation().source)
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
            (one["action"], one["name"], one["from"], "; ".join(filter(None, [one["remark"], one["runs"]])))
            for one in _outcomes(plan)
        ]
        print_table(("", "SERVER", "FROM", "WHAT"), rows)
    return plan


def _outcomes(plan: Import) -> list[Json]:
    from gateway.setup.importing import is_switched_on

    return [
        {
            "action": "add" if item.entry else "keep" if item.name else "skip",
            "name": item.name if item.entry else item.found.name,
            "from": item.origin.client.title if item.origin.client else item.origin.path.name,
            "remark": "switched off" if item.entry and not is_switched_on(item.entry) else item.remark,
            "runs": launch_text(item.entry) if item.entry else "",
        }
        for item in plan.items
    ]


def _install_if_wanted(names: Iterable[str], question: str) -> dict[str, str]:
    """Gives the failures."""
    from gateway.cli.terminal import say_yes

    async def work(gateway: Gateway) -> dict[str, str]:
        children, installer = gateway.supervisor.children, gateway.supervisor.installer
        specs = [children[name].spec for name in names if name in children and not children[name].spec.problem]
        missing = [spec for spec in specs if not installer.is_ready(spec)]
        listed = "".join(f"\n  {spec.name}: {spec.secrets.hide(str(spec.package))}" for spec in missing)
        if missing and not confirm(f"Not installed:{listed}\n{question}", unattended=False):
            note(f"To install them later: {gateway.config.source.command('servers', 'install', '--all')}")
            return {}
        gateway.caller.on_consent = say_yes
        return await _try_each(gateway, [spec.name for spec in missing])

    return with_gateway(work)


async def _try_each(gateway: Gateway, names: Iterable[str]) -> dict[str, str]:
    """Install and start each. Gives the failures."""
    from gateway.cli.terminal import Terminal

    failures = {}
    for name in names:
        child = gateway.supervisor.children[name]
        try:
            await gateway.supervisor.meet(child, gateway.caller)
        except CallError as error:
            is_unasked = error.code == Code.CONSENT_REQUIRED
            failures[name] = (
                f"{name} needs an install. Run this again on a terminal, or with --yes." if is_unasked else str(error)
            )
        Terminal.clear()
        print_error(failures[name]) if name in failures else note(f"{name} works.")
        await child.stop()
    return failures


def _move(client: Client, path: Path, editor: Editor) -> tuple[dict[tuple[str, ...], str], dict[str, str]]:
    """The originals that work behind the gateway, by where they stand, and why each of the others stays."""
    from gateway.settings.dialects import is_gateway
    from gateway.setup.importing import Origin, is_switched_on, own_section

    source = invocation().source
    plan = _planned([Origin(path, client)])
    plan.write(editor)
    section, entries = own_section(source)
    wanted = [item for item in plan.items if item.name and is_switched_on(item.found.entry)]
    names = list(dict.fromkeys(item.name or "" for item in wanted))
    were_off = [name for name in names if not is_switched_on(entries[name])]
    _switch(editor, section, were_off, on=True)
    failures = with_gateway(lambda gateway: _try_each(gateway, names))
    # What stays in the client must not run here as well.
    _switch(editor, section, [name for name in failures if name in plan.new or name in were_off], on=False)
    moved = {item.found.location: item.found.name for item in wanted if item.name not in failures}
    left = (item for item in plan.items if item.found.location not in moved and not is_gateway(item.found.entry))
    return moved, {
        item.found.name: failures.get(item.name, "it is switched off") if item.name else item.remark for item in left
    }


def _switch(editor: Editor, section: str, names: list[str], *, on: bool) -> None:
    values = {"enabled": None, "disabled": None} if on else {"enabled": False}
    if names:
        editor.change_config(
            invocation().source, {(section, name, key): values[key] for name in names for key in values}
        )


def _mode_for(client: Client) -> str | None:
    """None where the client's tool cap calls for no particular one."""
    from gateway.endpoint.methods import Endpoint
    from gateway.endpoint.options import Overrides

    async def count(gateway: Gateway) -> int:
        await gateway.discover(patient=True)
        return len(Endpoint(gateway, Overrides()).front.tools(gateway.caller))

    if client.tool_cap is None or (listed := with_gateway(count)) <= client.tool_cap:
        return None
    note(f"{client.title} takes {client.tool_cap} tools and there are {listed}, so it gets search mode.")
    return "search"
