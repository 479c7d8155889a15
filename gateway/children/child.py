"""One configured server: started by its first call, stopped when idle, restarted with back-off."""

from __future__ import annotations

import asyncio
import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gateway.children.changes import Relister, Subscriptions, listen_for_list_changes
from gateway.children.connect import Services, connect, start_failure
from gateway.children.knowledge import Knowledge
from gateway.children.link import Link
from gateway.children.snapshot import take_snapshot
from gateway.children.states import State, backoff_seconds, state_at_rest
from gateway.errors import CallError, Code, GatewayError
from gateway.processes.environment import ProgramNotFound
from gateway.processes.log import ServerLog
from gateway.protocol.codec import Json
from gateway.protocol.eras import Era
from gateway.settings.specs import ServerSpec
from gateway.tasks import Background

# A call waits out a back-off up to this long. Beyond it, the call fails at once with the last error.
PATIENCE_SECONDS = 2.0
IDLE_CHECK_SECONDS = 1.0


@dataclass
class _Run:
    """One life of one process. With `"protocol": "match"` there may be one for each era."""

    ready: asyncio.Future[Link | CallError] = field(default_factory=asyncio.Future)
    link: Link | None = None
    relister: Relister | None = None
    task: asyncio.Task[None] = field(init=False)


class Child:
    def __init__(
        self, spec: ServerSpec, services: Services, on_offer: Callable[[], None], on_state: Callable[[], None]
    ) -> None:
        self.spec = spec
        self.log = ServerLog(services.source.home.logs, spec.name, spec.secrets)
        self.known = Knowledge(spec, services, on_offer)
        self.subscriptions = Subscriptions()
        self.users = 0
        self.starts = 0
        self.restarts = 0
        self.install_folder = ""
        self._services = services
        self._on_state = on_state
        self._runs: dict[Era | None, _Run] = {}
        self._background = Background()
        self._failures = 0
        self._retry_at = 0.0
        self._used_at = 0.0
        self._linger: float | None = None
        self._is_retired = False

    @property
    def state(self) -> State:
        installer = self._services.installer
        if self._runs:
            return State.RUNNING if self.links else State.STARTING
        if self.spec.problem:
            return State.NEEDS_SETUP
        if installer.is_installing(self.spec):
            return State.INSTALLING
        return state_at_rest(self._failures) if installer.is_ready(self.spec) else State.NOT_INSTALLED

    @property
    def links(self) -> list[Link]:
        return [run.link for run in self._runs.values() if run.link and run.link.is_open]

    def open_link(self, era: Era) -> Link | None:
        run = self._runs.get(self._slot(era))
        return run.link if run and run.link and run.link.is_open else None

    async def link(self, era: Era) -> Link:
        """The link for a caller of this era. All who ask while the child starts share that start."""
        while (link := self.open_link(era)) is None:
            slot = self._slot(era)
            if (run := self._runs.get(slot)) is None:
                run = self._begin(slot, era)
            if run.ready.done():  # It is on its way out, and may still hold a port or a lock.
                await asyncio.wait([run.task])
            elif isinstance(outcome := await asyncio.shield(run.ready), CallError):
                raise outcome
            else:
                return outcome
        return link

    def acquire(self) -> None:
        """Keeps the child from being stopped until `release`."""
        self.users += 1

    def release(self, *, linger: float | None = None) -> None:
        """With `linger`, an otherwise unused child is stopped after that many seconds, not after `idleTimeout`."""
        self.users -= 1
        if linger is None or not self._used_at or self._linger is not None:
            self._used_at, self._linger = time.monotonic(), linger

    def answered(self) -> None:
        self._failures = 0

    async def settled(self) -> None:
        """Wait until what the child has announced is listed."""
        for run in list(self._runs.values()):
            if run.relister:
                await run.relister.is_current.wait()

    async def stop(self) -> None:
        """Stop it now, and forget its failures. The next call starts it again."""
        await self._background.close()
        self._failures, self._retry_at = 0, 0.0

    def take_subscriptions(self, predecessor: Child) -> None:
        """Clients keep watching a resource when its server's entry is edited."""
        self.subscriptions, predecessor.subscriptions = predecessor.subscriptions, self.subscriptions
        if self.subscriptions and not self.spec.problem and self._services.installer.is_ready(self.spec):
            self._background.start(self._come_back(self.subscriptions.detach()))

    async def retire(self) -> None:
        """Stop it for good, once its calls are done."""
        self._is_retired = True
        while self.users:
            await asyncio.sleep(0.05)
        await self.stop()

    def _slot(self, era: Era) -> Era | None:
        if self.spec.entry.protocol != "match":
            return None
        other = Era.LEGACY if era is Era.MODERN else Era.MODERN
        run = self._runs.get(other)
        return other if run and self.known.speaks.get(era) is False and era not in self._runs else era

    def _begin(self, slot: Era | None, era: Era) -> _Run:
        if (wait := self._retry_at - time.monotonic()) > PATIENCE_SECONDS:
            pause = (
                f"Server {self.spec.name!r} failed {self._failures} times in a row; try again in {math.ceil(wait)} s."
            )
            raise CallError(Code.START_FAILED, f"{pause} {self.known.last_error}")
        run = self._runs[slot] = _Run()
        run.task = self._background.start(self._live(run, era))
        run.task.add_done_callback(lambda _: self._end(slot, run))
        return run

    def _end(self, slot: Era | None, run: _Run) -> None:
        del self._runs[slot]
        if not run.ready.done():
            run.ready.set_result(CallError(Code.START_FAILED, f"Server {self.spec.name!r} was stopped while starting."))
        self._on_state()

    async def _live(self, run: _Run, era: Era) -> None:
        await asyncio.sleep(max(0, self._retry_at - time.monotonic()))
        async with contextlib.AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(self.spec.start_timeout):
                    link = await self._start(run, era, stack)
            except (GatewayError, ProgramNotFound, OSError, ValueError) as error:
                failure = start_failure(self.spec, error, self.log, self._services.source)
                # No back-off for a missing sign-in: the call after it must work.
                (self.known.note_error if failure.code == Code.NEEDS_SETUP else self._failed)(failure.message)
                run.ready.set_result(failure)
                return
            run.link = link
            run.ready.set_result(link)
            self._on_state()
            await self._keep(link)

    async def _start(self, run: _Run, era: Era, stack: contextlib.AsyncExitStack) -> Link:
        install = self._services.installer.find(self.spec.package)
        self.install_folder = install.folder if install else ""
        self.starts += 1
        self.restarts += bool(self._failures)
        self.log.begin("Starting")
        self._on_state()
        self.known.reload()
        link = await connect(self.spec, era, self.known.speaks, self._input_schema, self.log, self._services)
        stack.push_async_callback(link.close, CallError(Code.SERVER_EXITED, f"Server {self.spec.name!r} was stopped."))
        self.log.note(f"Running in the {link.era} era" + (f" as process {pid}" if (pid := link.transport.pid) else ""))

        async def relist() -> None:
            async with asyncio.timeout(self.spec.start_timeout):
                self.known.learn(await take_snapshot(link, self.known.snapshot))

        relister = run.relister = Relister(link, relist)
        stack.callback(relister.is_current.set)
        link.on_event = lambda method, params: self._on_event(relister, method, params)
        listen_for_list_changes(link, relister)
        if self.known.is_stale:
            await relister.list_now()
        else:
            relister.announce()
        link.background.start(relister.run())
        self.subscriptions.move_to(link)
        return link

    async def _keep(self, link: Link) -> None:
        """Returns when the child has died or is idle."""
        started_at = time.monotonic()
        while link.is_open:
            if (remaining := self._idle_in(started_at)) <= 0:
                self.log.note("Stopping, as it is idle")
                return
            await asyncio.wait([link.peer.closed], timeout=min(remaining, IDLE_CHECK_SECONDS))
        await asyncio.wait([link.peer.closed], timeout=PATIENCE_SECONDS)
        reason = link.peer.closed.result() if link.peer.closed.done() else None
        self._failed(reason.message if isinstance(reason, CallError) else f"Server {self.spec.name!r} stopped reading.")
        if self.subscriptions and not self._is_retired:
            self._background.start(self._come_back(link.era))

    def _idle_in(self, started_at: float) -> float:
        limit = self.spec.idle_timeout or math.inf
        if self.users or self.subscriptions:
            return max(0.05, min(limit, IDLE_CHECK_SECONDS if self._used_at else 0.05))
        if self._linger is not None and self.spec.idle_timeout:
            limit = min(limit, self._linger)
        return max(self._used_at, started_at) + limit - time.monotonic()

    async def _come_back(self, era: Era) -> None:
        """Clients that wait for updates make no call that would restart the child."""
        while self.subscriptions and not self.links:
            await asyncio.sleep(max(0.1, self._retry_at - time.monotonic()))
            with contextlib.suppress(CallError):
                await self.link(era)

    def _failed(self, message: str) -> None:
        self._failures += 1
        self._retry_at = time.monotonic() + backoff_seconds(self._failures)
        self.log.note(message.partition("\n")[0])
        self.known.note_error(message)

    def _on_event(self, relister: Relister, method: str, params: Json) -> None:
        if method.endswith("/list_changed"):
            relister.announce()
        elif method == "notifications/resources/updated":
            self.subscriptions.updated(params)
        elif method == "notifications/elicitation/complete":
            self._services.on_elicitation_complete(params)

    def _input_schema(self, name: str) -> Any:
        tools = self.known.snapshot.tools if self.known.snapshot else []
        return next((tool.get("inputSchema") for tool in tools if tool["name"] == name), None)
