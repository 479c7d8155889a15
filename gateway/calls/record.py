"""Notes each call and how it ended, never its arguments or its result."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from gateway.calls.call import Call, Handler
from gateway.errors import CallError
from gateway.protocol.codec import Json, as_object

RECENT_CALLS = 500


class CallRecord(NamedTuple):
    time: float
    server: str
    tool: str
    caller: str
    seconds: float
    outcome: str
    """`ok`, `cached`, `tool_error`, `cancelled`, `error`, or the code of a failure of the gateway's."""


class Record:
    def __init__(self) -> None:
        self.recent: deque[CallRecord] = deque(maxlen=RECENT_CALLS)
        self.observers: list[Callable[[CallRecord], None]] = [self.recent.append]

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        started, outcome = time.monotonic(), "error"
        try:
            result = await call_next(call)
            outcome = outcome_of(result)
            return result
        except BaseException as error:
            outcome = outcome_of_error(error)
            raise
        finally:
            seconds = time.monotonic() - started
            record = CallRecord(
                time.time() - seconds, call.tool.server, call.name, call.caller.identity, seconds, outcome
            )
            for observer in self.observers:
                observer(record)


def outcome_of(result: Json) -> str:
    if result.get("isError"):
        return "tool_error"
    return "cached" if "_meta" in result and as_object(result["_meta"]).get("gateway/cached") else "ok"


def outcome_of_error(error: BaseException) -> str:
    if isinstance(error, CallError):
        return str(error.code)
    return "cancelled" if isinstance(error, asyncio.CancelledError) else "error"
