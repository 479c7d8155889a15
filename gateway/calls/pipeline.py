"""The order of the stages, and the door to them for every route."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from gateway.activity.log import Activity
from gateway.calls.activity import NoteActivity
from gateway.calls.admission import ResolveReferences, authorise, run_local, validate
from gateway.calls.approval import RequireApproval
from gateway.calls.background import RunInBackground
from gateway.calls.breaker import Breaker
from gateway.calls.cache import Cache
from gateway.calls.call import Call, Handler, Stage
from gateway.calls.delivery import Install, PublishLinks, RecheckPin, TakeLease, limit_time, retry, send, start
from gateway.calls.lookup import Lookup
from gateway.calls.rate import LimitCallerRate, LimitServerRate
from gateway.calls.record import Record
from gateway.calls.restarts import TellOfRestarts
from gateway.calls.shapes import LearnShapes
from gateway.calls.slots import TakeSlots
from gateway.context import Caller
from gateway.errors import CallError, Code
from gateway.protocol.codec import Json, loads
from gateway.results.references import References, is_reference
from gateway.runtime.server import Server
from gateway.runtime.supervisor import Supervisor
from gateway.stores import Stores
from gateway.tools.registries import Registries
from gateway.tools.tool import Tool


class Pipeline:
    def __init__(
        self, registries: Registries, supervisor: Supervisor, references: References, stores: Stores, activity: Activity
    ) -> None:
        self.noter = NoteActivity(activity, registries)
        self.lookup = Lookup(registries, supervisor, self.noter)
        self.record = Record()
        self.shapes = LearnShapes()
        self.breaker = Breaker()
        self.slots = TakeSlots()
        self.resolver = ResolveReferences(references)
        self.cache = Cache(stores, supervisor.installer)
        rates = stores.rates
        background = RunInBackground(supervisor.jobs, references, self.lookup)
        approve = RequireApproval(stores.approvals, registries, activity)
        admit: list[Stage] = [
            background,
            self.noter,
            self.record,
            authorise,
            self.resolver,
            validate,
            approve,
            self.shapes,
            run_local,
        ]
        recall: list[Stage] = [PublishLinks(registries), TellOfRestarts(), self.cache]
        protect: list[Stage] = [TakeLease(supervisor.pool), self.breaker, LimitServerRate(rates)]
        deliver: list[Stage] = [Install(supervisor), retry, start, RecheckPin(registries), limit_time, self.slots]
        self._call_tool = _chain([*admit, LimitCallerRate(rates), *recall, *protect, *deliver], send)
        self._forward = _chain([LimitCallerRate(rates), *protect, *deliver], send)

    def surround(self, stage: Stage) -> None:
        """Put a stage before all others."""
        self._call_tool = partial(stage, self._call_tool)

    async def call(self, tool: Tool, arguments: Any, caller: Caller, params: Json | None = None) -> Json:
        """The tool's result as MCP has it. `params` are the rest of a client's request."""
        if not isinstance(arguments, dict):
            with self.noter.refusals(tool.full_name, arguments, caller):
                arguments = await self.as_object(arguments, f"The arguments of {tool.full_name}", caller)
        arguments = tool.listed_input.own_arguments(arguments)
        params = {**(params or {"_meta": caller.trace}), "name": tool.name, "arguments": arguments}
        return await self._call_tool(Call("tools/call", params, caller, tool.full_name, tool.upstream, tool))

    async def forward(self, server: Server, method: str, params: Json, caller: Caller, name: str) -> Json:
        """Get a prompt, a resource or a completion, under the same limits as a tool."""
        return await self._forward(Call(method, params, caller, f"{server.spec.name}.{name[:200]}", server))

    async def as_object(self, arguments: Any, what: str, caller: Caller) -> Json:
        if is_reference(arguments):
            arguments = await self.resolver.resolve(arguments, {}, caller)
        elif isinstance(arguments, str):  # Models often send the object as its JSON text.
            with contextlib.suppress(ValueError):
                arguments = loads(arguments.strip() or "{}")
        if arguments is None or isinstance(arguments, dict):
            return arguments or {}
        raise CallError(Code.INVALID_ARGUMENTS, f"{what} must be one JSON object.")


def _chain(stages: Sequence[Stage], last: Handler) -> Handler:
    return reduce(lambda call_next, stage: partial(stage, call_next), reversed(stages), last)
