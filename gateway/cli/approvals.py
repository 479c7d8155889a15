"""`gateway approvals`"""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.invocation import invocation
from gateway.cli.output import ago, note, print_json, printable, report
from gateway.cli.running import T, with_gateway

if TYPE_CHECKING:
    from gateway.core import Gateway
    from gateway.stores.approvals import Approval, Approvals

Id = Annotated[str, typer.Argument(metavar="ID", help="As the refusal or `approvals list` gave it.")]


def list_() -> None:
    """Show the calls that wait for your yes, with all their arguments."""
    pending = _with_approvals(lambda approvals: approvals.pending())
    if invocation().as_json:
        print_json([approval.shown() for approval in pending])
    elif pending:
        print(printable("\n\n".join(f"{approval.id}  {_described(approval)}" for approval in pending)))
        note(f"\nTo answer one: {invocation().source.command('approvals', 'allow', 'ID')}, or deny.")
    else:
        print("No call is waiting for approval.")


def allow(approval_id: Id) -> None:
    """Let a waiting call go through, once, with the arguments that it had."""
    approval = _with_approvals(lambda approvals: approvals.allow(approval_id))
    report(approval.shown() | {"allowed": True}, f"Allowed once: {_described(approval)}")


def deny(approval_id: Id) -> None:
    """Refuse a waiting call."""
    approval = _with_approvals(lambda approvals: approvals.deny(approval_id))
    report(approval.shown() | {"allowed": False}, f"Denied: {approval.tool}")


def _with_approvals(act: Callable[[Approvals], T]) -> T:
    async def work(gateway: Gateway) -> T:
        return act(gateway.approvals)

    return with_gateway(work)


def _described(approval: Approval) -> str:
    from gateway.context import OWNER
    from gateway.text import visible_json

    who = " ".join(approval.client.split()) + ("" if approval.caller == OWNER else f" ({approval.caller})")
    where = f" in {approval.project}" if approval.project else ""
    arguments = textwrap.indent(visible_json(approval.arguments), "  ")
    return f"{approval.tool}, for {who}{where}, {ago(approval.time)} ago\n{arguments}"


COMMANDS = (list_, allow, deny)
