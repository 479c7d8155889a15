"""Puts each call into the activity once: also one that is refused, and under the name of the tool that was meant."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from gateway.activity.entries import UNANSWERED, Entry
from gateway.activity.excerpts import ARGUMENT_CHARS, RESULT_CHARS, Excerpt, result_chars, result_excerpt
from gateway.activity.log import MAX_NAME_CHARS, Activity, Contents, origin_of
from gateway.calls.call import Call, Handler
from gateway.calls.record import outcome_of, outcome_of_error
from gateway.context import Caller, Parent
from gateway.errors import RpcError
from gateway.files import digest
from gateway.protocol import eras
from gateway.protocol.codec import Json
from gateway.settings.config import Config
from gateway.tools.registries import Registries

T = TypeVar("T")

UNKNOWN_TOOL = "unknown_tool"
_GENERIC_TOOLS = ("gateway.call_tool", "gateway.call_readonly_tool")
_MAX_UNANSWERED = 1000


@dataclass(slots=True)
class _Begun:
    id: str
    time: float
    clock: float
    server: str
    name: str
    caller: Caller
    config: Config
    arguments: Excerpt | None


class NoteActivity:
    def __init__(self, activity: Activity, registries: Registries) -> None:
        self._activity = activity
        self._registries = registries
        self._unanswered: dict[str, _Begun] = {}

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        caller, arguments, tool = call.caller, call.arguments, call.tool
        if tool.run and call.name in _GENERIC_TOOLS:
            return await self._pass_through(call_next, call)
        if (begun := self._begin(tool.server, call.name, arguments, caller)) is None:
            return await call_next(call)
        if self._unanswered and any(field in call.params for field in eras.ROUND_FIELDS):
            begun = self._unanswered.pop(digest(caller.client.id, call.name, arguments), begun)
        if tool.run:
            call.caller = replace(caller, parent=Parent(begun.id))
        try:
            result = await call_next(call)
        except BaseException as error:
            begun.clock += call.held_seconds
            self._fail(begun, outcome_of_error(error), error)
            raise
        begun.clock += call.held_seconds
        outcome = UNANSWERED if eras.needs_input(result) else outcome_of(result)
        if outcome == UNANSWERED:
            if len(self._unanswered) >= _MAX_UNANSWERED:
                del self._unanswered[next(iter(self._unanswered))]
            self._unanswered[digest(caller.client.id, call.name, arguments)] = begun
        self._end(begun, outcome, result_chars(result), begun.arguments and result_excerpt(result))
        return result

    async def run(self, name: str, inputs: Any, caller: Caller, work: Callable[[Caller], Awaitable[T]]) -> T:
        """For a workflow or script that is run directly, and not as a tool."""
        if (begun := self._begin("workflow", f"workflow.{name}"[:MAX_NAME_CHARS], inputs, caller)) is None:
            return await work(caller)
        try:
            value = await work(replace(caller, parent=Parent(begun.id)))
        except BaseException as error:
            self._fail(begun, outcome_of_error(error), error)
            raise
        self._end(begun, "ok", 0, begun.arguments and Excerpt(value, RESULT_CHARS))
        return value

    @contextlib.contextmanager
    def refusals(self, name: str, arguments: Any, caller: Caller) -> Iterator[None]:
        """Around what may end a call before the pipeline, such as looking for an unknown tool."""
        try:
            yield
        except BaseException as error:
            self._refused(name, arguments, caller, error)
            raise

    def _refused(self, name: str, arguments: Any, caller: Caller, error: BaseException) -> None:
        registry = self._registries.of(caller.client)
        tool = registry.catalog.by_name.get(name)
        server, name = (tool.server, tool.full_name) if tool else _meant_by(name[:MAX_NAME_CHARS], registry.config)
        if begun := self._begin(server, name, arguments, caller):
            is_unknown = tool is None and isinstance(error, RpcError)
            self._fail(begun, UNKNOWN_TOOL if is_unknown else outcome_of_error(error), error)

    async def _pass_through(self, call_next: Handler, call: Call) -> Json:
        """The call that a generic tool makes is the entry. Only if it fails before that does it need one itself."""
        caller, given = call.caller, call.arguments
        parent = Parent(caller.run)
        call.caller = replace(caller, parent=parent)
        if caller.parent:
            caller.parent.has_called = True
        try:
            return await call_next(call)
        except Exception as error:  # A cancellation reaches the call that it makes, which notes that.
            if not parent.has_called:
                if isinstance(name := given.get("name"), str):
                    self._refused(name, given.get("arguments"), caller, error)
                else:
                    self._refused(call.name, given, caller, error)
            raise

    def _begin(self, server: str, name: str, arguments: Any, caller: Caller) -> _Begun | None:
        if caller.parent:
            caller.parent.has_called = True
        config = self._registries.of(caller.client).config
        if (level := config.settings.activity) == "off":
            return None
        kept = Excerpt(arguments or {}, ARGUMENT_CHARS) if level == "arguments" else None
        return _Begun(self._activity.new_id(), time.time(), time.monotonic(), server, name, caller, config, kept)

    def _fail(self, begun: _Begun, outcome: str, error: BaseException) -> None:
        self._end(begun, outcome, 0, begun.arguments and Excerpt(str(error), RESULT_CHARS))

    def _end(self, begun: _Begun, outcome: str, chars: int, result: Excerpt | None) -> None:
        caller, seconds = begun.caller, time.monotonic() - begun.clock
        entry = Entry(
            begun.id,
            begun.time,
            "call",
            *origin_of(caller),
            begun.server,
            begun.name,
            outcome,
            seconds,
            chars,
            caller.run,
        )
        contents = Contents(begun.arguments, result, begun.config) if begun.arguments and result else None
        self._activity.add(entry, contents)


def _meant_by(name: str, config: Config) -> tuple[str, str]:
    """The server and the full name of a tool that the catalog lacks, as far as its name tells."""
    for spec in sorted(config.servers.values(), key=lambda spec: -len(spec.prefix)):
        for beginning in (f"{spec.name}.", f"{spec.prefix}_"):
            if name.startswith(beginning):
                return spec.name, f"{spec.name}.{name.removeprefix(beginning)}"
    return "", name
