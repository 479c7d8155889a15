"""Serves the one client that started the gateway."""

from __future__ import annotations

import asyncio
import contextlib
import signal

from gateway.endpoint.connection import Connection
from gateway.endpoint.methods import Endpoint
from gateway.endpoint.options import Holder
from gateway.endpoint.streams import Output, read_input
from gateway.errors import INVALID_REQUEST, PARSE_ERROR, Code, RpcError
from gateway.protocol.codec import MAX_MESSAGE_BYTES, MAX_NESTING, Json, TooDeep, dumps, loads
from gateway.protocol.framing import LineFramer
from gateway.protocol.rpc import error_reply, guess_id, malformed

# After end of input, for a script that pipes its requests in. Clients that wait for the exit send SIGTERM sooner.
LAST_REPLIES_SECONDS = 2.0
TOO_LARGE = RpcError(
    INVALID_REQUEST,
    f"{Code.TOO_LARGE}: A message may have {MAX_MESSAGE_BYTES >> 20} MB and nest {MAX_NESTING} levels. Send less.",
    {"code": Code.TOO_LARGE.value},
)


async def serve_stdio(endpoint: Endpoint, holder: Holder) -> None:
    loop = asyncio.get_running_loop()
    stopped = asyncio.Event()
    output = Output(stopped.set)

    def send(message: Json) -> None:
        if "id" in message or output.unsent_bytes < MAX_MESSAGE_BYTES:  # A client that does not read loses only news.
            output.write(dumps(message) + b"\n")

    connection = Connection(endpoint, send, holder, is_sole=True)

    def on_overflow(start: bytes) -> None:
        send(error_reply(guess_id(start), TOO_LARGE))

    def on_line(line: bytes) -> None:
        try:
            message = loads(line)
        except TooDeep:
            on_overflow(line)
        except ValueError:
            send(error_reply(None, RpcError(PARSE_ERROR, "That line is not JSON. Send one JSON-RPC message a line.")))
        else:
            send(refusal) if (refusal := malformed(message)) else connection.peer.receive(message)

    async def finish() -> None:
        framer.flush()
        connection.ending.set()
        await connection.peer.drain(LAST_REPLIES_SECONDS)
        stopped.set()

    framer = LineFramer(on_line, on_overflow)
    finishing: list[asyncio.Task[None]] = []
    read_input(framer.feed, lambda: finishing.append(loop.create_task(finish())))
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        with contextlib.suppress(NotImplementedError, AttributeError):  # Windows has neither these handlers nor SIGHUP.
            loop.add_signal_handler(getattr(signal, name), stopped.set)
    try:
        await stopped.wait()
    finally:
        connection.close()
        await output.close()
