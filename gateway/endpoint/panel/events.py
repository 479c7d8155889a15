"""The stream that keeps a page current. It names the topics that have changed, and the page asks for what it shows."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from gateway.endpoint.http.wire import Outbox
from gateway.endpoint.panel.screen import Screen
from gateway.protocol.codec import Json

# Changes come in bursts, and each message makes every open page ask again.
GATHER_SECONDS = 0.1
# For what announces no change, such as memory, logs and the end of a token. The topic `clock` changes this often.
CLOCK_SECONDS = 3.0


async def send_events(screens: Iterable[Screen], outbox: Outbox, rights: Callable[[], Awaitable[Json | None]]) -> None:
    """Goes on for as long as `rights` gives what the page's holder may do, and not None."""
    changed: set[str] = set()
    has_news = asyncio.Event()

    def note(topic: str, *_: object) -> None:
        changed.add(topic)
        has_news.set()

    async def keep_time() -> None:
        while (held := await rights()) is not None:
            outbox.put({"rights": held})
            await asyncio.sleep(CLOCK_SECONDS)
            note("clock")
        outbox.end()

    with contextlib.ExitStack() as stack:
        for topic, lists in (pair for screen in screens for pair in screen.topics().items()):
            for observers in lists:
                observers.append(observer := partial(note, topic))
                stack.callback(observers.remove, observer)
        stack.callback(asyncio.create_task(keep_time()).cancel)
        while await has_news.wait():
            await asyncio.sleep(GATHER_SECONDS)
            outbox.put({"changed": sorted(changed)})
            changed.clear()
            has_news.clear()
