"""How messages reach a child."""

from typing import Protocol

from gateway.errors import CallError, Code
from gateway.protocol.codec import MAX_MESSAGE_BYTES, MAX_NESTING, Json
from gateway.protocol.rpc import Peer


class Transport(Protocol):
    @property
    def pid(self) -> int | None: ...

    @property
    def is_usable(self) -> bool:
        """False as soon as it is known that a new request could not arrive."""

    async def open(self, peer: Peer) -> None:
        """Connect. From then on `peer` gets each message, and is closed when the child is gone."""

    def send(self, message: Json) -> None: ...

    async def close(self) -> None: ...


def too_large(server: str) -> CallError:
    limits = f"over {MAX_MESSAGE_BYTES >> 20} MB or {MAX_NESTING} levels deep"
    return CallError(Code.TOO_LARGE, f"Server {server!r} sent a message {limits}. Ask it for less at a time.")
