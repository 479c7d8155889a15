"""`background: true` on a tool of the gateway's own: the call becomes a job, and is answered at once."""

from __future__ import annotations

from dataclasses import dataclass, replace

from gateway.calls.call import Call, Handler
from gateway.calls.lookup import Lookup
from gateway.context import Caller
from gateway.jobs.jobs import Jobs
from gateway.protocol.codec import Json, as_object, without
from gateway.results.references import References
from gateway.tools.tool import OWN_SERVER
from gateway.tools.view import ClientView

BACKGROUND = "background"
ARGUMENT = {BACKGROUND: {"type": "boolean", "description": "Answer at once with a ref for gateway_read_result"}}


@dataclass(frozen=True)
class RunInBackground:
    """It comes before the record, which so gets the work's own outcome and time."""

    jobs: Jobs
    references: References
    lookup: Lookup

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        if call.tool.server != OWN_SERVER or BACKGROUND not in call.arguments:
            return await call_next(call)
        arguments, problems = call.tool.check(call.arguments)
        if problems or not arguments.get(BACKGROUND) or not call.tool.is_for(call.caller):
            return await call_next(call)
        # Nobody may ever read this result, so a wrong name must show now.
        given = arguments.get("arguments") if "name" in arguments else arguments
        tool = await self.lookup.tool(arguments["name"], call.caller, given) if "name" in arguments else call.tool
        await call.caller.roots()  # Its client may be gone by the time that a server asks for them.
        view = ClientView(self.lookup.registries.of(call.caller.client), call.caller)
        params = {**call.params, "arguments": without(arguments, BACKGROUND)}

        async def work(caller: Caller) -> Json:
            return await call_next(replace(call, params=params, caller=replace(caller, is_in_background=True)))

        with self.lookup.noter.refusals(tool.full_name, given, call.caller):
            self.jobs.check_room()
        name = as_object(arguments.get("definition")).get("name")
        job = self.jobs.start(f"{tool.full_name} {name}"[:200] if name else tool.full_name, call.caller, work)
        self.jobs.add(job)
        return self.references.for_job(job, lambda: view.max_result_chars(tool))
