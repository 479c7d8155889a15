"""Listens, serves, and drains when told to stop."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import uvicorn
from starlette.routing import Route, Router

from gateway.endpoint.http.access import Guard, Policy
from gateway.endpoint.http.draining import DrainingServer
from gateway.endpoint.http.mcp import McpRoute
from gateway.endpoint.http.operations import operations_routes
from gateway.endpoint.http.plain import plain_routes
from gateway.endpoint.methods import Endpoint
from gateway.endpoint.panel.routes import Panel
from gateway.endpoint.principal import Principal
from gateway.endpoint.serving import recording_calls
from gateway.errors import GatewayError
from gateway.observability.metrics import Metrics

DRAIN_SECONDS = 30
EXPIRY_CHECK_SECONDS = 60.0
# Longer than a load balancer's own, so that it is never the gateway that closes a connection about to be reused.
KEEP_ALIVE_SECONDS = 75

OnReady = Callable[[str, Callable[[], None]], None]
"""Gets the base address, and what to call to stop. Calls in flight may then finish, unless that is called again."""


@dataclass(frozen=True)
class HttpOptions:
    host: str
    port: int
    token: str
    """The owner's."""
    needs_token: bool = True
    origins: Sequence[str] = ()


def listen_on(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise GatewayError(f"Cannot listen on {host}:{port}: {reason}. Choose another --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket, host: str) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{reachable}]' if ':' in reachable else reachable}:{listener.getsockname()[1]}"


async def serve_http(endpoint: Endpoint, owner: Principal, options: HttpOptions, on_ready: OnReady) -> None:
    gateway = endpoint.gateway
    policy = Policy(gateway, options.host, options.token, owner, options.needs_token, options.origins)
    with listen_on(options.host, options.port) as listener, recording_calls(gateway):
        await _serve(endpoint, policy, listener, on_ready)


async def _serve(endpoint: Endpoint, policy: Policy, listener: socket.socket, on_ready: OnReady) -> None:
    mcp, draining, loop = McpRoute(endpoint), asyncio.Event(), asyncio.get_running_loop()
    metrics = Metrics(endpoint.gateway)
    routes = [
        Route("/mcp", mcp),
        Route("/mcp/", mcp),
        *operations_routes(endpoint, metrics, draining),
        *plain_routes(endpoint),
    ]
    panel = Panel(endpoint, policy, mcp.ending)
    routes += panel.routes()
    if oidc := endpoint.gateway.config.settings.oidc:
        from gateway.endpoint.http.oidc import accept_jwts

        routes += accept_jwts(endpoint.gateway, oidc, policy, address_of(listener, policy.host))
    config = uvicorn.Config(
        Guard(Router(routes), policy),
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    server = DrainingServer(config)

    def stop() -> None:
        server.force_exit, server.should_exit = server.should_exit, True
        mcp.ending.set()
        mcp.sessions.end_streams()

    def drain() -> None:
        loop.call_later(0 if draining.is_set() else endpoint.gateway.config.settings.drain_delay, stop)
        draining.set()

    endpoint.discover(endpoint.gateway.registries.of(endpoint.client))
    serving = asyncio.create_task(server.serve([listener]))
    on_ready(address_of(listener, policy.host), drain)
    try:
        while not (await asyncio.wait([serving], timeout=EXPIRY_CHECK_SECONDS))[0]:
            mcp.sessions.expire()
        serving.result()
    finally:
        serving.cancel()
        mcp.sessions.close()
        metrics.close()
        await panel.close()
