"""Calls a legacy child's tool that runs only as a task, and waits for its result as for any other call's."""

from __future__ import annotations

import asyncio
import contextlib

from gateway.context import Caller
from gateway.deadline import Deadline
from gateway.errors import GatewayError
from gateway.protocol.codec import Json, as_object, without
from gateway.protocol.eras import RESERVED
from gateway.protocol.rpc import Peer
from gateway.tasks import Background

_RELATED_TASK = RESERVED + "related-task"
_POLL_SECONDS = 1.0
_CANCEL_SECONDS = 5.0


async def outcome_of(
    created: Json, peer: Peer, background: Background, caller: Caller, deadline: Deadline | None
) -> Json:
    """`created` is the child's answer to the call. The task is cancelled if its caller gives up."""
    task = as_object(created.get("task"))
    if "taskId" not in task:
        return created
    named = {"taskId": task["taskId"]}
    following = background.start(_follow(peer, named, caller, deadline))
    try:
        # This request lasts until the task has ended, and the task's questions arrive during it.
        return without_task(await peer.request("tasks/result", named))
    except asyncio.CancelledError:
        background.start(_cancel(peer, named))
        raise
    finally:
        following.cancel()


def without_task(message: Json) -> Json:
    """The client knows of no task, so a result or a question must not refer to one."""
    meta = as_object(message.get("_meta"))
    return {**message, "_meta": without(meta, _RELATED_TASK)} if _RELATED_TASK in meta else message


async def _follow(peer: Peer, named: Json, caller: Caller, deadline: Deadline | None) -> None:
    """A task that is still at work counts as progress."""
    told = None
    with contextlib.suppress(GatewayError):
        while True:
            task = await peer.request("tasks/get", named)
            if deadline and task.get("status") == "working":
                deadline.renew()
            if isinstance(message := task.get("statusMessage"), str) and message != told:
                caller.report(told := message)
            wanted = task.get("pollInterval")
            await asyncio.sleep(max(0.1, wanted / 1000) if isinstance(wanted, int | float) else _POLL_SECONDS)


async def _cancel(peer: Peer, named: Json) -> None:
    with contextlib.suppress(GatewayError, TimeoutError):
        await asyncio.wait_for(peer.request("tasks/cancel", named), _CANCEL_SECONDS)
