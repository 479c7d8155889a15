"""What a relay remembers of its client's session, so that the session can outlive a daemon."""

from __future__ import annotations

import json
import re
from typing import Any

RequestId = int | str

EXITED = "gateway_exited"
EXITED_TEXT = (
    f"{EXITED}: The connection to the gateway's daemon ended during this call, which may have had its effect. "
    "Check, then call again: the next call starts a daemon if none runs."
)
_GATEWAY_FAILURE = -31000
_MODERN_KEY = "io.modelcontextprotocol/protocolVersion"
_LISTEN = "subscriptions/listen"
_REPLAYED_ID = "gateway-relay"
# The daemon writes its keys in this order, so a reply of any size is told by its first bytes.
_HEAD = re.compile(rb'\{"jsonrpc":"2\.0","id":(-?\d+|"(?:[^"\\]|\\.)*"),"(method|result|error)"')
_ACKNOWLEDGED = b'{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged"'


class Session:
    """Give it each line of both directions. It needs no lock, since each step is one change of a dict."""

    def __init__(self) -> None:
        self._unanswered: dict[RequestId, tuple[str, bool]] = {}
        self._questions: dict[RequestId, None] = {}
        self._standing: dict[object, dict[str, Any]] = {}
        """The messages whose effect lasts: the handshake, the log level and subscriptions."""
        self._replayed_listens = 0

    @property
    def is_waiting(self) -> bool:
        """Whether the client waits for a reply that will come."""
        return any(method != _LISTEN for method, _ in list(self._unanswered.values()))

    @property
    def needs_daemon(self) -> bool:
        """Whether the client is owed something though it may send nothing: its handshake, or updates of a resource."""
        return self.is_waiting or any(
            message["method"] == "resources/subscribe" or "resourceSubscriptions" in str(message["params"])
            for message in list(self._standing.values())
        )

    def from_client(self, line: bytes) -> RequestId | None:
        """Gives the id, if it is a request."""
        try:
            message = json.loads(line.decode(errors="replace"))
            method, request_id, params = message.get("method"), message.get("id"), message.get("params") or {}
            if method is None:
                self._questions.pop(request_id, None)
                return None
            if type(request_id) in (int, str):
                self._unanswered[request_id] = method, _MODERN_KEY in (params.get("_meta") or ())
            self._note_standing({**message, "params": params})
        except (ValueError, AttributeError, TypeError, RecursionError):  # The daemon says what is wrong with it.
            return None
        return request_id if type(request_id) in (int, str) else None

    def from_daemon(self, line: bytes) -> bool:
        """Gives whether the line is for the client, which must not get a second answer to what was replayed."""
        if (head := _HEAD.match(line)) is None:
            if self._replayed_listens and line.startswith(_ACKNOWLEDGED):
                self._replayed_listens -= 1
                return False
            return True
        request_id = json.loads(head[1])
        if head[2] == b"method":
            self._questions[request_id] = None
        else:
            self.forget(request_id)
        return bool(request_id != _REPLAYED_ID)

    def forget(self, request_id: RequestId | None) -> None:
        if request_id is not None:
            self._unanswered.pop(request_id, None)
            self._standing.pop((_LISTEN, request_id), None)

    def after_loss(self) -> list[bytes]:
        """What to tell the client when its daemon is gone.

        Calls fail, and are not sent again: they may have had their effect, and a second "send email" is worse than an
        error.
        """
        told: list[dict[str, Any]] = []
        for request_id, (method, is_modern) in list(self._unanswered.items()):
            if method not in ("initialize", _LISTEN):
                told.append({"id": request_id, **_failure(method, is_modern=is_modern)})
                self.forget(request_id)
        told += [{"method": "notifications/cancelled", "params": {"requestId": one}} for one in list(self._questions)]
        self._questions.clear()
        return [_line({"jsonrpc": "2.0", **message}) for message in told]

    def replay(self) -> list[bytes]:
        """What brings a new daemon to where the last one was."""
        lines = []
        self._replayed_listens = sum(message["method"] == _LISTEN for message in self._standing.values())
        for message in self._standing.values():
            is_answered = "id" in message and self._unanswered.get(message["id"], ("",))[0] != message["method"]
            lines.append(_line({**message, "id": _REPLAYED_ID} if is_answered else message))
        return lines

    def _note_standing(self, message: dict[str, Any]) -> None:
        method, params = message["method"], message["params"]
        if method in ("initialize", "notifications/initialized", "logging/setLevel"):
            self._standing[method] = message
        elif method == _LISTEN:
            self._standing[method, message.get("id")] = message
        elif method == "resources/subscribe":
            self._standing["resource", params.get("uri")] = message
        elif method == "resources/unsubscribe":
            self._standing.pop(("resource", params.get("uri")), None)
        elif method == "notifications/cancelled":
            self.forget(params.get("requestId"))


def _failure(method: str, *, is_modern: bool) -> dict[str, Any]:
    """In the shapes that the gateway gives all of its failures."""
    if method != "tools/call":
        return {"error": {"code": _GATEWAY_FAILURE, "message": EXITED_TEXT, "data": {"code": EXITED}}}
    content, meta = [{"type": "text", "text": EXITED_TEXT}], {"gateway/error": {"code": EXITED}}
    return {
        "result": {"content": content, "isError": True, "_meta": meta}
        | ({"resultType": "complete"} if is_modern else {})
    }


def _line(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"
