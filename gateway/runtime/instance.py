"""One process of a server, or one connection to a remote one: started by a call, stopped when idle."""

from __future__ import annotations

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial
from typing import Any

from gateway.context import Caller, Client
from gateway.errors import CallError, Code, GatewayError
from gateway.processes.environment import ProgramNotFound
from gateway.protocol.codec import Json
from gateway.protocol.eras import Era
from gateway.runtime import scopes
from gateway.runtime.changes import Relister, Subscriptions, listen_for_list_changes
from gateway.runtime.connect import Connector
from gateway.runtime.health import Health
from gateway.runtime.link import Link
from gateway.runtime.roots import Roots
from gateway.runtime.server import Server
from gateway.runtime.snapshot import Snapshot, take_snapshot
from gateway.runtime.start_queue import Start
from gateway.runtime.states import AT_REST, Event, Lifecycle, State, Usage
from gateway.settings.specs import ServerSpec
from gateway.tasks import Background

# A call waits out a back-off up to this long. Beyond it, the call fails at once with the last error.
PATIENCE_SECONDS = 2.0
IDLE_CHECK_SECONDS = 1.0
# Each try may run a secret's command, or ask the person to unlock something.
SETUP_RETRY_SECONDS = 30.0


class StopCause(StrEnum):
    IDLE = "idle"
    CRASH = "crash"
    REQUEST = "request"
    UPDATE = "update"
    DAEMON = "daemon"


