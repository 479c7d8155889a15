"""How much each tool is used, and what the unused ones cost."""

from __future__ import annotations

from dataclasses import replace

from gateway.activity.entries import Filter
from gateway.activity.log import Activity
from gateway.management.costs import CHARS_PER_TOKEN
from gateway.protocol.codec import Json, dumps_text
from gateway.tools.tool import OWN_SERVER
from gateway.tools.view import ClientView


async def summary(activity: Activity, view: ClientView, wanted: Filter) -> Json:
    """`tools` has the most called first, and `unused` the costliest."""
    totals = await activity.totals("tool", wanted)
    used = {one.key for one in await activity.totals("tool", replace(wanted, failed=False))}
    unused: list[Json] = []
    for listed in view.tools():
        tool = view.registry.catalog.by_name.get(listed["name"])
        if tool is None or tool.server == OWN_SERVER or tool.full_name in used:
            continue
        if not wanted.server or wanted.server.lower() == tool.server.lower():
            size = len(dumps_text(listed))
            cost = {"characters": size, "tokens": size // CHARS_PER_TOKEN}
            unused.append({"tool": tool.full_name, "server": tool.server, **cost})
    tools = [
        {
            "tool": one.key,
            "calls": one.calls,
            "failures": one.failures,
            "seconds": round(one.seconds, 4),
            "slowest": round(one.slowest, 4),
            "result_chars": one.result_chars,
        }
        for one in totals
    ]
    return {"tools": tools, "unused": sorted(unused, key=lambda one: -one["characters"])}
