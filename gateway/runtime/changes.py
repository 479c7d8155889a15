"""Follows what a running child announces: changed lists and updated resources."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

from gateway.errors import METHOD_NOT_FOUND, CallError, GatewayError, RpcError
from gateway.protocol import eras
from gateway.protocol.codec import Json
from gateway.protocol.eras import Era
from gateway.runtime.link import Link

# An announcement this soon after a listing, with no call between, was probably caused by that listing.
ECHO_SECONDS = 0.3
FIRST_ECHO_DELAY = 0.1
MAX_ECHO_DELAY = 300.0
LISTEN_AGAIN_SECONDS = 2.0


class Relister:
    """Lists a child again when it announces a change. Bursts are merged, and echoes wait ever longer."""

    def __init__(self, link: Link, relist: Callable[[], Awaitable[None]]) -> None:
        self.is_current = asyncio.Event()
        self._link = link
        self._relist = relist
        self._announced = asyncio.Event()
        self._urgent = asyncio.Event()
        self._echoes_until = 0.0
        self._calls_made = 0
        self.is_current.set()

    def announce(self) -> None:
        self._announced.set()
        if time.monotonic() > self._echoes_until or self._link.calls.made != self._calls_made:
            self._urgent.set()
            self.is_current.clear()

    async def list_now(self) -> None:
        self._announced.clear()
        self._urgent.clear()
        self._calls_made, self._echoes_until = self._link.calls.made, float("inf")
        try:
            await self._relist()
        finally:
            self._echoes_until = time.monotonic() + ECHO_SECONDS
            if not self._urgent.is_set():
                self.is_current.set()

    async def run(self) -> None:
        delay = FIRST_ECHO_DELAY
        while await self._announced.wait():
            try:
                await asyncio.wait_for(self._urgent.wait(), delay)
                delay = FIRST_ECHO_DELAY
            except TimeoutError:
                delay = min(delay * 8, MAX_ECHO_DELAY)
            with contextlib.suppress(GatewayError, TimeoutError):  # The last snapshot stays.
                await self.list_now()


async def listen(link: Link, wanted: Json, on_resume: Callable[[], None] = lambda: None) -> None:
    """Keep a modern child's stream of events open. Nothing is replayed after a drop, hence `on_resume`."""
    with contextlib.suppress(RpcError):
        while link.is_open:
            with contextlib.suppress(CallError):
                await link.request("subscriptions/listen", {"notifications": wanted})
            await asyncio.sleep(LISTEN_AGAIN_SECONDS)
            on_resume()


def listen_for_list_changes(link: Link, relister: Relister) -> None:
    kinds = [kind for kind in eras.LIST_KINDS if (link.capability(kind) or {}).get("listChanged")]
    if link.era is Era.MODERN and kinds:
        link.background.start(listen(link, {f"{kind}ListChanged": True for kind in kinds}, relister.announce))


async def _unsubscribe(link: Link, uri: str) -> None:
    with contextlib.suppress(GatewayError):  # Updates that still come are dropped.
        await link.request("resources/unsubscribe", {"uri": uri})


OnUpdate = Callable[[Json], None]


class Subscriptions:
    """The resources of one child that clients watch. They outlive its restarts."""

    def __init__(self) -> None:
        self._watchers: dict[str, list[OnUpdate]] = {}
        self._streams: dict[str, asyncio.Task[None]] = {}
        self._link: Link | None = None

    def __bool__(self) -> bool:
        return bool(self._watchers)

    async def add(self, link: Link | None, uri: str, on_update: OnUpdate) -> None:
        """Without a link, the subscription is made when the child has started."""
        if link:
            self.move_to(link)
            if uri not in self._watchers:
                await self._subscribe(uri)
        self._watchers.setdefault(uri, []).append(on_update)

    def remove(self, uri: str, on_update: OnUpdate) -> None:
        self._watchers[uri].remove(on_update)
        if not self._watchers[uri]:
            del self._watchers[uri]
            if stream := self._streams.pop(uri, None):
                stream.cancel()
            elif self._link and self._link.is_open:
                self._link.background.start(_unsubscribe(self._link, uri))

    def move_to(self, link: Link) -> None:
        """Subscribe on this link, unless another is still open."""
        if self._link is None or not self._link.is_open:
            self._link = link
            self._streams.clear()
            for uri in self._watchers:
                link.background.start(self._subscribe(uri))

    def updated(self, params: Json) -> None:
        changed = str(params.get("uri"))
        for uri, watchers in self._watchers.items():
            if changed == uri or changed.startswith(uri.rstrip("/") + "/"):
                for on_update in watchers:
                    on_update(params)

    async def _subscribe(self, uri: str) -> None:
        if self._link is None:
            return
        if self._link.era is Era.MODERN:
            self._streams[uri] = self._link.background.start(listen(self._link, {"resourceSubscriptions": [uri]}))
            await asyncio.sleep(0)  # Lets the request go out before any call that might cause an update.
        else:
            try:
                await self._link.request("resources/subscribe", {"uri": uri})
            except RpcError as error:
                # The gateway offers subscriptions for all, so a child that has none simply never announces anything.
                if error.code != METHOD_NOT_FOUND:
                    raise
