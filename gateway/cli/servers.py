"""`gateway servers`: the commands that install and inspect."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.invocation import invocation, with_gateway
from gateway.cli.output import FAILURE, confirm, note, print_error, print_json, print_table, printable
from gateway.errors import CallError, UnknownName, UsageError

if TYPE_CHECKING:
    from gateway.children.child import Child
    from gateway.core import Gateway
    from gateway.protocol.codec import Json
    from gateway.tools.status import ServerStatus

Names = Annotated[list[str] | None, typer.Argument(help="Servers, as the config names them.")]
All = Annotated[bool, typer.Option("--all", help="Every enabled server.")]


def list_() -> None:
    """Show each server's state, and what other gateway processes are running."""

    async def work(gateway: Gateway) -> list[ServerStatus]:
        return gateway.list_servers()

    servers = with_gateway(work)
    if invocation().as_json:
        print_json([asdict(server) for server in servers])
        return
    if not servers:
        note("No servers are configured. `gateway servers available` lists some, and `gateway import` brings yours.")
        return
    rows = [(one.name, one.state, one.tools, one.version, " ".join(map(str, one.pids)), one.package) for one in servers]
    print_table(("SERVER", "STATE", "TOOLS", "VERSION", "PID", "PACKAGE"), rows)
    for server in servers:
        errors = [_in_brief(server.last_error)] if server.last_error and server.state != "needs_setup" else []
        for problem in (*errors, *server.warnings):
            note(f"\n{server.name}: {problem}")


def _in_brief(error: str) -> str:
    """What happened, the server's very last words, and what to do. Its log has the rest."""
    lines = error.splitlines()
    return "\n".join(lines if len(lines) <= 3 else [lines[0], *lines[-2:]])


def install(names: Names = None, every: All = False) -> None:
    """Install servers now, and learn their tools."""
    for_each(names, every, install_one)


async def install_one(gateway: Gateway, child: Child) -> str:
    from gateway.cli.terminal import Terminal, say_yes
    from gateway.setup.extras import missing_setup, run_setup

    # This command is the way out where nobody can be asked, so without a terminal it is itself the answer.
    gateway.caller.on_consent = gateway.caller.on_consent or say_yes
    was_ready = gateway.supervisor.installer.is_ready(child.spec)
    if child.spec.problem and child.spec.package:  # Its variables can be set later.
        await gateway.supervisor.installer.ensure(child.spec, gateway.caller)
    await gateway.supervisor.meet(child, gateway.caller)
    if setup := await missing_setup(gateway, child):
        Terminal.clear()
        if confirm(setup.question, unattended=False):
            await run_setup(gateway, child, setup)
        else:
            note(f"{child.spec.name} needs a further download. To get it, run this again with --yes.")
    outcome = "needs no install" if not child.spec.package else "was installed already" if was_ready else "is installed"
    return f"{outcome}{_version(gateway, child)}, with {_tool_count(gateway, child)}"


def update(names: Names = None, every: All = False) -> None:
    """Move installed servers to the newest versions that their entries allow."""

    async def update_one(gateway: Gateway, child: Child) -> str:
        installer = gateway.supervisor.installer
        if not child.spec.package or (every and installer.needs_consent(child.spec)):
            return "has no install to update"
        before = installer.find(child.spec.package)
        await installer.update(child.spec, gateway.caller)
        await gateway.supervisor.meet(child, gateway.caller)
        after = installer.find(child.spec.package)
        is_same = before and after and before.version == after.version
        return f"is {'up to date' if is_same else 'updated'}{_version(gateway, child)}"

    for_each(names, every, update_one)


def uninstall(names: Names = None, every: All = False) -> None:
    """Remove installed packages and remembered choices. Config entries and the servers' data stay."""

    _check_selection(names, every)

    async def work(gateway: Gateway) -> list[Json]:
        specs = gateway.config.servers
        if unknown := next((name for name in names or () if name not in specs), None):
            raise UnknownName("server", unknown, specs, "`gateway servers list` shows them.")
        uninstall_one = gateway.supervisor.installer.uninstall
        return [{"name": name, "removed": await uninstall_one(specs[name])} for name in names or specs]

    outcomes = with_gateway(work)
    if invocation().as_json:
        print_json(outcomes)
    for outcome in () if invocation().as_json else outcomes:
        print(printable(f"{outcome['name']} {'is uninstalled' if outcome['removed'] else 'was not installed'}."))


def refresh(names: Names = None, every: All = False) -> None:
    """Start servers once, to list their tools again."""

    async def refresh_one(gateway: Gateway, child: Child) -> str:
        if every and gateway.supervisor.installer.needs_consent(child.spec) and not invocation().yes:
            return "is not installed, and was left alone"
        await gateway.supervisor.meet(child, gateway.caller)
        return f"has {_tool_count(gateway, child)}"

    for_each(names, every, refresh_one)


def logs(
    name: Annotated[str, typer.Argument(help="The server.")],
    lines: Annotated[int, typer.Option("--lines", "-n", min=1, help="How many of the last lines.")] = 100,
) -> None:
    """Show a server's stderr, its installs, starts and stops."""
    from gateway.processes.log import ServerLog

    config = invocation().load()
    if name not in config.servers:
        raise UnknownName("server", name, config.servers, "`gateway servers list` shows them.")
    tail = ServerLog(config.source.home.logs, name, config.servers[name].secrets).read(lines)
    if invocation().as_json:
        print_json(tail)
    else:
        print("\n".join(tail)) if tail else note(f"{name} has not been installed or started yet.")


def for_each(names: list[str] | None, every: bool, action: Callable[[Gateway, Child], Awaitable[str]]) -> None:
    """One server's failure does not stop the others."""
    from gateway.cli.terminal import Terminal

    _check_selection(names, every)

    async def work(gateway: Gateway) -> list[Json]:
        children = [gateway.registry.child(name, gateway.caller) for name in names or gateway.supervisor.children]
        failures: dict[str, CallError] = {}
        for child in children:
            try:
                sentence = f"{child.spec.name} {await action(gateway, child)}."
            except CallError as error:
                sentence, failures[child.spec.name] = "", error
            Terminal.clear()
            if not sentence:
                print_error(str(failures[child.spec.name]))
            elif not invocation().as_json:
                print(printable(sentence), flush=True)
            await child.stop()
        statuses = {status.name: asdict(status) for status in gateway.list_servers()}
        return [_outcome(statuses[child.spec.name], failures.get(child.spec.name)) for child in children]

    outcomes = with_gateway(work)
    if invocation().as_json:
        print_json(outcomes)
    if any("error" in outcome for outcome in outcomes):
        raise typer.Exit(FAILURE)


def _outcome(status: Json, error: CallError | None) -> Json:
    return {**status, "error": error.code, "message": str(error)} if error else status


def _check_selection(names: list[str] | None, every: bool) -> None:
    if bool(names) == every:
        raise UsageError("Give the names of servers, or --all. `gateway servers list` shows them.")


def _version(gateway: Gateway, child: Child) -> str:
    found = gateway.supervisor.installer.find(child.spec.package)
    return f" ({found.version})" if found and found.version else ""


def _tool_count(gateway: Gateway, child: Child) -> str:
    count = sum(tool.child is child for tool in gateway.list_tools())
    return f"{count} tool{'' if count == 1 else 's'}"


COMMANDS = (list_, install, update, uninstall, refresh, logs)
