"""The testing page: finding a tool, calling it, and keeping examples."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import asdict

from gateway.builtin.tools import MODEL_PATIENCE_SECONDS
from gateway.context import Caller
from gateway.endpoint.methods import text_param
from gateway.endpoint.panel.jobs import visible
from gateway.endpoint.panel.screen import Action, Right, Screen
from gateway.errors import CallError, Code, UnknownName
from gateway.management.problems import config_problems
from gateway.protocol.codec import Json, as_object, dumps_text, loads
from gateway.protocol.content import value_of
from gateway.stores.tokens import caller_name
from gateway.tools.tool import Tool

LOG_LINES = 200
CALLS_SHOWN = 50
SCRIPT_TOOL = "gateway.run_script"


class TestingScreen(Screen):
    def actions(self) -> Mapping[str, Action]:
        return {
            "overview": Action(Right.LOOK, self._overview),
            "server": Action(Right.LOOK, self._server),
            "tool": Action(Right.LOOK, self._tool),
            "search": Action(Right.LOOK, self._search),
            "call": Action(Right.LOOK, self._call, job=""),
            "save-example": Action(Right.CHANGE, self._save_example),
            "remove-example": Action(Right.CHANGE, self._remove_example),
        }

    async def _overview(self, given: Json, caller: Caller) -> Json:
        tools: dict[str, list[str]] = {}
        for tool in self.registry(caller).tools_for(caller):
            tools.setdefault(tool.server, []).append(tool.name)
        script = self.registry(caller).catalog.by_name.get(SCRIPT_TOOL)
        return {
            "servers": [asdict(status) for status in self.gateway.manager.statuses(caller)],
            "tools": tools,
            "has_scripts": script is not None and script.is_for(caller),
            "asking": [job.id for job in visible(self.gateway.jobs, caller) if job.questions],
            "problems": self._config_problems(caller) if Right.MANAGE.is_held_by(caller) else [],
        }

    def _config_problems(self, caller: Caller) -> list[Json]:
        registry = self.registry(caller)
        return [asdict(one) for one in config_problems(self.gateway.registries.problem, {None: registry})]

    async def _server(self, given: Json, caller: Caller) -> Json:
        name = text_param(given, "name")
        records = [record for record in reversed(self.gateway.pipeline.record.recent) if record.server == name]
        records = [record for record in records if caller.profile is None or record.caller == caller.identity]
        calls = [{**record._asdict(), "caller": caller_name(record.caller)} for record in records]
        is_known = name in self.registry(caller).servers and caller.may_see(name)
        return {
            "log": self.gateway.manager.log(name, caller, LOG_LINES) if is_known else [],
            "calls": calls[:CALLS_SHOWN],
        }

    async def _tool(self, given: Json, caller: Caller) -> Json:
        tool = self._known_tool(given, caller)
        return {**self.registry(caller).describe(tool), "saved": len(tool.saved_examples), "asks": tool.asks}

    async def _search(self, given: Json, caller: Caller) -> Json:
        found = await self.gateway.finder.find(text_param(given, "query"), caller, patience=MODEL_PATIENCE_SECONDS)
        hits = [{"server": tool.server, "name": tool.name, "description": tool.description} for tool in found.tools]
        return {"tools": hits, "note": found.note}

    async def _call(self, given: Json, caller: Caller) -> Json:
        tool, started = self._known_tool(given, caller), time.monotonic()
        if tool.upstream and not self.registry(caller).is_installed(tool.upstream):
            await self.gateway.manager.start(tool.server, caller, tool.full_name)
            started = time.monotonic()  # The time shown is the tool's own.
        problems: dict[str, str] = {}
        try:
            result = await self.gateway.pipeline.call(tool, given.get("arguments"), caller)
        except CallError as error:
            result = error.as_result()
            if error.code == Code.INVALID_ARGUMENTS:
                problems = _problems_by_argument(tool, as_object(given.get("arguments")), error)
        milliseconds = (time.monotonic() - started) * 1000
        return {"result": result, "value": value_of(result), "milliseconds": milliseconds, "problems": problems}

    async def _save_example(self, given: Json, caller: Caller) -> Json:
        tool = self._known_tool(given, caller)
        example = dumps_text([as_object(given.get("input")), given.get("output")])
        self.registry(caller).examples.add(
            tool.full_name, *loads(tool.upstream.spec.secrets.hide(example) if tool.upstream else example)
        )
        self.registry(caller).changed()
        return {}

    async def _remove_example(self, given: Json, caller: Caller) -> Json:
        self.registry(caller).examples.remove(self._known_tool(given, caller).full_name, as_object(given.get("input")))
        self.registry(caller).changed()
        return {}

    def _known_tool(self, given: Json, caller: Caller) -> Tool:
        tool = self.registry(caller).catalog.by_name.get(name := text_param(given, "name"))
        if tool is None or not tool.is_for(caller):
            raise UnknownName("tool", name, [], "Its server no longer offers it.")
        return tool


def _problems_by_argument(tool: Tool, arguments: Json, refusal: CallError) -> dict[str, str]:
    """Only those that the call was refused for, since a reference is checked as the value that it stands for."""
    found: dict[str, str] = {}
    for problem in (one for one in tool.check(arguments)[1] if one in refusal.message):
        about = (name for name in arguments if problem.startswith((f"'{name}': ", f"'{name}.")))
        if (name := max(about, key=len, default=None)) is not None:
            text = problem.removeprefix(f"'{name}': ")
            found[name] = f"{found.get(name, '')}\n{text[:1].upper()}{text[1:]}.".lstrip()
    return found