class Instance:
    """It outlives each of its processes. `on_event` is told of every change of its state."""

    def __init__(
        self,
        key: scopes.ScopeKey,
        server: Server,
        client: Client,
        connector: Connector,
        on_event: Callable[[Instance, Event], None],
    ) -> None:
        self.key = key
        self.server = server
        """Of the workspace that used it last. All its users' servers have the same launch."""
        self.followers = {server}
        """The servers whose snapshots are what this instance lists."""
        self.owner = client if scopes.is_private(key.scope, client) else None
        self.lifecycle = Lifecycle()
        self.era: Era | None = None
        """Set where the server has an instance for each era."""
        self.callers: list[Caller] = []
        """Those who hold a lease. It is not stopped under them."""
        self.roots = Roots(self._reachable_callers, self._asked_for_roots, is_private=self.owner is not None)
        self.subscriptions = Subscriptions()
        self.install_folder = ""
        self.last_stop = StopCause.REQUEST
        self.is_retired = False
        self.is_called = False
        """Whether a call has wanted it, and not only a listing."""
        self.health = Health(server.spec.name)
        self._variables = server.inheritance.variables(for_everyone=scopes.is_for_everyone(key.scope, client))
        self._connector = connector
        self._on_event = on_event
        self._log = connector.log_of(server.spec)
        self._served: dict[str, tuple[Client, Link]] = {}
        self._usage = Usage()
        self._look_now: asyncio.Future[None] | None = None
        self._snapshot: Snapshot | None = None
        self._link: Link | None = None
        self._relister: Relister | None = None
        self._life: tuple[asyncio.Task[None], asyncio.Future[Link | CallError]] | None = None
        self._background = Background()

    @property
    def state(self) -> State:
        return self.lifecycle.state

    @property
    def open_link(self) -> Link | None:
        return self._link if self._link and self._link.is_open else None

    @property
    def pid(self) -> int | None:
        return link.transport.pid if (link := self.open_link) else None

    @property
    def clients(self) -> list[Client]:
        """Those who are still there, and have had an answer from the running process."""
        return [client for client, link in self._served.values() if link is self.open_link]

    @property
    def is_unused(self) -> bool:
        """Whether forgetting it would lose nothing."""
        return self.state in AT_REST and not (self.callers or self.subscriptions or self._served)

    @property
    def is_relisting(self) -> bool:
        return self._relister is not None and not self._relister.is_current.is_set()

    def follow(self, server: Server) -> None:
        self.server = server
        if server not in self.followers:
            self.followers = {server, *(one for one in self.followers if not one.is_retired)}
            if self._snapshot and self.open_link:
                server.snapshots.learn(self._snapshot)

    async def link(self, era: Era) -> Link:
        """The open link, after a start in that era if need be. All who ask during a start share it."""
        while (link := self.open_link) is None:
            task, ready = self._life or self._begin(era)
            if ready.done():  # It is on its way out, and may still hold a port or a lock.
                await asyncio.wait([task])
            elif isinstance(outcome := await asyncio.shield(ready), CallError):
                raise outcome
            else:
                return outcome
        return link

    def release(self, caller: Caller, linger: float | None) -> None:
        self.callers.remove(caller)
        self._usage.note(time.monotonic(), linger)
        if linger is not None and self._look_now and not self._look_now.done():
            self._look_now.set_result(None)  # It may be idle at once.

    def answered(self) -> None:
        self.health.answered()
        if self.lifecycle.failures:
            self._move(Event.RESET)

    def note_served(self, client: Client, link: Link) -> bool:
        """Gives whether the client's previous call went to an earlier process, whose state is gone."""
        _, earlier = self._served.get(client.id, (client, link))
        self._served[client.id] = client, link
        return earlier is not link

    def forget(self, client: Client) -> None:
        self._served.pop(client.id, None)

    async def until_listed(self) -> None:
        """Wait until what the child has announced is in the snapshot."""
        if self._relister:
            await self._relister.is_current.wait()

    async def stop(self) -> None:
        """Stop it now, and forget its failures. The next call starts it again."""
        if self.state is State.RUNNING:
            self.last_stop = StopCause.REQUEST
        if self._life:
            task, _ = self._life
            self._link = None
            self._move(Event.STOP)
            task.cancel()
            await asyncio.wait([task])
        self._move(Event.RESET)

    async def retire(self) -> None:
        """Stop it for good, once its calls are done."""
        self.is_retired = True
        while self.callers:
            await asyncio.sleep(0.05)
        await self.close()

    async def close(self) -> None:
        await self._background.close()

    def keep_running(self, era: Era) -> None:
        """Start it for its subscribers, who wait for updates and so make no call that would."""

        async def come_back() -> None:
            while self.subscriptions and not self.open_link and not self.is_retired:
                await asyncio.sleep(max(0.1, self.lifecycle.pause(time.monotonic())))
                try:
                    await self.link(era)
                except CallError as error:
                    await asyncio.sleep(SETUP_RETRY_SECONDS if error.code == Code.NEEDS_SETUP else 0)

        self._background.start(come_back())

    def _move(self, event: Event) -> None:
        self.lifecycle = self.lifecycle.after(event, time.monotonic())
        self._on_event(self, event)

    def _begin(self, era: Era) -> tuple[asyncio.Task[None], asyncio.Future[Link | CallError]]:
        name = self.server.spec.name
        if (pause := self.lifecycle.pause(time.monotonic())) > PATIENCE_SECONDS:
            text = (
                f"Server {name!r} failed {self.lifecycle.failures} times in a row; try again in {math.ceil(pause)} s."
            )
            raise CallError(Code.START_FAILED, f"{text} {self.server.snapshots.last_error}")

        def ended(_: object) -> None:
            self._life = self._link = self._relister = None
            if not ready.done():
                ready.set_result(CallError(Code.START_FAILED, f"Server {name!r} was stopped while starting."))
            self._move(Event.EXIT)

        self.install_folder = self._connector.install_folder(self.server.spec)
        self._move(Event.START)
        ready: asyncio.Future[Link | CallError] = asyncio.Future()
        task = self._background.start(self._live(era, pause, ready))
        task.add_done_callback(ended)
        self._life = task, ready
        return self._life

    async def _live(self, era: Era, pause: float, ready: asyncio.Future[Link | CallError]) -> None:
        await asyncio.sleep(pause)
        async with contextlib.AsyncExitStack() as stack:
            try:
                # Before its turn, so that a command which hangs holds up no other server's start.
                spec = await self._connector.with_secrets(self.server.spec)
                start = Start(is_urgent=lambda: self.is_called)
                turn = contextlib.nullcontext() if self.server.spec.entry.url else self._connector.starts.turn(start)
                async with turn, asyncio.timeout(self.server.spec.start_timeout):
                    link = await self._start(spec, era, start, stack)
            except (GatewayError, ProgramNotFound, OSError, ValueError) as error:
                failure = self._connector.explain(self.server.spec, error, self._log)
                # No back-off for a missing sign-in: the call after it must work.
                self._failed(failure.message, Event.STOP if failure.code == Code.NEEDS_SETUP else Event.FAIL)
                ready.set_result(failure)
                return
            self._link = link
            ready.set_result(link)
            self._move(Event.READY)
            await self._watch(link)

    async def _start(self, spec: ServerSpec, era: Era, start: Start, stack: contextlib.AsyncExitStack) -> Link:
        snapshots, on_spawn = self.server.snapshots, partial(setattr, start, "pid")
        self._log.begin("Starting")
        self.roots.begin()
        self.health.answered()
        snapshots.reload()
        link = await self._connector.connect(
            self.server, spec, self._variables, era, self._log, self.owner, self.roots.answer, on_spawn
        )
        stack.push_async_callback(link.close, CallError(Code.SERVER_EXITED, f"Server {spec.name!r} was stopped."))
        self._log.note(f"Running in the {link.era} era" + (f" as process {pid}" if (pid := link.transport.pid) else ""))

        async def relist() -> None:
            async with asyncio.timeout(spec.start_timeout):
                self._snapshot = await take_snapshot(link, snapshots.snapshot)
            for server in list(self.followers):
                server.snapshots.learn(self._snapshot)

        relister = self._relister = Relister(link, relist)
        stack.callback(relister.is_current.set)
        link.on_event = lambda method, params: self._on_notification(relister, method, params)
        listen_for_list_changes(link, relister)
        if snapshots.is_stale:
            await relister.list_now()
        else:
            relister.announce()
        link.background.start(relister.run())
        self.subscriptions.move_to(link)
        return link

    async def _watch(self, link: Link) -> None:
        """Returns when the child has died, is idle, or is outdated and has no call."""
        started_at = time.monotonic()
        while link.is_open:
            remaining = self._usage.idle_at(started_at, self.server.spec.idle_timeout) - time.monotonic()
            if remaining <= 0 and not self._is_needed:
                self._log.note("Stopping, as it is idle")
                self.last_stop, self._link = StopCause.IDLE, None
                self._move(Event.STOP)
                return
            if not self.callers and self._connector.install_folder(self.server.spec) not in ("", self.install_folder):
                self._log.note("Stopping, as another version is installed")
                self.last_stop, self._link = StopCause.UPDATE, None
                self._move(Event.STOP)
                self.server.snapshots.reload()
                self.keep_running(link.era)
                return
            self._look_now = asyncio.Future()
            timeout = min(remaining, IDLE_CHECK_SECONDS) if remaining > 0 else IDLE_CHECK_SECONDS
            ends: list[asyncio.Future[Any]] = [link.peer.closed, self._look_now]
            await asyncio.wait(ends, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([link.peer.closed], timeout=PATIENCE_SECONDS)
        reason = link.peer.closed.result() if link.peer.closed.done() else None
        self.last_stop = StopCause.CRASH
        stopped_reading = f"Server {self.server.spec.name!r} stopped reading."
        self._failed(reason.message if isinstance(reason, CallError) else stopped_reading, Event.FAIL)
        self.keep_running(link.era)

    @property
    def _is_needed(self) -> bool:
        holds_state = self.server.spec.keeps_state and any(client.is_connection for client in self.clients)
        return bool(self.callers or self.subscriptions or holds_state)

    def _failed(self, message: str, event: Event) -> None:
        self._move(event)
        self._log.note(message.partition("\n")[0])
        for server in self.followers:
            server.snapshots.note_error(message)

    def _reachable_callers(self) -> Iterator[Caller]:
        yield from self.callers
        if self.owner and self.owner.between_calls:
            yield self.owner.between_calls

    def _asked_for_roots(self, at_start: bool) -> None:
        for server in self.followers:
            server.snapshots.note_roots(asks=True, at_start=at_start)

    def _on_notification(self, relister: Relister, method: str, params: Json) -> None:
        if method.endswith("/list_changed"):
            relister.announce()
        elif method == "notifications/resources/updated":
            self.subscriptions.updated(params)
