"""What the gateway keeps for a legacy client between its HTTP requests."""

from __future__ import annotations

import secrets
import time
from collections import OrderedDict

from gateway.endpoint.connection import Connection
from gateway.endpoint.http.wire import Outbox, Refusal
from gateway.endpoint.methods import Endpoint
from gateway.endpoint.principal import Principal
from gateway.errors import INTERNAL_ERROR, RpcError
from gateway.protocol.codec import Json

IDLE_SECONDS = 3600.0
MAX_SESSIONS = 2000


class Session:
    def __init__(self, endpoint: Endpoint, principal: Principal) -> None:
        self.id = secrets.token_hex(16)
        self.connection = Connection(endpoint, self.send, principal, endpoint.new_client(principal, has_session=True))
        self.stream: Outbox | None = None
        """The client's GET, for what belongs to no request."""
        self.open_responses = 0
        self.used_at = time.monotonic()

    def send(self, message: Json) -> None:
        if self.stream and self.stream.is_open:
            self.stream.put(message)
        elif "method" in message and "id" in message:
            self.connection.peer.fail(message["id"], RpcError(INTERNAL_ERROR, "The client cannot be reached."))

    def close(self) -> None:
        self.connection.close()
        if self.stream:
            self.stream.end()


class Sessions:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._by_use: OrderedDict[str, Session] = OrderedDict()

    def open(self, principal: Principal) -> Session:
        if len(self._by_use) >= MAX_SESSIONS:
            if (unused := next((one for one in self._by_use.values() if not one.open_responses), None)) is None:
                raise Refusal(503, f"{MAX_SESSIONS} clients are connected. Try again later.")
            self.end(unused)
        session = Session(self._endpoint, principal)
        self._by_use[session.id] = session
        return session

    def find(self, session_id: str | None, principal: Principal) -> Session:
        if not session_id:
            raise Refusal(400, "The Mcp-Session-Id header is missing. Send 'initialize' first.")
        session = self._by_use.get(session_id)
        if session is None or session.connection.principal != principal:
            raise Refusal(404, "That session has ended. Send 'initialize' again.")
        self._by_use.move_to_end(session_id)
        session.used_at = time.monotonic()
        return session

    def end(self, session: Session) -> None:
        self._by_use.pop(session.id, None)
        session.close()

    def expire(self) -> None:
        for session in list(self._by_use.values()):
            if session.open_responses:
                session.used_at = time.monotonic()
            elif time.monotonic() - session.used_at > IDLE_SECONDS:
                self.end(session)

    def end_streams(self) -> None:
        for session in self._by_use.values():
            if session.stream:
                session.stream.end()

    def close(self) -> None:
        for session in list(self._by_use.values()):
            self.end(session)
