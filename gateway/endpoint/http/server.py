"""Listens, serves, and drains when told to stop."""

from __future__ import annotations

import asyncio
import contextlib
import signal
import socket
from collections.abc import Callable

import uvicorn
from starlette.routing import Route, Router

from gateway.endpoint.http.access import Guard, Policy
from gateway.endpoint.http.draining import DrainingServer
from gateway.endpoint.http.mcp import McpRoute
from gateway.endpoint.http.operations import operations_routes
from gateway.endpoint.http.plain import plain_routes
from gateway.endpoint.methods import Endpoint
from gateway.endpoint.panel.routes import Panel
from gateway.errors import GatewayError

DRAIN_SECONDS = 30
EXPIRY_CHECK_SECONDS = 60.0
# Longer than a load balancer's own, so that it is never the gateway that closes a connection about to be reused.
KEEP_ALIVE_SECONDS = 75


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


async def serve_http(endpoint: Endpoint, policy: Policy, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    mcp, draining, loop = McpRoute(endpoint), asyncio.Event(), asyncio.get_running_loop()
    routes = [Route("/mcp", mcp), Route("/mcp/", mcp), *operations_routes(endpoint, draining), *plain_routes(endpoint)]
    routes += Panel(endpoint, policy).routes()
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

    def on_signal() -> None:
        """Calls in flight may finish, unless the signal comes again."""
        loop.call_later(0 if draining.is_set() else endpoint.gateway.config.settings.drain_delay, stop)
        draining.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        with contextlib.suppress(NotImplementedError):
            loop.add_signal_handler(number, on_signal)
    endpoint.gateway.supervisor.discover(None)
    serving = asyncio.create_task(server.serve([listener]))
    on_ready()
    try:
        while not (await asyncio.wait([serving], timeout=EXPIRY_CHECK_SECONDS))[0]:
            mcp.sessions.expire()
        serving.result()
    finally:
        serving.cancel()
        mcp.sessions.close()
