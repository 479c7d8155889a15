"""`gateway servers`: the commands that install and inspect."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.invocation import invocation
from gateway.cli.output import FAILURE, confirm, counted, note, print_error, print_json, print_table, printable, report
from gateway.cli.running import with_gateway
from gateway.errors import CallError, UsageError

if TYPE_CHECKING:
    from gateway.context import Caller
    from gateway.core import Gateway
    from gateway.management.servers import ServerManager
    from gateway.management.status import ServerStatus
    from gateway.protocol.codec import Json

Names = Annotated[list[str] | None, typer.Argument(help="Servers, as the config names them.")]
Name = Annotated[str, typer.Argument(help="The server.")]
All = Annotated[bool, typer.Option("--all", help="Every enabled server.")]


def list_() -> None:
    """Show each server's state, and its processes in the daemon and in other gateways."""

    async def work(gateway: Gateway) -> list[ServerStatus]:
        return gateway.list_servers()

    servers = with_gateway(work)
    if invocation().as_json:
        print_json([asdict(server) for server in servers])
        return
    if not servers:
        note("No servers are configured. `gateway servers available` lists some, and `gateway import` brings yours.")
        return
    rows = [
        (one.name, one.state, one.scope, one.tools, one.version, " ".join(map(str, one.pids)), one.package)
        for one in servers
    ]
    print_table(("SERVER", "STATE", "SCOPE", "TOOLS", "VERSION", "PID", "PACKAGE"), rows)
    if own := [one for one in servers if one.project]:
        note(f"Only in the project {own[0].project}: {', '.join(one.name for one in own)}")
    if sandboxed := [one.name for one in servers if one.sandbox]:
        note(f"Sandboxed: {', '.join(sandboxed)}. `gateway doctor` says what each is allowed.")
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
    from gateway.cli.terminal import Terminal, say_yes

    async def install_one(manager: ServerManager, name: str, caller: Caller) -> str:
        # This command is the way out where nobody can be asked, so without a terminal it is itself the answer.
        caller.on_consent = caller.on_consent or say_yes
        has_package, was_installed = manager.spec(name, caller).package, manager.is_installed(name, caller)
        tools = await manager.install(name, caller)
        outcome = "was installed already" if was_installed else "is installed"
        version = _version(manager, name, caller)
        return f"{outcome if has_package else 'needs no install'}{version}, with {counted(len(tools), 'tool')}"

    async def finish_setup(manager: ServerManager, name: str, caller: Caller) -> None:
        def agrees(question: str) -> bool:
            Terminal.clear()
            if not (answer := confirm(question, unattended=False)):
                note(f"{name} needs a further download. To get it, run this again with --yes.")
            return answer

        await manager.finish_setup(name, caller, agrees)

    _for_each(names, every, install_one, finish_setup)


def update(names: Names = None, every: All = False) -> None:
    """Move installed servers to the newest versions that their entries allow, if those start."""

    async def update_one(manager: ServerManager, name: str, caller: Caller) -> str:
        if not manager.spec(name, caller).package or (every and manager.needs_consent(name, caller)):
            return "has no install to update"
        return (
            f"is {'updated' if await manager.update(name, caller) else 'up to date'}{_version(manager, name, caller)}"
        )

    _for_each(names, every, update_one)


def rollback(name: Name) -> None:
    """Return a server to the version that its last update replaced."""

    async def work(gateway: Gateway) -> str | None:
        await gateway.manager.roll_back(name, gateway.caller)
        return gateway.manager.version(name, gateway.caller)

    version = with_gateway(work)
    report({"name": name, "version": version}, f"{name} is rolled back{f' ({version})' if version else ''}.")


def uninstall(names: Names = None, every: All = False) -> None:
    """Remove installed packages and remembered choices. Config entries and the servers' data stay."""

    _check_selection(names, every)

    async def work(gateway: Gateway) -> list[Json]:
        manager, caller = gateway.manager, gateway.caller
        known = [manager.spec(name, caller).name for name in names or gateway.config.servers]
        return [{"name": name, "removed": await manager.uninstall(name, caller)} for name in known]

    outcomes = with_gateway(work)
    if invocation().as_json:
        print_json(outcomes)
    for outcome in () if invocation().as_json else outcomes:
        print(printable(f"{outcome['name']} {'is uninstalled' if outcome['removed'] else 'was not installed'}."))


