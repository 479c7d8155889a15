"""One client, on any transport. Each request is served in the era that it is written in."""

from __future__ import annotations

import asyncio
import contextlib
import time
from dataclasses import replace
from functools import partial

from gateway.context import Caller, Client
from gateway.endpoint.methods import Endpoint, Method, text_param
from gateway.endpoint.notifier import Notifier
from gateway.endpoint.principal import Principal
from gateway.endpoint.watching import Watcher, listen
from gateway.errors import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    UNSUPPORTED_VERSION,
    RpcError,
)
from gateway.protocol import eras, translate
from gateway.protocol.codec import Json, as_object
from gateway.protocol.eras import Era
from gateway.protocol.rpc import Peer, Request, Send
from gateway.tasks import Background

LISTEN = "subscriptions/listen"
_MAY_ASK = ("tools/call", "prompts/get", "resources/read")
# A client that never says `initialized` may still be asked.
INITIALIZED_SECONDS = 10.0


class Connection:
    def __init__(self, endpoint: Endpoint, send: Send, principal: Principal, client: Client) -> None:
        self.principal = principal
        self.client = client
        # A late answer to a question of the last daemon's must not be taken for the answer to a new one.
        first_id = time.time_ns() // 1000 % 2**30 if client.is_resumed else 1
        self.peer = Peer(send, self._serve, self._on_notification, first_id=first_id)
        self.ending = asyncio.Event()
        """Set it to end the requests that would otherwise last for ever."""
        self._endpoint = endpoint
        self._gateway = endpoint.gateway
        self._legacy: Caller | None = None
        self._version = ""
        self._is_initialized = asyncio.Event()
        self._watcher = Watcher(endpoint, client, self.peer.notify)
        self._background = Background()

    @property
    def is_busy(self) -> bool:
        """Whether it has a request in hand that will end by itself."""
        return any(method != LISTEN for method in self.peer.serving) or bool(self._endpoint.parked_calls)

    def close(self) -> None:
        self._gateway.supervisor.note_disconnected(self.client)
        self._watcher.close()
        self._background.cancel()
        self.peer.close(RpcError(INTERNAL_ERROR, "The client has left."))
        if self.client.is_connection:
            self._gateway.supervisor.leave(self.client)

    async def _serve(self, request: Request) -> Json:
        is_modern = eras.is_modern(request.params)
        era = Era.MODERN if is_modern else Era.LEGACY
        try:
            result = await (self._serve_modern(request) if is_modern else self._serve_legacy(request))
        except RpcError as error:
            raise translate.error_for_client(error, era) from None
        return translate.result_for_client(request.method, result, era, self._version)

    async def _serve_modern(self, request: Request) -> Json:
        meta = request.params["_meta"]
        _check_envelope(meta)
        level = meta.get(eras.LOG_LEVEL) if meta.get(eras.LOG_LEVEL) in eras.LOG_LEVELS else None
        notifier = Notifier(request, level)
        caller = Caller(
            self.client,
            identity=self.principal.identity,
            profile=self.principal.profile(self._gateway.config),
            era=Era.MODERN,
            capabilities=meta[eras.CLIENT_CAPABILITIES],
            info=as_object(meta.get(eras.CLIENT_INFO)) or None,
            log_level=level,
            relays_rounds=True,
            on_progress=notifier.progress,
            on_log=notifier.log if level else None,
        )
        if self.client.is_connection and self.client.between_calls is None:
            await self._greet(replace(caller, on_progress=None, on_log=None))
        if request.method == "server/discover":
            return {"supportedVersions": [eras.MODERN_VERSION], **await self._endpoint.hello(caller)}
        if request.method == LISTEN:
            return await listen(self._endpoint, request, caller, self.ending)
        if (method := self._endpoint.methods.get(request.method)) is None:
            raise _no_such(request.method)
        if request.method in _MAY_ASK:
            work = partial(self._in_project, method, request.params)
            return await self._endpoint.parked_calls.serve(request, caller, work)
        return await self._in_project(method, request.params, caller)

    async def _serve_legacy(self, request: Request) -> Json:
        if request.method == "initialize":
            return await self._initialize(request.params)
        if request.method == "ping":
            return {}
        if (client := self._legacy) is None:
            advice = f"Send 'initialize' first, or put {eras.PROTOCOL_VERSION!r} and the capabilities in '_meta'."
            raise RpcError(INVALID_PARAMS, advice)
        for field in eras.ROUND_FIELDS:  # This era has none, and a state must not reach a child unsigned.
            request.params.pop(field, None)
        notifier = Notifier(request, client.log_level)
        caller = Caller(
            self.client,
            identity=client.identity,
            profile=self.principal.profile(self._gateway.config),
            capabilities=client.capabilities,
            info=client.info,
            log_level=client.log_level,
            on_question=partial(self._ask, request.send),
            on_progress=notifier.progress,
            on_log=notifier.log,
        )
        try:
            if method := self._endpoint.methods.get(request.method):
                return await self._in_project(method, request.params, caller)
            await self._change_interest(request, client, caller)
            return {}
        finally:
            notifier.request = None

    async def _change_interest(self, request: Request, client: Caller, caller: Caller) -> None:
        if request.method == "resources/subscribe":
            await self._locate(caller)
            await self._watcher.subscribe(text_param(request.params, "uri"), caller)
        elif request.method == "resources/unsubscribe":
            self._watcher.unsubscribe(text_param(request.params, "uri"))
        elif request.method != "logging/setLevel":
            raise _no_such(request.method)
        elif request.params.get("level") in eras.LOG_LEVELS:
            client.log_level = request.params["level"]
        else:
            raise RpcError(INVALID_PARAMS, f"'level' must be one of: {', '.join(eras.LOG_LEVELS)}.")

    async def _initialize(self, params: Json) -> Json:
        wanted = params.get("protocolVersion")
        self._version = wanted if wanted in eras.LEGACY_VERSIONS else eras.LEGACY_VERSIONS[-1]
        client = self._legacy = Caller(
            self.client,
            identity=self.principal.identity,
            profile=self.principal.profile(self._gateway.config),
            capabilities=as_object(params.get("capabilities")),
            info=as_object(params.get("clientInfo")) or None,
            on_question=self._ask_between_calls,
            on_log=self._log_between_calls,
        )
        self.client.on_notification = self.peer.notify
        await self._greet(client)
        hello = await self._endpoint.hello(client)
        self._watcher.watch_lists(eras.LIST_KINDS)
        if self.client.is_resumed and self._is_initialized.is_set():  # Anything may have changed while no daemon ran.
            self._watcher.announce_all()
        return {"protocolVersion": self._version, "serverInfo": eras.GATEWAY_INFO, **hello}

    async def _greet(self, between_calls: Caller) -> None:
        """Take in who the client is, and begin to list the servers that were never listed."""
        self.client.between_calls = between_calls
        self.client.name = str(as_object(between_calls.info).get("name") or "")[:200]
        await self._gateway.registries.locate(Caller(self.client, between_calls.identity))  # It cannot be asked yet.
        self._gateway.supervisor.note_connected(self.client)
        self._endpoint.discover(self._endpoint.registry(between_calls))

    async def _in_project(self, method: Method, params: Json, caller: Caller) -> Json:
        await self._locate(caller)
        return await method(params, caller)

    async def _locate(self, caller: Caller) -> None:
        before = self._endpoint.registry(caller)
        await self._gateway.registries.locate(caller)
        if (registry := self._endpoint.registry(caller)) is not before:
            self._endpoint.discover(registry)
            self._endpoint.announcer.moved(self.client, before, registry)

    async def _ask(self, via: Send | None, method: str, params: Json) -> Json:
        params = translate.question_for_client(method, params, Era.LEGACY)
        return await self.peer.request(method, params, via=via)

    async def _ask_between_calls(self, method: str, params: Json) -> Json:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._is_initialized.wait(), INITIALIZED_SECONDS)
        return await self._ask(None, method, params)

    def _log_between_calls(self, params: Json) -> None:
        threshold = self._legacy.log_level if self._legacy else None
        if self._is_initialized.is_set() and eras.is_loud_enough(params.get("level"), threshold):
            self.peer.notify("notifications/message", params)

    def _on_notification(self, method: str, params: Json) -> None:
        if method == "notifications/initialized":
            self._is_initialized.set()
        elif method == "notifications/roots/list_changed":
            self._gateway.supervisor.roots_changed(self.client)
            if (
                self._legacy and self.client is self._endpoint.client
            ):  # Over HTTP, it may have no stream to be asked on.
                self._background.start(self._locate(self._legacy))


def _check_envelope(meta: Json) -> None:
    version = meta[eras.PROTOCOL_VERSION]
    if not isinstance(meta.get(eras.CLIENT_CAPABILITIES), dict) or not isinstance(version, str):
        raise RpcError(INVALID_PARAMS, f"'_meta' needs {eras.PROTOCOL_VERSION!r} and {eras.CLIENT_CAPABILITIES!r}.")
    if version != eras.MODERN_VERSION:
        data = {"supported": [eras.MODERN_VERSION], "requested": version}
        raise RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", data)


def _no_such(method: str) -> RpcError:
    return RpcError(METHOD_NOT_FOUND, f"Method not found: {method[:100]}")
