"""All instances of one gateway. A call leases the one for its server and its scope key."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection, Iterator, Set
from functools import partial

from gateway.context import LIST_ROOTS, Caller, Client
from gateway.errors import CallError, Code, GatewayError
from gateway.protocol.codec import Json
from gateway.protocol.eras import Era
from gateway.runtime.changes import OnUpdate
from gateway.runtime.connect import Connector
from gateway.runtime.instance import Instance
from gateway.runtime.link import Link
from gateway.runtime.scopes import ScopeKey, is_private, scope_for, scope_key
from gateway.runtime.server import Server
from gateway.runtime.states import Event
from gateway.tasks import Background


class Pool:
    def __init__(self, connector: Connector, on_event: Callable[[Instance, Event], None]) -> None:
        self._connector = connector
        self._on_event = on_event
        # A key has several instances where its clients differ in their roots or, with `protocol: match`, their era.
        self._instances: dict[ScopeKey, list[Instance]] = {}
        self._retiring: set[Instance] = set()
        self._background = Background()
        self._is_closed = False

    def __iter__(self) -> Iterator[Instance]:
        return iter([*(one for group in self._instances.values() for one in group), *self._retiring])

    async def lease(self, server: Server, caller: Caller) -> Lease:
        """Starts nothing. Raises CallError for a server that is retired or not set up."""
        client = caller.client
        depends_on_roots = server.snapshots.asks_for_roots and not is_private(scope_for(server.spec, client), client)
        roots = await caller.roots() if depends_on_roots else None
        return Lease(self, server, caller, self.instance_for(server, caller, roots))

    def instance_for(self, server: Server, caller: Caller, roots: list[Json] | None) -> Instance:
        if self._is_closed:
            raise GatewayError("This gateway is closed. Make calls inside its `async with` block.")
        server.check_usable()
        key = scope_key(server.spec, server.inheritance, caller.client)
        group, era = self._instances.setdefault(key, []), _era_for(server, caller)
        for instance in group:
            if instance.era is era and (roots is None or instance.roots.fit(roots)):
                break
        else:
            group.append(instance := Instance(key, server, caller.client, self._connector, self._on_event))
            instance.era = era
        if roots is not None:
            instance.roots.assigned = roots
        instance.follow(server)
        return instance

    def running(self, servers: Set[Server]) -> list[Instance]:
        """The instances that these servers' snapshots follow."""
        return [instance for instance in self if instance.open_link and not instance.followers.isdisjoint(servers)]

    def used_by(self, server: Server, client: Client) -> list[Instance]:
        """The instances that this client's calls to the server may reach."""
        return list(self._instances.get(scope_key(server.spec, server.inheritance, client), ()))

    def retire_all_but(self, servers: Collection[Server]) -> None:
        """After a change of the config: whatever was started from an entry that is gone ends with its last call."""
        wanted = {server.spec.identity for server in servers}
        self._retire(lambda one: one.server.spec.identity not in wanted)

    def leave(self, client: Client) -> None:
        """The client's own instances end with their last call. Shared ones stay until they are idle."""
        for instance in self:
            instance.forget(client)
        self._retire(lambda one: one.key.holder == client.id or (one.server.is_retired and one.is_unused))

    async def close(self) -> None:
        self._is_closed = True
        instances = list(self)
        await self._background.close()
        await asyncio.gather(*(instance.close() for instance in instances))

    def _retire(self, is_outdated: Callable[[Instance], bool]) -> None:
        for key, group in list(self._instances.items()):
            for instance in list(filter(is_outdated, group)):
                group.remove(instance)
                self._retiring.add(instance)
                self._background.start(self._see_off(instance))
            if not group:
                del self._instances[key]

    async def _see_off(self, instance: Instance) -> None:
        await instance.retire()
        self._retiring.discard(instance)


class Lease:
    """Keeps an instance from being stopped, until it is released."""

    __slots__ = ("_caller", "_pool", "_server", "instance")

    def __init__(self, pool: Pool, server: Server, caller: Caller, instance: Instance) -> None:
        self.instance = instance
        self._pool = pool
        self._server = server
        self._caller = caller
        instance.callers.append(caller)

    async def link(self) -> Link:
        """The instance's link, after a start if need be."""
        self._server.check_usable()
        return self.instance.open_link or await self.instance.link(self._caller.era)

    async def link_for_call(self) -> Link:
        """Like `link`, but a child that asks for roots has this caller's, even if that takes another instance."""
        while True:
            self.instance.is_called = True
            await self.instance.health.until_known(self.instance.open_link)
            link, roots = await self.link(), self.instance.roots
            if link.era is Era.MODERN:
                return link
            has_roots = self._caller.can_answer(LIST_ROOTS)
            if has_roots and not roots.is_settled:
                snapshots = self._server.snapshots
                if not await roots.settle(link, asks_at_start=snapshots.asks_for_roots_at_start):
                    snapshots.note_roots(asks=False, at_start=False)
            if has_roots and roots.went_unanswered and not link.calls.made:
                await self.instance.stop()  # It has done nothing yet, and its next start finds this caller to ask.
            elif roots.assigned is None or self.instance.owner or roots.fit(mine := await self._caller.roots()):
                return link
            else:
                self._move_to(self._pool.instance_for(self._server, self._caller, mine))

    async def subscribe(self, uri: str, on_update: OnUpdate) -> Callable[[], None]:
        """Keeps the instance running, also after the lease, until what this gives is called."""
        instance, link = self.instance, self.instance.open_link
        spec = self._server.spec
        try:
            async with asyncio.timeout(spec.tool_timeout()):
                await instance.subscriptions.add(link, uri, on_update)
        except TimeoutError:
            raise CallError(Code.TIMEOUT, f"Server {spec.name!r} did not answer the subscription. Try again.") from None
        if link is None:
            instance.keep_running(self._caller.era)
        return partial(instance.subscriptions.remove, uri, on_update)

    def release(self, *, linger: float | None = None) -> None:
        """With `linger`, an instance that has had no call is stopped after that long, and not after `idleTimeout`."""
        self.instance.release(self._caller, linger)

    def _move_to(self, instance: Instance) -> None:
        self.release(linger=0)
        self.instance = instance
        instance.callers.append(self._caller)


def _era_for(server: Server, caller: Caller) -> Era | None:
    """With `protocol: match`, the caller's era, unless the server is known not to speak that."""
    if server.spec.entry.protocol != "match":
        return None
    other = Era.LEGACY if caller.era is Era.MODERN else Era.MODERN
    return other if server.snapshots.speaks.get(caller.era) is False else caller.era
