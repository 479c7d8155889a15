"""Servers: their state, and managing them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gateway.context import Caller
from gateway.endpoint.methods import text_param
from gateway.endpoint.panel.screen import Action, Right, Screen
from gateway.protocol.codec import Json


class ServersScreen(Screen):
    def actions(self) -> Mapping[str, Action]:
        return {"install": Action(Right.CHANGE, self._install), "restart": Action(Right.CHANGE, self._restart)}

    def topics(self) -> Mapping[str, list[list[Any]]]:
        return {"servers": [self.gateway.registries.watchers, self.gateway.supervisor.observers]}

    async def _install(self, given: Json, caller: Caller) -> Json:
        await self.gateway.manager.start(text_param(given, "name"), caller, given.get("tool"))
        return {}

    async def _restart(self, given: Json, caller: Caller) -> Json:
        await self.gateway.manager.restart(text_param(given, "name"), caller)
        return {}
