"""`gateway disconnect` and `gateway export`"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.clients import CLIENT_NAMES, ClientName, File, Global, Undo, known_client
from gateway.cli.entries import undo_last
from gateway.cli.invocation import invocation
from gateway.cli.output import confirm, note, print_plan, report

if TYPE_CHECKING:
    from gateway.management.exporting import Export
    from gateway.protocol.codec import Json

_OWN_PARTS = "Workflows and profiles work only behind the gateway."


def disconnect(
    client: ClientName,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be written.")] = False,
    file: File = None,
    flatten: Global = False,
    undo: Undo = False,
) -> None:
    """Write today's servers into a client's config, and take the gateway out of it."""
    from gateway.management.exporting import Disconnection

    known, source = known_client(client), invocation().source
    if undo:
        undo_last(f"disconnect-{known.name}")
        return
    path = file.absolute() if file else known.user_file()
    plan = Disconnection(source, known, path, flatten=flatten)
    notes = [_OWN_PARTS] if plan.has_more else []
    notes += [f"Its --profile no longer limits what {known.title} may call."] if plan.has_profile else []
    notes += [] if plan.entries else [f"{path} has no entry that starts the gateway."]
    if not invocation().as_json:
        print_plan(_outcomes(plan), notes)
    changed = plan.write() if not dry_run and confirm(f"Disconnect {known.title}?", unattended=True) else []
    lines = [
        f"{known.title} now runs its servers itself ({', '.join(map(str, changed))}). Restart it.",
        f"The gateway's config is unchanged. To reverse this: {source.command('disconnect', known.name, '--undo')}",
    ]
    outcome = {"file": str(path), "changed": changed, "servers": _outcomes(plan), "notes": notes}
    report(outcome, "\n".join(lines) if changed else "Nothing was changed.")


def export(
    client: Annotated[str, typer.Argument(help=f"In whose dialect: {CLIENT_NAMES}.")] = "claude-code",
    secrets: Annotated[bool, typer.Option("--secrets", help="Print the values of secrets, not their names.")] = False,
    flatten: Global = False,
) -> None:
    """Print the servers as a client would run them without the gateway."""
    from gateway.management.exporting import Export
    from gateway.management.gateway_entry import as_text

    known = known_client(client)
    plan = Export(invocation().source, known, known.user_file(), has_secrets=secrets, flatten=flatten)
    report(plan.document, as_text(known, plan.document))
    for row in plan.rows:
        for text in [f"left out: {row.remark}"] if row.action == "skip" else row.notes:
            note(f"{row.name}: {text}")
    if plan.has_more:
        note(_OWN_PARTS)


def _outcomes(plan: Export) -> list[Json]:
    return [dict(vars(row)) for row in plan.rows]
