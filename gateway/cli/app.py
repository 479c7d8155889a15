"""The tree of commands, the options that all of them take, and how a failure ends the process."""

from __future__ import annotations

import atexit
import gc
import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from gateway import __version__
from gateway.cli import (
    activity,
    approvals,
    cache,
    clients,
    daemon,
    doctor,
    entries,
    jobs,
    leaving,
    panel,
    secrets,
    serve,
    servers,
    team,
    tools,
    workflows,
)
from gateway.cli.invocation import Invocation, add_commands, group, invocation
from gateway.cli.output import LOG_FORMAT, fail
from gateway.errors import GatewayError, UsageError

app = typer.Typer(
    name="gateway",
    help="One MCP server in front of all the others.",
    epilog="These options may also follow any command.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
add_commands(
    app,
    serve.serve,
    entries.init,
    clients.import_,
    clients.connect,
    leaving.disconnect,
    leaving.export,
    doctor.doctor,
    activity.activity,
    serve.token,
    panel.panel,
    panel.extension,
)
app.add_typer(
    group("servers", "List, install and manage servers.", *servers.COMMANDS, *entries.COMMANDS, *team.SERVER_COMMANDS)
)
app.add_typer(group("daemon", "See and stop the gateway that `serve --shared` clients use.", *daemon.COMMANDS))
app.add_typer(group("tools", "List, search and call tools.", *tools.COMMANDS))
app.add_typer(group("workflows", "List and run workflows.", *workflows.COMMANDS))
app.add_typer(group("approvals", "Answer the calls that wait for your yes.", *approvals.COMMANDS))
app.add_typer(group("jobs", "See and stop work that goes on in the background.", *jobs.COMMANDS))
app.add_typer(group("secrets", "Keep keys in the system's keychain.", *secrets.COMMANDS))
app.add_typer(group("tokens", "Give others access over HTTP.", *team.TOKEN_COMMANDS))
app.add_typer(group("cache", "Manage cached results.", cache.clear))

_FLAGS = ("--json", "--yes", "--verbose")
_VALUED = ("--config", "--home")


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"gateway {__version__}")
        raise typer.Exit


@app.callback()
def _take_options(
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="The config. Default: GATEWAY_CONFIG.")] = None,
    home: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where state is kept. Default: GATEWAY_HOME.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON alone on stdout.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Answer yes to every question.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show debug messages and tracebacks.")] = False,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    Invocation.current = Invocation(config, home, as_json, yes, verbose)
    level = "DEBUG" if verbose else os.environ.get("LOG_LEVEL", "").upper()
    logging.basicConfig(format=LOG_FORMAT)
    logging.getLogger("gateway").setLevel(logging.getLevelNamesMapping().get(level, logging.WARNING))


def main() -> None:
    gc.disable()  # Until `done_importing`, or the end of a quick command.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    as_json = "--json" in sys.argv
    Invocation.current = Invocation(as_json=as_json)  # Until the options are parsed, which may fail.
    try:
        sys.exit(
            app(
                entries.with_project_value(_global_options_first(sys.argv[1:])),
                prog_name="gateway",
                standalone_mode=not as_json,
            )
        )
    except typer.TyperException as error:
        sys.exit(fail(UsageError(error.format_message())))
    except typer.Abort:
        sys.exit(fail(GatewayError("Stopped at a question. --yes answers them all.")))
    except Exception as error:
        if invocation().verbose:
            raise
        sys.exit(fail(error))


def _global_options_first(arguments: list[str]) -> list[str]:
    first: list[str] = []
    rest: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            rest += [argument, *remaining]
        elif argument in _VALUED:
            if (value := next(remaining, None)) is None:
                return [argument]
            first += [argument, value]
        else:
            (first if argument in _FLAGS or argument.partition("=")[0] in _VALUED else rest).append(argument)
    return first + rest
