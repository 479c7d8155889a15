"""One gateway for every client that attaches, each in a workspace of its own."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import logging
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import replace

from gateway.context import Caller, Client, Overrides
from gateway.core import Gateway
from gateway.daemon.listener import Attachment, Listener
from gateway.daemon.records import FORMAT, Place, release
from gateway.daemon.report import report
from gateway.endpoint.lines import LineConnection
from gateway.endpoint.methods import Endpoint
from gateway.endpoint.principal import Principal, owner
from gateway.endpoint.serving import serving
from gateway.errors import GatewayError, UsageError, code_of
from gateway.protocol.codec import Json, as_object
from gateway.settings.config import load_config
from gateway.settings.models import Scope
from gateway.settings.source import ConfigSource, unloaded_config_warning
from gateway.settings.workspace import Workspace
from gateway.tasks import Background, on_stop_signal

logger = logging.getLogger(__name__)

CHECK_SECONDS = 0.25
RELEASE_CHECK_SECONDS = 5.0
# The relay that started the daemon gets this long to attach, however short `daemonIdleTimeout` is.
FIRST_CLIENT_SECONDS = 15.0


async def serve(place: Place, on_ready: Callable[[], None]) -> None:
    # The daemon's own workspace starts no server. It gives the settings that hold for all clients.
    config = load_config(ConfigSource(place.home, place.config), replace(Workspace.here(), picks_project=False))
    async with serving(config, warn=logger.debug) as gateway:
        await Daemon(gateway, place).run(on_ready)


class Daemon:
    def __init__(self, gateway: Gateway, place: Place) -> None:
        self._gateway = gateway
        self._place = place
        self._listener = Listener(place, lambda *greeted: self._background.start(self._attend(*greeted)))
        self._clients: dict[Client, Attachment] = {}
        self._lines: set[LineConnection] = set()
        self._background = Background()
        self._stopping = asyncio.Event()
        self._used_at: float | None = None
        self._commands = {
            "serve": self._serve,
            "panel": self._serve_panel,
            "restart": self._restart,
            "status": self._status,
            "stop": self._stop,
        }

    async def run(self, on_ready: Callable[[], None]) -> None:
        on_stop_signal(self._stopping.set)
        await self._listener.open()
        try:
            on_ready()
            await self._until_done()
        finally:
            self._stopping.set()
            self._listener.close()
            await self._background.close()

    async def _until_done(self) -> None:
        started_at = checked_at = time.monotonic()
        while not self._stopping.is_set():
            await asyncio.sleep(CHECK_SECONDS)
            now = time.monotonic()
            if self._clients or self._gateway.jobs:
                self._used_at = now
            elif self._used_at is None:
                if now > started_at + FIRST_CLIENT_SECONDS:
                    return
            elif now >= self._used_at + self._gateway.config.settings.daemon_idle_timeout:
                return
            if now > checked_at + RELEASE_CHECK_SECONDS:
                checked_at = now
                if await asyncio.to_thread(release) != self._place.release and self._would_lose_nothing():
                    return  # At their next request, the relays start the new release.
                if self._listener.is_lost and not self._clients:
                    return
                if self._listener.is_lost:
                    await self._listener.open()

    def _would_lose_nothing(self) -> bool:
        supervisor = self._gateway.supervisor
        is_in_use = any(one.callers or one.clients or one.subscriptions for one in supervisor.pool)
        has_panel = len(self._clients) > len(self._lines)
        is_serving = any(lines.connection.is_busy for lines in self._lines)
        return not (is_in_use or has_panel or is_serving or self._gateway.jobs)

    async def _attend(self, attachment: Attachment, greeting: Json) -> None:
        try:
            command = self._commands.get(str(greeting.get("command")))
            if command is None or greeting.get("format") != FORMAT:
                raise UsageError("The daemon is of another release, and does not know that. Run: gateway daemon stop")
            await command(attachment, greeting)
        except GatewayError as error:
            attachment.reply({"error": code_of(error), "message": str(error)})
        finally:
            attachment.close()

    @contextlib.asynccontextmanager
    async def _client(
        self, attachment: Attachment, greeting: Json, warn: Callable[[str], None]
    ) -> AsyncIterator[Client]:
        """It counts as a client until its jobs have ended too, since they need its workspace."""
        gateway, workspace = self._gateway, Workspace.of(greeting["folder"], greeting["variables"])
        client = Client(workspace)
        self._clients[client], self._used_at = attachment, time.monotonic()
        try:
            await gateway.registries.reload()
            if gateway.registries.problem:
                warn(gateway.registries.problem)
            gateway.registries.open(await asyncio.to_thread(gateway.registries.load, workspace), warn)
            await gateway.registries.locate(Caller(client))
            yield client
            client.has_left = True
            await gateway.jobs.wait_for(lambda job: job.caller.client.workspace is workspace)
        finally:
            del self._clients[client]
            self._used_at = time.monotonic()
            await gateway.registries.close(workspace)
            gateway.supervisor.leave(client)

    async def _serve(self, attachment: Attachment, greeting: Json) -> None:
        options = as_object(greeting.get("options"))
        async with self._client(attachment, greeting, lambda text: attachment.tell_relay(warning=text)) as client:
            config = self._gateway.registries.of(client).config
            principal = owner(config, options.get("profile"))
            client.overrides = Overrides(options.get("expose"), options.get("reply_within"))
            client.window, client.is_resumed = greeting["window"], greeting["is_resumed"]
            with contextlib.closing(Endpoint(self._gateway, client)) as endpoint:
                lines = LineConnection(endpoint, principal, attachment.write, attachment.unsent_bytes)
                attachment.read_into(lines.framer.feed)
                if warning := unloaded_config_warning(config.source, client.workspace.folder):
                    attachment.tell_relay(warning=warning)
                attachment.reply({})
                self._lines.add(lines)
                try:
                    await attachment.closed.wait()
                finally:
                    self._lines.remove(lines)
                    lines.connection.close()

    async def _serve_panel(self, attachment: Attachment, greeting: Json) -> None:
        """The port is open for as long as the command that asked for it runs."""
        await asyncio.to_thread(importlib.import_module, "gateway.endpoint.http.server")  # It takes a second.
        from gateway.endpoint.http.server import HttpOptions, serve_http

        async with self._client(attachment, greeting, logger.debug) as client:
            client.name, client.is_connection, client.default_scope = "panel", False, Scope.USER

            async def stop_when_closed(stop: Callable[[], None]) -> None:
                await attachment.closed.wait()
                stop()

            def on_ready(address: str, stop: Callable[[], None]) -> None:
                attachment.reply({"address": address})
                self._background.start(stop_when_closed(stop))

            with contextlib.closing(Endpoint(self._gateway, client)) as endpoint:
                await serve_http(endpoint, Principal(), HttpOptions(**greeting["options"]), on_ready)

    async def _restart(self, attachment: Attachment, greeting: Json) -> None:
        async with self._client(attachment, greeting, logger.debug) as client:
            client.name = "cli"
            attachment.reply({"restarted": await self._gateway.manager.restart(greeting["server"], Caller(client))})

    async def _status(self, attachment: Attachment, greeting: Json) -> None:
        attached = [client for client in self._clients if client.project and not client.has_left]
        attachment.reply(report(attached, self._gateway.supervisor.pool))

    async def _stop(self, attachment: Attachment, greeting: Json) -> None:
        for other in self._clients.values():
            other.tell_relay(stopped=True)
        attachment.reply({})
        self._stopping.set()
