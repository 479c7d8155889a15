"""The configured proxies, taken in turn. Their credentials never leave this module except to connect."""

import math
import re
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from urllib.parse import quote

import httpx

from gateway_common.errors import ToolError

_VENDOR_FORM = re.compile(r"([\w.-]+:\d+):([^:]*):(.*)")


def proxy_url(entry: str) -> str:
    """Also accepts `host:port`, and the `host:port:user:password` of vendors' lists."""
    entry = entry.strip()
    if parts := _VENDOR_FORM.fullmatch(entry):
        entry = f"{quote(parts[2], safe='')}:{quote(parts[3], safe='')}@{parts[1]}"
    try:
        url = httpx.URL(entry if "://" in entry else f"http://{entry}")
    except (httpx.InvalidURL, ValueError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or "%" in url.host or url.raw_path != b"/" or url.fragment:
        raise ValueError("write each as http://user:password@host:port, with the password percent-encoded")
    return str(url)


@dataclass(eq=False)
class Proxy:
    name: str
    """Its address without credentials, which is how callers know it."""
    url: str = field(repr=False)
    rests_until: float = -math.inf

    @property
    def is_alive(self) -> bool:
        return time.monotonic() >= self.rests_until


class Pool:
    def __init__(self, urls: list[str], cooldown: float) -> None:
        self._cooldown = cooldown
        self._queue: deque[Proxy] = deque()
        seen = Counter[str]()
        for url in dict.fromkeys(urls):
            address = _address(url)
            seen[address] += 1  # Vendors often tell their exits apart by the user name alone.
            self._queue.append(Proxy(address if seen[address] == 1 else f"{address}#{seen[address]}", url))

    def __len__(self) -> int:
        return len(self._queue)

    @property
    def alive(self) -> int:
        return sum(proxy.is_alive for proxy in self._queue)

    def take(self) -> Proxy:
        """The next live proxy."""
        if not self._queue:
            raise ToolError("no_proxy", "The pool is empty. List proxies in this server's config, under proxies.")
        for _ in range(len(self._queue)):
            self._queue.rotate(-1)
            if self._queue[-1].is_alive:
                return self._queue[-1]
        wait = math.ceil(min(proxy.rests_until for proxy in self._queue) - time.monotonic())
        raise ToolError("no_proxy", f"Every proxy is marked dead. Try again in {wait} seconds, or add others.")

    def find(self, name: str) -> Proxy:
        """Only a configured proxy is ever used, or a caller could reach any address through this argument."""
        try:
            url = proxy_url(name)
        except ValueError:
            url = ""
        matches = [proxy for proxy in self._queue if proxy.name == name.strip() or proxy.url == url]
        matches += [proxy for proxy in self._queue if url and proxy.name == _address(url)]
        if not matches:
            raise ToolError("unknown_proxy", "That proxy is not in the pool. Give one that get_proxy returned.")
        return matches[0]

    def rest(self, proxy: Proxy) -> None:
        proxy.rests_until = time.monotonic() + self._cooldown


def _address(url: str) -> str:
    parsed = httpx.URL(url)
    return f"{parsed.scheme}://{parsed.netloc.decode()}"
