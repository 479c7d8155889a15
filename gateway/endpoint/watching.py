"""A client's standing interest in changes: of lists, and of single resources."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable
from functools import partial

from gateway.context import Caller
from gateway.endpoint.methods import Endpoint
from gateway.errors import CallError, Code, GatewayError
from gateway.protocol import eras
from gateway.protocol.codec import Json, as_object
from gateway.protocol.rpc import Request, notification

MAX_SUBSCRIPTIONS = 1000


class Watcher:
    def __init__(self, endpoint: Endpoint, notify: Callable[[str, Json], None]) -> None:
        self._endpoint = endpoint
        self._notify = notify
        self._kinds: tuple[str, ...] = ()
        self._undo: dict[str, Callable[[], None]] = {}

    def watch_lists(self, kinds: tuple[str, ...]) -> None:
        self._kinds = kinds
        self._endpoint.announcer.listeners.add(self._list_changed)

    async def subscribe(self, uri: str, caller: Caller) -> None:
        if len(self._undo) >= MAX_SUBSCRIPTIONS:
            raise CallError(Code.TOO_LARGE, f"One client may watch {MAX_SUBSCRIPTIONS} resources. Unsubscribe first.")
        registry = self._endpoint.gateway.registry
        await registry.supervisor.settled()
        child, own = registry.resources.find(uri, caller)

        def updated(params: Json) -> None:
            changed = uri + str(params.get("uri")).removeprefix(own)
            self._notify("notifications/resources/updated", {**params, "uri": changed})

        await child.subscriptions.add(await registry.supervisor.meet(child, caller, uri), own, updated)
        self.unsubscribe(uri)
        self._undo[uri] = partial(child.subscriptions.remove, own, updated)

    def unsubscribe(self, uri: str) -> None:
        if undo := self._undo.pop(uri, None):
            undo()

    def close(self) -> None:
        self._endpoint.announcer.listeners.discard(self._list_changed)
        for uri in list(self._undo):
            self.unsubscribe(uri)

    def _list_changed(self, kind: str) -> None:
        if kind in self._kinds:
            self._notify(f"notifications/{kind}/list_changed", {})


async def listen(endpoint: Endpoint, request: Request, caller: Caller, until: asyncio.Event) -> Json:
    """Serves `subscriptions/listen`, which lasts until the client leaves or the gateway stops."""
    wanted = as_object(request.params.get("notifications"))
    tag = {eras.SUBSCRIPTION_ID: request.id}
    held: list[Json] | None = []  # Nothing may come before the acknowledgement.

    def notify(method: str, params: Json) -> None:
        message = notification(method, {**params, "_meta": {**as_object(params.get("_meta")), **tag}})
        request.send(message) if held is None else held.append(message)

    with contextlib.closing(Watcher(endpoint, notify)) as watcher:
        kinds = tuple(kind for kind in eras.LIST_KINDS if wanted.get(f"{kind}ListChanged") is True)
        granted: Json = {f"{kind}ListChanged": True for kind in kinds}
        uris = wanted.get("resourceSubscriptions")
        for uri in uris[:MAX_SUBSCRIPTIONS] if isinstance(uris, list) else ():
            with contextlib.suppress(GatewayError):  # The acknowledgement shows which were left out.
                await watcher.subscribe(str(uri), caller)
                granted.setdefault("resourceSubscriptions", []).append(uri)
        await endpoint.gateway.supervisor.settled()
        endpoint.announcer.begin()
        watcher.watch_lists(kinds)
        early, held = held, None
        notify("notifications/subscriptions/acknowledged", {"notifications": granted})
        for message in early or ():
            request.send(message)
        await until.wait()
    return {"_meta": tag}
