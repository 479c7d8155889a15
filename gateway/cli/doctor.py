"""`gateway doctor`"""

from __future__ import annotations

import logging
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.invocation import invocation
from gateway.cli.output import FAILURE, console, print_json, print_table, printable
from gateway.cli.running import with_gateway
from gateway.errors import ConfigError

if TYPE_CHECKING:
    from gateway.core import Gateway
    from gateway.management.costs import Cost
    from gateway.management.doctor import Finding

_STYLES = {"ok": "green", "note": "cyan", "warning": "yellow", "problem": "bold red"}


def doctor(offline: Annotated[bool, typer.Option("--offline", help="Do not look for newer versions.")] = False) -> None:
    """Check the config, the machine and each server, and say how to mend what is wrong."""
    from gateway.management.doctor import Doctor, Finding

    async def work(gateway: Gateway) -> tuple[list[Finding], list[Cost]]:
        examination = Doctor(gateway.manager, gateway.finder, gateway.caller, offline=offline)
        return await examination.findings(), examination.costs()

    if not invocation().verbose:
        logging.getLogger("gateway").setLevel(logging.ERROR)  # The findings say it all.
    try:
        findings, costs = with_gateway(work)
    except ConfigError as error:
        findings, costs = [Finding("problem", "config", str(error), "Mend that, and run this again.")], []
    is_well = all(finding.level != "problem" for finding in findings)
    if invocation().as_json:
        print_json({"ok": is_well, "findings": list(map(asdict, findings)), "context": list(map(asdict, costs))})
    else:
        _print(findings, costs)
    raise typer.Exit(0 if is_well else FAILURE)


def _print(findings: list[Finding], costs: list[Cost]) -> None:
    from rich.text import Text

    width = max(len(finding.subject) for finding in findings) + 2
    margin = "\n" + " " * (9 + width)
    for finding in findings:
        message = printable(finding.message).replace("\n", margin)
        fix = printable(f"{margin}fix: {finding.fix}") if finding.fix else ""
        parts = (f"{finding.level:9}", _STYLES[finding.level]), (printable(f"{finding.subject:{width}}"), "bold")
        console().print(Text.assemble(*parts, message, (fix, "dim")), soft_wrap=True)
    if listed := [cost for cost in costs if cost.is_listed]:
        print()
        rows = [(cost.name, cost.tools, f"{cost.characters:,}", f"about {cost.tokens:,}") for cost in listed]
        print_table(("IN CONTEXT", "TOOLS", "CHARACTERS", "TOKENS"), rows)
    if unlisted := sorted(cost.name for cost in costs if not cost.is_listed):
        print(printable(f"\nNot listed, but found by search: {', '.join(unlisted)}"))
