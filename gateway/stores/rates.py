"""Counts calls in a sliding window."""

import time
from collections import defaultdict, deque
from typing import Protocol

from gateway.settings.models import Rate


class RateStore(Protocol):
    async def take(self, key: str, rate: Rate) -> float:
        """Count one call and give 0, or give the seconds until there is room for it."""


class LocalRates:
    def __init__(self) -> None:
        self._times: dict[str, deque[float]] = defaultdict(deque)

    async def take(self, key: str, rate: Rate) -> float:
        times, now = self._times[key], time.monotonic()
        while times and times[0] <= now - rate.seconds:
            times.popleft()
        if len(times) >= rate.calls:
            return times[-rate.calls] + rate.seconds - now
        times.append(now)
        return 0.0
