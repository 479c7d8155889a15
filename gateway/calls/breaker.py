"""Spares callers the wait for a server that keeps dying or timing out."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from gateway.calls.call import Call, Handler
from gateway.children.child import Child
from gateway.errors import CallError, Code, RpcError
from gateway.protocol.codec import Json

OPEN_AFTER = 5
OPEN_SECONDS = 30.0
# A tool's own errors say nothing of its server's health, and failed starts have their own back-off.
_INCIDENTS = (Code.SERVER_EXITED, Code.TIMEOUT)


@dataclass
class _Circuit:
    incidents: int = 0
    last_at: float = -math.inf
    last_error: str = ""
    is_probing: bool = False


class Breaker:
    def __init__(self) -> None:
        self._circuits: WeakKeyDictionary[Child, _Circuit] = WeakKeyDictionary()

    def reset(self, child: Child) -> None:
        self._circuits.pop(child, None)

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        began = time.monotonic()
        circuit = self._circuits.get(call.child)
        probed = circuit if circuit and circuit.incidents >= OPEN_AFTER else None
        if probed:
            _admit_one(probed, call.child, began)
        try:
            result = await call_next(call)
        except CallError as error:
            if error.code in _INCIDENTS:
                self._count(call.child, error, began)
            raise
        except RpcError:  # The server has answered.
            self.reset(call.child)
            raise
        finally:
            if probed:
                probed.is_probing = False
        if circuit:
            self.reset(call.child)
        return result

    def _count(self, child: Child, error: CallError, began: float) -> None:
        circuit = self._circuits.setdefault(child, _Circuit())
        if began > circuit.last_at:  # One crash fails all calls in flight, and counts once.
            circuit.incidents += 1
            circuit.last_at, circuit.last_error = time.monotonic(), error.message.partition("\n")[0]


def _admit_one(circuit: _Circuit, child: Child, now: float) -> None:
    wait = circuit.last_at + OPEN_SECONDS - now
    if wait > 0 or circuit.is_probing:
        text = f"Server {child.spec.name!r} failed {circuit.incidents} times in a row, so it gets a rest."
        raise CallError(
            Code.CIRCUIT_OPEN, f"{text} Try again in {max(1, math.ceil(wait))} s. Last: {circuit.last_error}"
        )
    circuit.is_probing = True
