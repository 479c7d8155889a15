"""Activity: the list of calls, each call in full, and the figures for the plot."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gateway.activity.entries import Entry, Filter
from gateway.context import Caller
from gateway.endpoint.methods import text_param
from gateway.endpoint.panel.screen import Action, Right, Screen
from gateway.endpoint.panel.screens.testing import SCRIPT_TOOL
from gateway.errors import GatewayError
from gateway.files import digest
from gateway.protocol.codec import Json, dumps_text, without
from gateway.tools.tool import OWN_SERVER

ROWS = 50
MAX_ROWS = 1000
STEPS_SHOWN = 200
PREVIEW_CHARS = 160
# For each span of the plot, the seconds that a bar stands for, and the number of bars.
SPANS = {"hour": (120, 30), "day": (3600, 24), "week": (6 * 3600, 28), "month": (24 * 3600, 30)}


class ActivityScreen(Screen):
    def actions(self) -> Mapping[str, Action]:
        return {"activity": Action(Right.LOOK, self._overview), "activity-entry": Action(Right.LOOK, self._entry)}

    def topics(self) -> Mapping[str, list[list[Any]]]:
        return {"calls": [self.gateway.pipeline.record.observers], "activity": [self.gateway.activity.observers]}

    async def _overview(self, given: Json, caller: Caller) -> Json:
        """Without a filter, a run stands for its steps. With one, whatever fits is listed by itself."""
        activity, visible = self.gateway.activity, _visible_to(caller)
        server, client, text = (
            text_param(given, key) if given.get(key) else None for key in ("server", "client", "text")
        )
        wanted = replace(visible, server=server, client=client, text=text, failed=bool(given.get("failed")))
        limit = min(max(rows, 1), MAX_ROWS) if isinstance(rows := given.get("rows"), int) else ROWS
        width, bars = SPANS.get(str(given.get("span")), SPANS["hour"])
        level = self.registry(caller).config.settings.activity
        # An open page asks every few seconds, and a full store takes a while to add up.
        version = digest(wanted, limit, level, int(time.time()) // width, (await activity.read(limit=0)).cursor)
        if version == given.get("version"):
            return {"version": version}
        names = await activity.names(visible)
        page = await activity.read(replace(wanted, without_steps=wanted == visible), limit=limit)
        return {
            "version": version,
            "entries": await self._rows(page.entries[::-1], caller),
            "has_older": page.has_older,
            "is_at_limit": limit == MAX_ROWS,
            "servers": sorted({server for server, _ in names if server}),
            "clients": sorted({client for _, client in names if client}),
            "plot": await self._plot(wanted, width, bars),
            "level": level,
        }

    async def _plot(self, wanted: Filter, width: int, bars: int) -> Json:
        first = (int(time.time()) // width - bars + 1) * width
        found = {int(one.key): one for one in await self.gateway.activity.totals(width, replace(wanted, since=first))}
        periods = [
            {"start": start, **(without(found[start]._asdict(), "key") if start in found else {})}
            for start in range(first, first + bars * width, width)
        ]
        return {"width": width, "periods": periods}

    async def _entry(self, given: Json, caller: Caller) -> Json:
        activity, visible = self.gateway.activity, _visible_to(caller)
        if not (found := (await activity.read(replace(visible, id=text_param(given, "id")))).entries):
            raise GatewayError("That entry is no longer kept.")
        (entry,) = found
        steps = await activity.read(replace(visible, run=entry.id), limit=STEPS_SHOWN)
        tool = self.registry(caller).catalog.by_name.get(entry.tool) if entry.kind == "call" else None
        has_form = tool and (tool.server != OWN_SERVER or tool.full_name == SCRIPT_TOOL)
        is_testable = tool and has_form and not tool.refusal and tool.is_for(caller)
        here = str(caller.client.project or caller.client.workspace.folder)
        return {
            "entry": _shown(entry, caller),
            "steps": await self._rows(steps.entries, caller),
            "has_older": steps.has_older,
            "test": {"server": tool.server, "tool": tool.name} if tool and is_testable else None,
            "runs_in": here if here != entry.project and Right.MANAGE.is_held_by(caller) else None,
        }

    async def _rows(self, entries: list[Entry], caller: Caller) -> list[Json]:
        """Arguments and results are fetched only when a row is opened."""
        since = min((entry.time for entry in entries), default=time.time())
        runs = await self.gateway.activity.totals("run", replace(_visible_to(caller), since=since))
        steps = {one.key: one.calls for one in runs}
        rows = []
        for entry in entries:
            shown = _shown(entry, caller)
            preview = shown.get("detail") or (dumps_text(shown["arguments"]) if shown.get("arguments") else "")
            extras = {"preview": preview[:PREVIEW_CHARS], "steps": steps.get(entry.id, 0), "failed": entry.has_failed}
            rows.append(without(shown, "arguments", "result") | extras)
        return rows


def _visible_to(caller: Caller) -> Filter:
    return Filter(caller=None if Right.MANAGE.is_held_by(caller) else caller.identity)


def _shown(entry: Entry, caller: Caller) -> Json:
    """For the holder of a token, the project is a folder of the owner's."""
    return entry.as_json() | ({} if Right.MANAGE.is_held_by(caller) else {"project": None})
