"""Tells clients when a list has really changed."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from gateway.context import Caller
from gateway.endpoint.front import Front
from gateway.protocol.eras import Era

# Changes come in bursts, as when twenty servers are first listed.
GATHER_SECONDS = 0.02

Listener = Callable[[str], None]


class Announcer:
    def __init__(self, front: Front) -> None:
        self.listeners: set[Listener] = set()
        self._front = front
        self._lists: dict[str, object] | None = None
        self._timer: asyncio.TimerHandle | None = None
        front.gateway.registry.watchers.append(self._changed)

    def begin(self) -> None:
        """A client relies on the lists from now on. Until then, a change is no news."""
        if self._lists is None:
            self._lists = self._current()

    def close(self) -> None:
        self._lists = None
        if self._timer:
            self._timer.cancel()

    def _changed(self) -> None:
        if self._lists is not None and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(GATHER_SECONDS, self._announce)

    def _announce(self) -> None:
        before, self._lists, self._timer = self._lists or {}, self._current(), None
        for kind in (kind for kind, listed in self._lists.items() if listed != before.get(kind)):
            for listener in list(self.listeners):
                listener(kind)

    def _current(self) -> dict[str, object]:
        owner, gateway = Caller(era=Era.MODERN), self._front.gateway
        resources = [gateway.registry.resources.listed(owner, templates=templates) for templates in (False, True)]
        lists = {"tools": self._front.tools(owner), "prompts": self._front.prompts(owner), "resources": resources}
        return {kind: (listed, gateway.config.profiles) for kind, listed in lists.items()}
