"""`gateway serve`, and what its clients need."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gateway.cli.invocation import invocation
from gateway.cli.output import LOG_FORMAT, note, report
from gateway.cli.running import done_importing
from gateway.errors import UsageError

if TYPE_CHECKING:
    from gateway.context import Client, Overrides
    from gateway.endpoint.http.server import HttpOptions
    from gateway.endpoint.methods import Endpoint
    from gateway.endpoint.principal import Principal
    from gateway.settings.config import Config

DEFAULT_PORT = 8766

Host = Annotated[str, typer.Option(envvar="MCP_HOST", help="The address for HTTP.")]
Port = Annotated[int, typer.Option(envvar="MCP_PORT", min=0, max=65535, help="The port for HTTP. 0 picks a free one.")]


def serve(
    transport: Annotated[
        Literal["stdio", "http", "streamable-http"], typer.Option(help="How clients connect.")
    ] = "stdio",
    shared: Annotated[
        bool, typer.Option("--shared", help="Pass stdio on to the one gateway that all your clients share.")
    ] = False,
    host: Host = "127.0.0.1",
    port: Port = DEFAULT_PORT,
    no_auth: Annotated[bool, typer.Option("--no-auth", help="Serve HTTP without a token. For loopback only.")] = False,
    expose: Annotated[Literal["all", "search"] | None, typer.Option(help="Overrides mcpSettings.expose.")] = None,
    reply_within: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Overrides mcpSettings.replyWithin.")
    ] = None,
    profile: Annotated[str | None, typer.Option(help="Hold the owner to this profile of the config.")] = None,
) -> None:
    """Be the MCP server that a client connects to."""
    from gateway.context import Client, Overrides
    from gateway.endpoint.principal import owner

    if shared and transport != "stdio":
        raise UsageError("--shared is for stdio. A gateway that serves HTTP is shared already, so drop one of the two.")
    if transport == "stdio" and sys.stdin.isatty():
        note("Waiting for MCP messages on stdin. A client starts this command itself; Ctrl-C ends it.")
    if shared:
        from gateway.daemon.relay import relay

        done_importing()
        relay(
            invocation().config, invocation().home, {"expose": expose, "profile": profile, "reply_within": reply_within}
        )
    config, overrides = invocation().load(picks_project=transport == "stdio"), Overrides(expose, reply_within)
    principal = owner(config, profile)
    if transport == "stdio":
        from gateway.endpoint.stdio import serve_stdio

        _run(
            config,
            Client(config.workspace, overrides, is_alone=True),
            lambda endpoint: serve_stdio(endpoint, principal),
        )
    else:
        options = http_options(config, host, port, needs_token=not no_auth)
        run_http(config, overrides, principal, options, lambda address: _show_client_lines(address, options))


def token() -> None:
    """Print the owner's token for HTTP."""
    from gateway.settings.owner_token import owner_token

    value = owner_token(invocation().source.home)
    report({"token": value}, value)


def http_options(config: Config, host: str, port: int, *, needs_token: bool) -> HttpOptions:
    from gateway.endpoint.http.access import is_loopback
    from gateway.endpoint.http.server import HttpOptions
    from gateway.settings.owner_token import owner_token

    if not needs_token and not is_loopback(host):
        raise UsageError(f"--no-auth would open every tool to the network on {host}. Drop it, or use --host 127.0.0.1.")
    origins = [origin.strip() for origin in os.environ.get("MCP_CORS_ORIGINS", "").split(",") if origin.strip()]
    if "*" in (*origins, *config.settings.cors_origins):
        note("The origin * is ignored, since any web page could then call your tools. Name each origin.")
    return HttpOptions(host, port, owner_token(config.source.home), needs_token, origins)


def run_http(
    config: Config, overrides: Overrides, owner: Principal, options: HttpOptions, on_ready: Callable[[str], None]
) -> None:
    """`on_ready` gets the base address."""
    from gateway.context import Client
    from gateway.endpoint.http.server import serve_http
    from gateway.settings.models import Scope
    from gateway.tasks import on_stop_signal

    def ready(address: str, stop: Callable[[], None]) -> None:
        on_stop_signal(stop, "SIGTERM", "SIGINT")
        on_ready(address)

    client = Client(config.workspace, overrides, is_connection=False, default_scope=Scope.USER, project=config.project)
    _run(config, client, lambda endpoint: serve_http(endpoint, owner, options, ready))


def _run(config: Config, client: Client, serve_on: Callable[[Endpoint], Awaitable[None]]) -> None:
    import asyncio

    from gateway.endpoint.methods import Endpoint
    from gateway.endpoint.serving import serving
    from gateway.stderr import Stderr

    async def run() -> None:
        async with serving(config) as gateway:
            with contextlib.closing(Endpoint(gateway, client)) as endpoint:
                await serve_on(endpoint)

    logging.basicConfig(format=LOG_FORMAT, stream=Stderr(), force=True)
    done_importing()
    asyncio.run(run())


def panel_link(address: str) -> str:
    from urllib.parse import urlencode

    from gateway.settings.owner_token import owner_token

    return f"{address}/panel?{urlencode({'token': owner_token(invocation().source.home)})}"


def _show_client_lines(address: str, options: HttpOptions) -> None:
    secret = options.token if options.needs_token else None
    print(f"Serving MCP at {address}/mcp", file=sys.stderr, flush=True)
    if sys.stderr.isatty():
        entry = {"type": "http", "url": f"{address}/mcp"}
        lines = {"gateway": {**entry, "headers": {"Authorization": f"Bearer {secret}"}} if secret else entry}
        print(f"Testing panel: {panel_link(address)}", file=sys.stderr)
        print(f"\nFor your client's config:\n{json.dumps({'mcpServers': lines}, indent=2)}", file=sys.stderr)
    elif secret:  # This may be a log.
        note(f"Clients need the token that this prints: {invocation().source.command('token')}")
