"""Reads and remembers each site's robots.txt, by RFC 9309."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import anyio
import httpx
from protego import Protego

from gateway_common.errors import ToolError

_AGENT = "mcp-tool-gateway"
_KEEP_SECONDS = 3600
_KEEP_SITES = 256
_PARSED_BYTES = 512 * 1024
_WAY_OUT = "turn off respect_robots in the config."


class RulesUnknown(ToolError):
    """The site failed to give its robots.txt, which bars every page for now, but says nothing about any one."""


@dataclass
class _Site:
    lock: anyio.Lock = field(default_factory=anyio.Lock)
    rules: Protego | None = None
    expires: float = 0


class Robots:
    def __init__(self, download: Callable[[httpx.URL], Awaitable[tuple[int, bytes]]]) -> None:
        self._download = download
        self._sites: dict[httpx.URL, _Site] = {}

    async def check(self, url: httpx.URL) -> float:
        """Raise `robots_disallowed`, or give the delay in seconds that the site asks for."""
        rules = await self._rules(url)
        if not rules.can_fetch(str(url), _AGENT):
            reason = f"The robots.txt of {url.host} disallows {url.path}."
            raise ToolError("robots_disallowed", f"{reason} Use another page, or {_WAY_OUT}")
        return float(rules.crawl_delay(_AGENT) or 0)

    async def sitemaps(self, url: httpx.URL) -> list[str]:
        """Those that the robots.txt of this URL's site names, as written."""
        return list((await self._rules(url)).sitemaps)

    async def _rules(self, url: httpx.URL) -> Protego:
        location = httpx.URL(scheme=url.scheme, netloc=url.netloc, path="/robots.txt")
        site = self._sites.setdefault(location, _Site())
        if len(self._sites) > _KEEP_SITES:
            del self._sites[next(iter(self._sites))]
        async with site.lock:
            if site.rules is None or site.expires < anyio.current_time():
                status, body = await self._download(location)
                if status >= 500 or status == 429:
                    reason = f"The robots.txt of {location.host} gave HTTP {status}, so its rules are unknown."
                    raise RulesUnknown("robots_disallowed", f"{reason} Try again later, or {_WAY_OUT}")
                site.rules = Protego.parse(body[:_PARSED_BYTES].decode("utf-8-sig", "replace") if status < 300 else "")
                site.expires = anyio.current_time() + _KEEP_SECONDS
            return site.rules
