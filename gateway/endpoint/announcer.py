"""Tells clients when a list has really changed."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from gateway.context import Caller, Client
from gateway.protocol.eras import LIST_KINDS, ROUTED_CAPABILITIES, Era
from gateway.tasks import Coalesced
from gateway.tools.registries import Registries
from gateway.tools.registry import Registry
from gateway.tools.view import ClientView

# Changes come in bursts, as when twenty servers are first listed.
GATHER_SECONDS = 0.02

Listener = Callable[[str], None]


class Announcer:
    """For the registries of one workspace, as seen with the options of `client`."""

    def __init__(self, registries: Registries, client: Client) -> None:
        self.listeners: dict[Listener, Client] = {}
        self._registries = registries
        self._caller = Caller(client, era=Era.MODERN, capabilities=ROUTED_CAPABILITIES)
        self._lists: dict[Registry, dict[str, object]] = {}
        self._announcing: dict[Registry, Coalesced] = {}
        registries.watchers.append(self._changed)

    def begin(self, registry: Registry) -> None:
        """A client relies on its lists from now on. Until then, a change is no news."""
        if registry not in self._lists:
            self._lists[registry] = self._current(registry)
            self._announcing[registry] = Coalesced(partial(self._announce, registry), gather_seconds=GATHER_SECONDS)

    def moved(self, client: Client, left: Registry, entered: Registry) -> None:
        """The client's roots have put it in another project."""
        if left in self._lists:
            self.begin(entered)
            for listener in [listener for listener, whose in self.listeners.items() if whose is client]:
                for kind in LIST_KINDS:
                    listener(kind)

    def close(self) -> None:
        self._registries.watchers.remove(self._changed)
        for announcing in self._announcing.values():
            announcing.cancel()

    def _changed(self, registry: Registry) -> None:
        if announcing := self._announcing.get(registry):
            announcing.request()

    def _announce(self, registry: Registry) -> None:
        before, self._lists[registry] = self._lists[registry], self._current(registry)
        for kind in (kind for kind, listed in self._lists[registry].items() if listed != before[kind]):
            for listener, client in list(self.listeners.items()):
                if self._registries.of(client) is registry:
                    listener(kind)

    def _current(self, registry: Registry) -> dict[str, object]:
        view = ClientView(registry, self._caller)
        resources = [view.resources(templates=templates) for templates in (False, True)]
        lists = {"tools": view.tools(), "prompts": view.prompts(), "resources": resources}
        return {kind: (listed, registry.config.profiles) for kind, listed in lists.items()}
