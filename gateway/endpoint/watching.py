"""A client's standing interest in changes: of lists, and of single resources."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable
from typing import NamedTuple

from gateway.context import Caller, Client
from gateway.endpoint.methods import Endpoint
from gateway.errors import CallError, Code, GatewayError
from gateway.protocol import eras
from gateway.protocol.codec import Json, as_object
from gateway.protocol.rpc import Request, notification
from gateway.runtime.server import Server
from gateway.runtime.supervisor import LINGER_SECONDS
from gateway.tasks import Background
from gateway.tools.registry import Registry

MAX_SUBSCRIPTIONS = 1000


class _Subscription(NamedTuple):
    server: Server
    own_uri: str
    caller: Caller
    undo: Callable[[], None]


class Watcher:
    def __init__(self, endpoint: Endpoint, client: Client, notify: Callable[[str, Json], None]) -> None:
        self._endpoint = endpoint
        self._client = client
        self._supervisor = endpoint.gateway.supervisor
        self._registries = endpoint.gateway.registries
        self._notify = notify
        self._kinds: tuple[str, ...] = ()
        self._subscriptions: dict[str, _Subscription] = {}
        self._background = Background()

    def watch_lists(self, kinds: tuple[str, ...]) -> None:
        self._kinds = kinds
        self._endpoint.announcer.listeners[self._list_changed] = self._client

    def announce_all(self) -> None:
        for kind in self._kinds:
            self._list_changed(kind)

    async def subscribe(self, uri: str, caller: Caller) -> None:
        if len(self._subscriptions) >= MAX_SUBSCRIPTIONS:
            raise CallError(Code.TOO_LARGE, f"One client may watch {MAX_SUBSCRIPTIONS} resources. Unsubscribe first.")
        registry = self._endpoint.registry(caller)
        await registry.settled()
        server, own_uri = registry.resources.find(uri, caller)
        await self._supervisor.ensure_started(server, caller, uri)
        await self._subscribe_at(server, uri, own_uri, caller)

    def unsubscribe(self, uri: str) -> None:
        if subscription := self._subscriptions.pop(uri, None):
            subscription.undo()
            if not self._subscriptions:
                self._registries.watchers.remove(self._follow_edits)

    def close(self) -> None:
        self._endpoint.announcer.listeners.pop(self._list_changed, None)
        self._background.cancel()
        for uri in list(self._subscriptions):
            self.unsubscribe(uri)

    async def _subscribe_at(self, server: Server, uri: str, own_uri: str, caller: Caller) -> None:
        def updated(params: Json) -> None:
            changed = uri + str(params.get("uri")).removeprefix(own_uri)
            self._notify("notifications/resources/updated", {**params, "uri": changed})

        lease = await self._supervisor.pool.lease(server, caller)
        try:
            undo = await lease.subscribe(own_uri, updated)
        finally:
            lease.release(linger=LINGER_SECONDS)
        self.unsubscribe(uri)
        if not self._subscriptions:
            self._registries.watchers.append(self._follow_edits)
        self._subscriptions[uri] = _Subscription(server, own_uri, caller, undo)

    def _follow_edits(self, registry: Registry) -> None:
        """A client keeps watching a resource when its server's entry is edited."""
        for uri, old in self._subscriptions.items() if registry is self._registries.of(self._client) else ():
            server = registry.servers.get(old.server.spec.name)
            if server and server is not old.server and not server.spec.problem and registry.is_installed(server):
                self._subscriptions[uri] = old._replace(server=server)
                caller = self._client.between_calls or Caller(self._client, old.caller.identity, era=old.caller.era)
                self._background.start(self._subscribe_at(server, uri, old.own_uri, caller))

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

    with contextlib.closing(Watcher(endpoint, caller.client, notify)) as watcher:
        kinds = tuple(kind for kind in eras.LIST_KINDS if wanted.get(f"{kind}ListChanged") is True)
        granted: Json = {f"{kind}ListChanged": True for kind in kinds}
        uris = wanted.get("resourceSubscriptions")
        for uri in uris[:MAX_SUBSCRIPTIONS] if isinstance(uris, list) else ():
            with contextlib.suppress(GatewayError):  # The acknowledgement shows which were left out.
                await watcher.subscribe(str(uri), caller)
                granted.setdefault("resourceSubscriptions", []).append(uri)
        await endpoint.registry(caller).settled()
        endpoint.announcer.begin(endpoint.registry(caller))
        watcher.watch_lists(kinds)
        early, held = held, None
        notify("notifications/subscriptions/acknowledged", {"notifications": granted})
        for message in early or ():
            request.send(message)
        await until.wait()
    return {"_meta": tag}
