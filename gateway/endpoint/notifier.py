"""Carries a call's progress and log messages to the request that is waiting for it."""

from __future__ import annotations

from gateway.protocol import eras
from gateway.protocol.codec import Json, as_object
from gateway.protocol.rpc import Request, notification


class Notifier:
    __slots__ = ("_base", "_last", "_level", "request")

    def __init__(self, request: Request, log_level: str | None) -> None:
        self.request: Request | None = request
        """None after the reply."""
        self._level = log_level
        self._base = 0.0
        self._last = 0.0

    def progress(self, params: Json) -> None:
        """Progress must only rise, so a server's own continues from where an install or an earlier step ended."""
        token = as_object(self.request.params.get("_meta")).get("progressToken") if self.request else None
        if self.request is None or token is None:
            return
        if not isinstance(params.get("progress"), int | float):
            params = {**params, "progress": self._last + 1}
            self._base = self._last + 2
        elif self._base:
            numbers = {key: params[key] for key in ("progress", "total") if isinstance(params.get(key), int | float)}
            params = {**params, **{key: number + self._base for key, number in numbers.items()}}
        self._last = params["progress"]
        self.request.send(notification("notifications/progress", {**params, "progressToken": token}))

    def log(self, params: Json) -> None:
        if self.request and eras.is_loud_enough(params.get("level"), self._level):
            self.request.send(notification("notifications/message", params))
