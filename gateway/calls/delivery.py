"""The last stages: getting the server ready, and the call to it in time."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, replace

from gateway.calls.call import Call, Handler
from gateway.children.supervisor import Supervisor
from gateway.context import Caller
from gateway.deadline import Deadline
from gateway.errors import CallError, Code, NotDelivered, RpcError
from gateway.protocol.codec import Json
from gateway.protocol.content import blocks_of
from gateway.tools.registry import Registry
from gateway.tools.resources import Resources

_LINKING = ("resource_link", "resource")


@dataclass(frozen=True)
class PublishLinks:
    """Sees to it that a resource which a result points to is later read from the same server."""

    resources: Resources

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        result = await call_next(call)
        blocks = blocks_of(result)
        if not any(block.get("type") in _LINKING for block in blocks):
            return result
        return {**result, "content": [self.resources.publish_block(call.tool.server, block) for block in blocks]}


@dataclass(frozen=True)
class Install:
    supervisor: Supervisor

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        if not call.child.open_link(call.caller.era):
            await self.supervisor.prepare(call.child, call.caller, call.name)
        return await call_next(call)


async def retry(call_next: Handler, call: Call) -> Json:
    try:
        return await call_next(call)
    except CallError as error:
        # The child may have acted before it died, and a second "send email" is worse than an error.
        is_harmless = error.code == Code.SERVER_EXITED and (call.called_tool is None or call.tool.is_repeatable)
        if not (call.child.spec.settings.retry_failed_calls and (is_harmless or isinstance(error, NotDelivered))):
            raise
    return await call_next(call)


async def start(call_next: Handler, call: Call) -> Json:
    child = call.child
    child.acquire()
    try:
        call.link = await child.link(call.caller.era)
        return await call_next(call)
    finally:
        child.release()


@dataclass(frozen=True)
class RecheckPin:
    """A child that has only just started may now describe the tool differently."""

    registry: Registry

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        if call.called_tool and call.child.spec.settings.pin_tools:
            await call.child.settled()
            if (now := self.registry.catalog.by_name.get(call.tool.listed_name)) and now.refusal:
                raise now.refusal.with_traceback(None)
        return await call_next(call)


async def limit_time(call_next: Handler, call: Call) -> Json:
    seconds = call.child.spec.tool_timeout(call.called_tool.policy.timeout if call.called_tool else None)
    try:
        async with asyncio.timeout(seconds) as timeout:
            call.deadline = Deadline(timeout, seconds)
            return await call_next(call)
    except TimeoutError:
        text = f"{call.name} did not answer within {seconds:g} s, and was cancelled."
        raise CallError(Code.TIMEOUT, f"{text} If it needs longer, raise its server's 'toolTimeout'.") from None


async def send(call: Call) -> Json:
    assert call.link
    alias = call.called_tool and call.called_tool.alias
    params = (
        {**call.params, "name": alias.target, "arguments": alias.arguments(call.arguments)} if alias else call.params
    )
    try:
        result = await call.link.call(call.method, params, _watched(call), call.deadline)
    except RpcError:
        call.child.answered()
        raise
    call.child.answered()
    return alias.result(result) if alias else result


def _watched(call: Call) -> Caller:
    if (note := call.on_question) is None:
        return call.caller

    async def ask(method: str, params: Json) -> Json:
        note()
        return await call.caller.ask(method, params)

    return replace(call.caller, on_question=ask)
