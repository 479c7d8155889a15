"""Serves the one client that started the gateway."""

from __future__ import annotations

import asyncio

from gateway.endpoint.lines import LineConnection
from gateway.endpoint.methods import Endpoint
from gateway.endpoint.principal import Principal
from gateway.endpoint.streams import Output, read_input
from gateway.tasks import on_stop_signal

# After end of input, for a script that pipes its requests in. Clients that wait for the exit send SIGTERM sooner.
LAST_REPLIES_SECONDS = 2.0


async def serve_stdio(endpoint: Endpoint, principal: Principal) -> None:
    stopped = asyncio.Event()
    output = Output(stopped.set)
    lines = LineConnection(endpoint, principal, output.write, lambda: output.unsent_bytes)

    async def finish() -> None:
        lines.framer.flush()
        lines.connection.ending.set()
        await lines.connection.peer.drain(LAST_REPLIES_SECONDS)
        stopped.set()

    finishing: list[asyncio.Task[None]] = []
    read_input(lines.framer.feed, lambda: finishing.append(asyncio.create_task(finish())))
    on_stop_signal(stopped.set)
    try:
        await stopped.wait()
    finally:
        lines.connection.close()
        await output.close()
