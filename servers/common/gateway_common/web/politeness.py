"""Spaces out and caps the requests to each host, and backs off when one asks for that."""

import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz

import anyio

from gateway_common.errors import ToolError
from gateway_common.web.settings import WebSettings
from gateway_common.web.shared_pace import SharedPace

_LONGEST_PAUSE = 3600  # A host's word is taken up to here, so that one bad header does not bar it for good.
_HOSTS_BEFORE_PRUNING = 1000


@dataclass
class _Host:
    slots: anyio.Semaphore
    queue: anyio.Lock = field(default_factory=anyio.Lock)
    next_start: float = -math.inf
    visitors: int = 0


class Politeness:
    def __init__(self, settings: WebSettings) -> None:
        self._settings = settings
        self._hosts: dict[str, _Host] = {}
        self._shared = SharedPace()

    @asynccontextmanager
    async def turn(self, name: str, crawl_delay: float = 0) -> AsyncIterator[None]:
        """Wait until the host may be sent a request, and hold one of its slots meanwhile."""
        host = self._host(name)
        host.visitors += 1
        try:
            async with host.slots:
                async with host.queue:
                    await self._wait(name, host)
                    delay = max(self._settings.host_delay, min(crawl_delay, _LONGEST_PAUSE))
                    host.next_start = anyio.current_time() + delay
                yield
        finally:
            host.visitors -= 1

    def back_off(self, name: str, seconds: float) -> None:
        """Hold back every request to the host, those already waiting included."""
        host = self._host(name)
        host.next_start = max(host.next_start, anyio.current_time() + min(seconds, _LONGEST_PAUSE))
        self._shared.pause(name, min(seconds, _LONGEST_PAUSE))

    async def _wait(self, name: str, host: _Host) -> None:
        """A crawler's `Crawl-delay` stays in this process, or a crawl would shut all other tools out of its site."""
        delay = self._settings.host_delay
        while (wait := max(0, host.next_start - anyio.current_time()) or self._shared.claim(name, delay)) > 0:
            if wait > max(self._settings.max_backoff, delay):
                raise ToolError("rate_limited", f"{name} asked for a pause. Try again in {math.ceil(wait)} seconds.")
            await anyio.sleep(wait)

    def _host(self, name: str) -> _Host:
        if name not in self._hosts:
            if len(self._hosts) >= _HOSTS_BEFORE_PRUNING:
                now = anyio.current_time()
                self._hosts = {key: host for key, host in self._hosts.items() if host.visitors or host.next_start > now}
            self._hosts[name] = _Host(anyio.Semaphore(self._settings.max_per_host))
        return self._hosts[name]


def retry_after(header: str | None) -> float | None:
    """The seconds that a Retry-After header asks for, whether it holds a number or a date."""
    if not header:
        return None
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(header):
            return max(0.0, mktime_tz(date) - time.time())
    return None
