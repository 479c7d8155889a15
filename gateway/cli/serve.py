"""`gateway serve`, and what its clients need."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gateway.cli.invocation import done_importing, invocation
from gateway.cli.output import note, report
from gateway.errors import UnknownName, UsageError

if TYPE_CHECKING:
    from gateway.endpoint.methods import Endpoint
    from gateway.endpoint.options import Holder, Overrides
    from gateway.settings.config import Config

DEFAULT_PORT = 8766

Host = Annotated[str, typer.Option(envvar="MCP_HOST", help="The address for HTTP.")]
Port = Annotated[int, typer.Option(envvar="MCP_PORT", min=0, max=65535, help="The port for HTTP. 0 picks a free one.")]


def serve(
    transport: Annotated[
        Literal["stdio", "http", "streamable-http"], typer.Option(help="How clients connect.")
    ] = "stdio",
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
    from gateway.endpoint.options import Holder, Overrides

    config = invocation().load()
    if profile is not None and profile not in config.profiles:
        raise UnknownName("profile", profile, config.profiles, f"Add it under 'profiles' in {config.source.path}.")
    owner, overrides = Holder(profile_name=profile), Overrides(expose, reply_within)
    if transport != "stdio":
        run_http(config, overrides, owner, host, port, needs_token=not no_auth, on_ready=_show_client_lines)
        return
    from gateway.endpoint.stdio import serve_stdio

    if sys.stdin.isatty():
        note("Waiting for MCP messages on stdin. A client starts this command itself; Ctrl-C ends it.")
    _run(config, overrides, lambda endpoint: serve_stdio(endpoint, owner), is_http=False)


def token() -> None:
    """Print the owner's token for HTTP."""
    from gateway.settings.owner_token import owner_token

    value = owner_token(invocation().source.home)
    report({"token": value}, value)


def run_http(
    config: Config,
    overrides: Overrides,
    owner: Holder,
    host: str,
    port: int,
    *,
    needs_token: bool,
    on_ready: Callable[[str, str | None], None],
) -> None:
    """`on_ready` gets the base address, and the token if clients need it."""
    from gateway.endpoint.http.access import Policy, is_loopback
    from gateway.endpoint.http.server import address_of, listen_on, serve_http
    from gateway.settings.owner_token import owner_token

    if not needs_token and not is_loopback(host):
        raise UsageError(f"--no-auth would open every tool to the network on {host}. Drop it, or use --host 127.0.0.1.")
    origins = [origin.strip() for origin in os.environ.get("MCP_CORS_ORIGINS", "").split(",") if origin.strip()]
    if "*" in (*origins, *config.settings.cors_origins):
        note("The origin * is ignored, since any web page could then call your tools. Name each origin.")
    secret = owner_token(config.source.home)
    with listen_on(host, port) as listener:
        address = address_of(listener, host)

        async def serve_on(endpoint: Endpoint) -> None:
            policy = Policy(endpoint.gateway, host, secret, owner, needs_token, origins)
            await serve_http(endpoint, policy, listener, lambda: on_ready(address, secret if needs_token else None))

        _run(config, overrides, serve_on, is_http=True)


def _run(
    config: Config, overrides: Overrides, serve_on: Callable[[Endpoint], Awaitable[None]], *, is_http: bool
) -> None:
    import asyncio

    from gateway.core import Gateway
    from gateway.endpoint.methods import Endpoint
    from gateway.observability.call_log import CallLog
    from gateway.observability.tracing import traced

    async def run() -> None:
        gateway = Gateway(config)
        try:
            gateway.open()
            gateway.follow_config()
            if is_http if config.settings.record_calls is None else config.settings.record_calls:
                gateway.pipeline.record.observers.append(CallLog(config.source.home.logs))
            with contextlib.closing(Endpoint(gateway, overrides)) as endpoint, traced(gateway.pipeline):
                await serve_on(endpoint)
        finally:
            await gateway.close()

    done_importing()
    asyncio.run(run())


def panel_link(address: str) -> str:
    from urllib.parse import urlencode

    from gateway.settings.owner_token import owner_token

    return f"{address}/panel?{urlencode({'token': owner_token(invocation().source.home)})}"


def _show_client_lines(address: str, secret: str | None) -> None:
    print(f"Serving MCP at {address}/mcp", file=sys.stderr, flush=True)
    if sys.stderr.isatty():
        entry = {"type": "http", "url": f"{address}/mcp"}
        lines = {"gateway": {**entry, "headers": {"Authorization": f"Bearer {secret}"}} if secret else entry}
        print(f"Testing panel: {panel_link(address)}", file=sys.stderr)
        print(f"\nFor your client's config:\n{json.dumps({'mcpServers': lines}, indent=2)}", file=sys.stderr)
    elif secret:  # This may be a log.
        note(f"Clients need the token that this prints: {invocation().source.command('token')}")
