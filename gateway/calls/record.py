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
            is_cached = as_object(result.get("_meta")).get("gateway/cached")
            outcome = "tool_error" if result.get("isError") else "cached" if is_cached else "ok"
            return result
        except CallError as error:
            outcome = str(error.code)
            raise
        except asyncio.CancelledError:
            outcome = "cancelled"
            raise
        finally:
            seconds = time.monotonic() - started
            record = CallRecord(
                time.time() - seconds, call.tool.server, call.name, call.caller.identity, seconds, outcome
            )
            for observer in self.observers:
                observer(record)
