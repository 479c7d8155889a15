"""Activity: the latest calls."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gateway.context import Caller
from gateway.endpoint.panel.screen import Action, Right, Screen
from gateway.protocol.codec import Json


class ActivityScreen(Screen):
    def actions(self) -> Mapping[str, Action]:
        return {"activity": Action(Right.LOOK, self._activity)}

    def topics(self) -> Mapping[str, list[list[Any]]]:
        return {"calls": [self.gateway.pipeline.record.observers]}

    async def _activity(self, given: Json, caller: Caller) -> Json:
        records = reversed(self.gateway.pipeline.record.recent)
        shown = [one for one in records if caller.profile is None or one.caller == caller.identity]
        fields = ("time", "server", "tool", "seconds", "outcome")
        return {"calls": [{field: getattr(one, field) for field in fields} for one in shown]}
