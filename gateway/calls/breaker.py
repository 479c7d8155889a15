"""Spares callers the wait for an instance that keeps dying or getting stuck."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from gateway.calls.call import Call, Handler
from gateway.errors import CallError, Code, RpcError
from gateway.protocol.codec import Json
from gateway.runtime.instance import Instance

OPEN_AFTER = 5
OPEN_SECONDS = 30.0


@dataclass
class Circuit:
    """The incidents of one instance since it last answered."""

    incidents: int = 0
    last_at: float = -math.inf
    last_error: str = ""
    is_probing: bool = False
    """One call has been let through, to see whether the instance has recovered."""

    @property
    def is_open(self) -> bool:
        return self.incidents >= OPEN_AFTER

    def count(self, error: str, began: float, now: float) -> None:
        if began > self.last_at:  # One crash fails all calls in flight, and counts once.
            self.incidents, self.last_at, self.last_error = self.incidents + 1, now, error

    def wait(self, now: float) -> int:
        """The seconds until a call may go through, or 0 if one may now."""
        remaining = self.last_at + OPEN_SECONDS - now
        return max(1, math.ceil(remaining)) if self.is_open and (remaining > 0 or self.is_probing) else 0


class Breaker:
    def __init__(self) -> None:
        self._circuits: WeakKeyDictionary[Instance, Circuit] = WeakKeyDictionary()

    def reset(self, instance: Instance) -> None:
        self._circuits.pop(instance, None)

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        began, instance = time.monotonic(), call.instance
        circuit = self._circuits.get(instance)
        probed = circuit if circuit and circuit.is_open else None
        if probed:
            if wait := probed.wait(began):
                text = f"Server {call.server.spec.name!r} failed {probed.incidents} times in a row, so it gets a rest."
                raise CallError(Code.CIRCUIT_OPEN, f"{text} Try again in {wait} s. Last: {probed.last_error}")
            probed.is_probing = True
        try:
            result = await call_next(call)
        except CallError as error:
            self._judge(instance, error, began, was_sent=call.sent_at is not None)
            raise
        except RpcError:  # The server has answered.
            self.reset(instance)
            raise
        finally:
            if probed:
                probed.is_probing = False
        if circuit:
            self.reset(instance)
        return result

    def _judge(self, instance: Instance, error: CallError, began: float, *, was_sent: bool) -> None:
        """Only the server's own failure counts: not a slow call, a wait in the queue, or a tool's error."""

        def count() -> None:
            first_line = error.message.partition("\n")[0]
            self._circuits.setdefault(instance, Circuit()).count(first_line, began, time.monotonic())

        if error.code == Code.SERVER_EXITED:
            count()
        elif error.code == Code.TIMEOUT and was_sent and (check := instance.health.check):
            check.add_done_callback(lambda _: None if check.cancelled() or check.result() else count())
