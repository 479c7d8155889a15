"""The first stages: may this caller call this tool, and with these arguments?"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from gateway.calls.call import Call, Handler
from gateway.context import Caller, trace_of
from gateway.errors import CallError, Code
from gateway.protocol.codec import Json, as_object, dumps, dumps_text
from gateway.results.references import PREFIX, References, is_reference
from gateway.tools.schemas import properties_of, signature, takes_only_text
from gateway.tools.tool import OWN_SERVER

MAX_SCHEMA_CHARS = 4000
MAX_REFERENCES = 100
_REFERENCE_IN_JSON = f'"{PREFIX}'.encode()


async def authorise(call_next: Handler, call: Call) -> Json:
    if not call.tool.is_for(call.caller):
        raise CallError(Code.FORBIDDEN, f"Your profile may not call {call.name}. Ask the gateway's owner for access.")
    if call.caller.is_model and not call.tool.is_for_models:
        raise CallError(Code.FORBIDDEN, f"{call.name} is only for its server's own page. Search for another tool.")
    if call.tool.refusal:
        raise call.tool.refusal.with_traceback(None)
    return await call_next(call)


@dataclass(frozen=True)
class ResolveReferences:
    references: References

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        # The gateway's own tools read references, or hand them on.
        if call.tool.server != OWN_SERVER and _REFERENCE_IN_JSON in dumps(call.arguments):
            if _count_references(call.arguments) > MAX_REFERENCES:
                raise CallError(Code.TOO_LARGE, f"One call may hold {MAX_REFERENCES} references. Split it.")
            call.params["arguments"] = await self.resolve(call.arguments, call.tool.input_schema, call.caller)
        return await call_next(call)

    async def resolve(self, value: Any, schema: Json, caller: Caller) -> Any:
        if is_reference(value):
            contents = await self.references.contents(value, caller)
            return contents.text if takes_only_text(schema) else contents.value
        if isinstance(value, dict):
            known = properties_of(schema)
            return {name: await self.resolve(item, known.get(name, {}), caller) for name, item in value.items()}
        if isinstance(value, list):
            return [await self.resolve(item, as_object(schema.get("items")), caller) for item in value]
        return value


def _count_references(value: Any) -> int:
    if isinstance(value, dict | list):
        return sum(map(_count_references, value.values() if isinstance(value, dict) else value))
    return is_reference(value)


async def validate(call_next: Handler, call: Call) -> Json:
    if call.upstream and not call.upstream.spec.entry.validate_arguments:
        return await call_next(call)
    call.params["arguments"], problems = call.tool.check(call.arguments)
    if problems:
        schema = dumps_text(call.tool.input_schema)
        expected = f"Its schema is {schema}"
        if len(schema) > MAX_SCHEMA_CHARS:
            expected = f"It takes {signature(call.tool.input_schema, MAX_SCHEMA_CHARS)}"
        raise CallError(Code.INVALID_ARGUMENTS, f"{call.name} was not called: {'; '.join(problems)}. {expected}")
    return await call_next(call)


async def run_local(call_next: Handler, call: Call) -> Json:
    """Workflows and the gateway's own tools end here. They hold no slot, so their own calls cannot deadlock."""
    if call.tool.run:
        is_model = call.caller.is_model or call.tool.server == OWN_SERVER
        caller = replace(call.caller, relays_rounds=False, is_model=is_model, trace=trace_of(call.params))
        return await call.tool.run(call.arguments, caller)
    return await call_next(call)
