"""A circuit breaker for each host."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gateway_common.errors import ToolError

# These say nothing about the host's health.
_NOT_COUNTED = {"blocked_url", "robots_disallowed", "invalid_url", "needs_setup", "too_large", "circuit_open"}
_HOSTS_REMEMBERED = 10_000


@dataclass
class _Circuit:
    failures: int = 0
    failed_at: float = 0
    probing: bool = False


class Breakers:
    def __init__(
        self, service: str, failure_threshold: int, reset_timeout: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._service = service
        self._threshold = failure_threshold
        self._reset_timeout = reset_timeout
        self._clock = clock
        self._failing: dict[str, _Circuit] = {}

    @contextmanager
    def attempt(self, host: str) -> Iterator[None]:
        """Count how the block ends, or raise `circuit_open` without running it."""
        probe = self._admit(host)
        try:
            yield
        except ToolError as error:
            if error.code not in _NOT_COUNTED:
                self._count_failure(host)
            raise
        else:
            self._failing.pop(host, None)
        finally:
            if probe:  # Also when it was cancelled, or no probe would ever follow.
                probe.probing = False

    def _admit(self, host: str) -> _Circuit | None:
        """Gives the circuit if this attempt is its half-open probe."""
        circuit = self._failing.get(host)
        if circuit is None or circuit.failures < self._threshold:
            return None
        wait = circuit.failed_at + self._reset_timeout - self._clock()
        if wait > 0 or circuit.probing:
            problem = f"{self._service} is paused for {host} after {circuit.failures} failures in a row."
            raise ToolError("circuit_open", f"{problem} Try again in {max(1, math.ceil(wait))} s.")
        circuit.probing = True
        return circuit

    def _count_failure(self, host: str) -> None:
        circuit = self._failing.setdefault(host, _Circuit())
        circuit.failures += 1
        circuit.failed_at = self._clock()
        if len(self._failing) > _HOSTS_REMEMBERED:
            del self._failing[next(iter(self._failing))]
