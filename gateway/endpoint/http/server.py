"""Listens, serves, and drains when told to stop."""

from __future__ import annotations

import asyncio
import contextlib
import signal
import socket
from collections.abc import Callable, Iterator

import uvicorn
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router

from gateway.endpoint.http.access import Guard, Policy
from gateway.endpoint.http.mcp import McpRoute
from gateway.endpoint.http.plain import plain_routes
from gateway.endpoint.http.wire import json_response
from gateway.endpoint.methods import Endpoint
from gateway.endpoint.panel.routes import Panel
from gateway.errors import GatewayError

DRAIN_SECONDS = 30
EXPIRY_CHECK_SECONDS = 60.0
# Longer than a load balancer's own, so that it is never the gateway that closes a connection about to be reused.
KEEP_ALIVE_SECONDS = 75


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again when it ends, before the children are stopped."""
        yield


def listen_on(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise GatewayError(f"Cannot listen on {host}:{port}: {reason}. Choose another --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def serve_http(endpoint: Endpoint, policy: Policy, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    mcp = McpRoute(endpoint)
    routes = [Route("/mcp", mcp), Route("/mcp/", mcp), Route("/health", _health), *plain_routes(endpoint)]
    routes += Panel(endpoint, policy).routes()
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
    server = _Server(config)

    def stop() -> None:
        """Calls in flight may finish, unless the signal comes again."""
        server.force_exit, server.should_exit = server.should_exit, True
        mcp.ending.set()
        mcp.sessions.end_streams()

    for number in (signal.SIGTERM, signal.SIGINT):
        with contextlib.suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(number, stop)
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


async def _health(request: Request) -> Response:
    return json_response({"status": "ok", "service": "gateway"})
