"""One client, on any transport. Each request is served in the era that it is written in."""

from __future__ import annotations

import asyncio
import contextlib
from dataclasses import replace
from functools import partial

from gateway.context import Caller
from gateway.endpoint.methods import Endpoint, text_param
from gateway.endpoint.options import Holder
from gateway.endpoint.relay import Relay
from gateway.endpoint.watching import Watcher, listen
from gateway.errors import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    UNSUPPORTED_VERSION,
    URL_ELICITATION_REQUIRED,
    RpcError,
)
from gateway.protocol import eras, translate
from gateway.protocol.codec import Json, as_object
from gateway.protocol.eras import Era
from gateway.protocol.rpc import Peer, Request, Send

_MAY_ASK = ("tools/call", "prompts/get", "resources/read")
# A client that never says `initialized` may still be asked.
INITIALIZED_SECONDS = 10.0


class Connection:
    def __init__(self, endpoint: Endpoint, send: Send, holder: Holder, *, is_sole: bool = False) -> None:
        self.holder = holder
        self.peer = Peer(send, self._serve, self._on_notification)
        self.ending = asyncio.Event()
        """Set it to end the requests that would otherwise last for ever."""
        self._endpoint = endpoint
        self._supervisor = endpoint.gateway.supervisor
        self._is_sole = is_sole
        self._legacy: Caller | None = None
        self._version = ""
        self._is_initialized = asyncio.Event()
        self._watcher = Watcher(endpoint, self.peer.notify)

    def close(self) -> None:
        self._watcher.close()
        self.peer.close(RpcError(INTERNAL_ERROR, "The client has left."))

    async def _serve(self, request: Request) -> Json:
        is_modern = eras.is_modern(request.params)
        era = Era.MODERN if is_modern else Era.LEGACY
        try:
            result = await (self._serve_modern(request) if is_modern else self._serve_legacy(request))
        except RpcError as error:
            if error.code == URL_ELICITATION_REQUIRED:
                for visit in as_object(error.data).get("elicitations") or ():
                    self._await_visit(as_object(visit))
            raise translate.error_for_client(error, era) from None
        return translate.result_for_client(request.method, result, era, self._version)

    async def _serve_modern(self, request: Request) -> Json:
        meta = request.params["_meta"]
        _check_envelope(meta)
        level = meta.get(eras.LOG_LEVEL) if meta.get(eras.LOG_LEVEL) in eras.LOG_LEVELS else None
        relay = Relay(request, level)
        caller = Caller(
            identity=self.holder.identity,
            profile=self.holder.profile(self._endpoint.gateway.config),
            era=Era.MODERN,
            client=self,
            capabilities=meta[eras.CLIENT_CAPABILITIES],
            info=as_object(meta.get(eras.CLIENT_INFO)) or None,
            log_level=level,
            relays_rounds=True,
            on_progress=relay.progress,
            on_log=relay.log if level else None,
        )
        if self._is_sole and self._supervisor.services.sole_client is None:
            self._become_sole_client(replace(caller, on_progress=None, on_log=None))
        if request.method == "server/discover":
            return {"supportedVersions": [eras.MODERN_VERSION], **await self._endpoint.hello(caller)}
        if request.method == "subscriptions/listen":
            return await listen(self._endpoint, request, caller, self.ending)
        if (method := self._endpoint.methods.get(request.method)) is None:
            raise _no_such(request.method)
        if request.method in _MAY_ASK:
            return await self._endpoint.parking.serve(request, caller, relay, partial(method, request.params))
        return await method(request.params, caller)

    async def _serve_legacy(self, request: Request) -> Json:
        if request.method == "initialize":
            return await self._initialize(request.params)
        if request.method == "ping":
            return {}
        if (client := self._legacy) is None:
            advice = f"Send 'initialize' first, or put {eras.PROTOCOL_VERSION!r} and the capabilities in '_meta'."
            raise RpcError(INVALID_PARAMS, advice)
        for field in eras.ROUND_FIELDS:  # This era has none, and a state must not reach a child unsealed.
            request.params.pop(field, None)
        relay = Relay(request, client.log_level)
        caller = Caller(
            identity=client.identity,
            profile=self.holder.profile(self._endpoint.gateway.config),
            client=self,
            capabilities=client.capabilities,
            info=client.info,
            log_level=client.log_level,
            on_question=partial(self._ask, request.send),
            on_progress=relay.progress,
            on_log=relay.log,
        )
        try:
            if method := self._endpoint.methods.get(request.method):
                return await method(request.params, caller)
            await self._change_interest(request, client, caller)
            return {}
        finally:
            relay.request = None

    async def _change_interest(self, request: Request, client: Caller, caller: Caller) -> None:
        if request.method == "resources/subscribe":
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
            identity=self.holder.identity,
            profile=self.holder.profile(self._endpoint.gateway.config),
            client=self,
            capabilities=as_object(params.get("capabilities")),
            info=as_object(params.get("clientInfo")) or None,
            on_question=self._ask_between_calls,
            on_log=self._log_between_calls,
        )
        if self._is_sole:
            self._become_sole_client(client)
        hello = await self._endpoint.hello(client)
        self._watcher.watch_lists(eras.LIST_KINDS)
        return {"protocolVersion": self._version, "serverInfo": eras.GATEWAY_INFO, **hello}

    def _become_sole_client(self, client: Caller) -> None:
        self._supervisor.services.sole_client = client
        self._supervisor.discover(client.era)

    async def _ask(self, via: Send | None, method: str, params: Json) -> Json:
        params = translate.question_for_client(method, params, Era.LEGACY)
        self._await_visit(params)
        return await self.peer.request(method, params, via=via)

    async def _ask_between_calls(self, method: str, params: Json) -> Json:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._is_initialized.wait(), INITIALIZED_SECONDS)
        return await self._ask(None, method, params)

    def _log_between_calls(self, params: Json) -> None:
        threshold = self._legacy.log_level if self._legacy else None
        if self._is_initialized.is_set() and eras.is_loud_enough(params.get("level"), threshold):
            self.peer.notify("notifications/message", params)

    def _await_visit(self, visit: Json) -> None:
        if self._legacy:
            self._endpoint.await_visit(visit, partial(self.peer.notify, "notifications/elicitation/complete"))

    def _on_notification(self, method: str, params: Json) -> None:
        if method == "notifications/initialized":
            self._is_initialized.set()
        elif method == "notifications/roots/list_changed" and self._is_sole:
            for link in (link for child in self._supervisor.children.values() for link in child.links):
                if link.era is Era.LEGACY:
                    link.peer.notify(method)


def _check_envelope(meta: Json) -> None:
    version = meta[eras.PROTOCOL_VERSION]
    if not isinstance(meta.get(eras.CLIENT_CAPABILITIES), dict) or not isinstance(version, str):
        raise RpcError(INVALID_PARAMS, f"'_meta' needs {eras.PROTOCOL_VERSION!r} and {eras.CLIENT_CAPABILITIES!r}.")
    if version != eras.MODERN_VERSION:
        data = {"supported": [eras.MODERN_VERSION], "requested": version}
        raise RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", data)


def _no_such(method: str) -> RpcError:
    return RpcError(METHOD_NOT_FOUND, f"Method not found: {method[:100]}")
