"""The last stages: getting the server ready, and the call to it in time."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass, replace

from gateway.calls.call import Call, Handler
from gateway.calls.denials import explained_error, explained_result
from gateway.context import Caller
from gateway.deadline import Alarm, Deadline
from gateway.errors import CallError, Code, NotDelivered, RpcError
from gateway.protocol.codec import Json
from gateway.protocol.content import blocks_of
from gateway.runtime.pool import Pool
from gateway.runtime.supervisor import Supervisor
from gateway.tools.registries import Registries

_LINKING = ("resource_link", "resource")


@dataclass(frozen=True)
class PublishLinks:
    """Sees to it that a resource which a result points to is later read from the same server."""

    registries: Registries

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        result = await call_next(call)
        blocks = blocks_of(result)
        if not any(block.get("type") in _LINKING for block in blocks):
            return result
        resources = self.registries.of(call.caller.client).resources
        return {**result, "content": [resources.publish_block(call.tool.server, block) for block in blocks]}


@dataclass(frozen=True)
class TakeLease:
    pool: Pool

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        lease = call.lease = await self.pool.lease(call.server, call.caller)
        try:
            return await call_next(call)
        finally:
            lease.release()


@dataclass(frozen=True)
class Install:
    supervisor: Supervisor

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        if not call.instance.open_link:
            await self.supervisor.ensure_installed(call.server, call.caller, call.name)
        return await call_next(call)


async def retry(call_next: Handler, call: Call) -> Json:
    try:
        return await call_next(call)
    except CallError as error:
        # The child may have acted before it died, and a second "send email" is worse than an error.
        is_harmless = error.code == Code.SERVER_EXITED and (call.called_tool is None or call.tool.is_repeatable)
        if not (call.server.spec.settings.retry_failed_calls and (is_harmless or isinstance(error, NotDelivered))):
            raise
    return await call_next(call)


async def start(call_next: Handler, call: Call) -> Json:
    assert call.lease
    call.link = await call.lease.link_for_call()
    return await call_next(call)


@dataclass(frozen=True)
class RecheckPin:
    """A child that has only just started may now describe the tool differently."""

    registries: Registries

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        if call.called_tool and call.server.spec.settings.pin_tools:
            await call.instance.until_listed()
            catalog = self.registries.of(call.caller.client).catalog
            if (now := catalog.by_name.get(call.tool.listed_name)) and now.refusal:
                raise now.refusal.with_traceback(None)
        return await call_next(call)


async def limit_time(call_next: Handler, call: Call) -> Json:
    seconds = call.server.spec.tool_timeout(call.called_tool.policy.timeout if call.called_tool else None)
    try:
        with Alarm(seconds) as alarm:
            call.deadline = Deadline(seconds, alarm.clock, alarm.move_to)
            return await call_next(call)
    except asyncio.CancelledError:
        if call.sent_at is not None:
            call.instance.health.was_cancelled(call.sent_at)
        raise
    except TimeoutError:
        if call.sent_at is None or call.link is None:
            text = f"{call.name} waited {seconds:g} s for other calls to end, and was not made."
            raise CallError(Code.TIMEOUT, f"{text} Try again, or raise 'maxConcurrentCalls'.") from None
        call.instance.health.timed_out(call.link, call.name, call.sent_at, seconds)
        text = f"{call.name} did not answer within {seconds:g} s, and was cancelled."
        raise CallError(Code.TIMEOUT, f"{text} If it needs longer, raise its server's 'toolTimeout'.") from None


async def send(call: Call) -> Json:
    assert call.link
    if call.caller.before_send:
        await call.caller.before_send()
    call.sent_at = time.monotonic()
    alias = call.called_tool and call.called_tool.alias
    params = (
        {**call.params, "name": alias.target, "arguments": alias.arguments(call.arguments)} if alias else call.params
    )
    spec = call.server.spec
    as_task = call.called_tool is not None and call.called_tool.needs_task
    try:
        result = await call.link.call(call.method, params, _watched(call), call.deadline, as_task=as_task)
    except RpcError as error:
        call.instance.answered()
        if spec.sandbox:
            raise explained_error(error, spec.name, spec.sandbox) from None
        raise
    call.instance.answered()
    if spec.sandbox and result.get("isError"):
        result = explained_result(result, spec.name, spec.sandbox)
    return alias.result(result) if alias else result


def _watched(call: Call) -> Caller:
    if (note := call.on_question) is None:
        return call.caller

    async def ask(method: str, params: Json) -> Json:
        note()
        return await call.caller.ask(method, params)

    return replace(call.caller, on_question=ask)
