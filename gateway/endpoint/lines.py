"""One client that sends a JSON-RPC message on each line: on stdio, or through the daemon's socket."""

from __future__ import annotations

from collections.abc import Callable

from gateway.endpoint.connection import Connection
from gateway.endpoint.methods import Endpoint
from gateway.endpoint.principal import Principal
from gateway.errors import INVALID_REQUEST, PARSE_ERROR, Code, RpcError
from gateway.protocol.codec import MAX_MESSAGE_BYTES, MAX_NESTING, Json, TooDeep, dumps, loads
from gateway.protocol.framing import LineFramer
from gateway.protocol.rpc import error_reply, guess_id, malformed

TOO_LARGE = RpcError(
    INVALID_REQUEST,
    f"{Code.TOO_LARGE}: A message may have {MAX_MESSAGE_BYTES >> 20} MB and nest {MAX_NESTING} levels. Send less.",
    {"code": Code.TOO_LARGE.value},
)


class LineConnection:
    """Give what arrives to `framer.feed`. `unsent_bytes` says how much of what was written is still waiting."""

    def __init__(
        self, endpoint: Endpoint, principal: Principal, write: Callable[[bytes], None], unsent_bytes: Callable[[], int]
    ) -> None:
        self.connection = Connection(endpoint, self._send, principal, endpoint.client)
        self.framer = LineFramer(self._on_line, self._on_overflow)
        self._write = write
        self._unsent_bytes = unsent_bytes

    def _send(self, message: Json) -> None:
        if "id" in message or self._unsent_bytes() < MAX_MESSAGE_BYTES:  # A client that does not read loses only news.
            self._write(dumps(message) + b"\n")

    def _on_overflow(self, start: bytes) -> None:
        self._send(error_reply(guess_id(start), TOO_LARGE))

    def _on_line(self, line: bytes) -> None:
        try:
            message = loads(line)
        except TooDeep:
            self._on_overflow(line)
        except ValueError:
            not_json = RpcError(PARSE_ERROR, "That line is not JSON. Send one JSON-RPC message a line.")
            self._send(error_reply(None, not_json))
        else:
            self._send(refusal) if (refusal := malformed(message)) else self.connection.peer.receive(message)