def refresh(names: Names = None, every: All = False) -> None:
    """Start servers once, to list their tools again."""

    async def refresh_one(manager: ServerManager, name: str, caller: Caller) -> str:
        if every and manager.needs_consent(name, caller) and not invocation().yes:
            return "is not installed, and was left alone"
        return f"has {counted(len(await manager.start(name, caller)), 'tool')}"

    _for_each(names, every, refresh_one)


def restart(name: Name) -> None:
    """Restart a server in the daemon, for every client that uses it."""
    from gateway.daemon import control

    async def check(gateway: Gateway) -> None:
        gateway.manager.find(name, gateway.caller)

    if (count := control.restart(invocation().daemon, name)) is None:
        with_gateway(check)
        sentence = f"No daemon is running, so {name} was not restarted. A client without --shared runs its own."
    else:
        sentence = (
            f"Restarted {counted(count, 'instance')} of {name}." if count else f"{name} was not running. It starts."
        )
    report({"name": name, "restarted": count or 0}, sentence)


def logs(
    name: Name, lines: Annotated[int, typer.Option("--lines", "-n", min=1, help="How many of the last lines.")] = 100
) -> None:
    """Show a server's stderr, its installs, starts and stops."""

    async def work(gateway: Gateway) -> list[str]:
        return gateway.manager.log(name, gateway.caller, lines)

    tail = with_gateway(work)
    if invocation().as_json:
        print_json(tail)
    else:
        print("\n".join(tail)) if tail else note(f"{name} has not been installed or started yet.")


def _for_each(
    names: list[str] | None,
    every: bool,
    action: Callable[[ServerManager, str, Caller], Awaitable[str]],
    afterwards: Callable[[ServerManager, str, Caller], Awaitable[None]] | None = None,
) -> None:
    """Servers take `action` side by side. `afterwards` may need the terminal, so for that they take turns."""
    from gateway.cli.terminal import Terminal
    from gateway.management.batches import side_by_side

    _check_selection(names, every)

    def show(name: str, outcome: str | CallError) -> None:
        Terminal.clear()
        if isinstance(outcome, CallError):
            print_error(str(outcome))
        elif not invocation().as_json:
            print(printable(f"{name} {outcome}."), flush=True)

    async def work(gateway: Gateway) -> list[Json]:
        manager, caller = gateway.manager, gateway.caller

        async def act(name: str, caller: Caller) -> str:
            try:
                return await action(manager, name, caller)
            finally:
                await manager.stop(name, caller)

        known = [manager.find(name, caller).spec.name for name in dict.fromkeys(names or gateway.registry.servers)]
        failures = await side_by_side(known, caller, act, show)
        for name in known:
            try:
                if afterwards and name not in failures:
                    await afterwards(manager, name, caller)
            except CallError as error:
                failures[name] = error
                show(name, error)
        statuses = {status.name: asdict(status) for status in manager.statuses(caller)}
        return [_outcome(statuses[name], failures.get(name)) for name in known]

    outcomes = with_gateway(work)
    if invocation().as_json:
        print_json(outcomes)
    if failed := [f"{outcome['name']} ({outcome['error']})" for outcome in outcomes if "error" in outcome]:
        if len(outcomes) > 1:
            note(f"{len(failed)} of {len(outcomes)} failed: {', '.join(failed)}.")
        raise typer.Exit(FAILURE)


def _outcome(status: Json, error: CallError | None) -> Json:
    return {**status, "error": error.code, "message": str(error)} if error else status


def _check_selection(names: list[str] | None, every: bool) -> None:
    if bool(names) == every:
        raise UsageError("Give the names of servers, or --all. `gateway servers list` shows them.")


def _version(manager: ServerManager, name: str, caller: Caller) -> str:
    return f" ({version})" if (version := manager.version(name, caller)) else ""


COMMANDS = (list_, install, update, rollback, uninstall, refresh, restart, logs)
