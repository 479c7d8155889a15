"""An open connection to a child. It takes calls from either era and speaks the child's."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from gateway.context import LIST_ROOTS, Caller, Client
from gateway.deadline import Deadline
from gateway.errors import INTERNAL_ERROR, URL_ELICITATION_REQUIRED, Code, GatewayError, NotDelivered, RpcError
from gateway.protocol import eras, translate
from gateway.protocol.codec import Json, as_object, without
from gateway.protocol.eras import Era
from gateway.protocol.rpc import Peer, Request
from gateway.runtime.calls_in_flight import VISIT_COMPLETE, CallsInFlight
from gateway.runtime.task_calls import outcome_of, without_task
from gateway.runtime.transport import Transport
from gateway.tasks import Background

MAX_ROUNDS = 25
CALLER_KEY = "gateway/caller"
WINDOW_KEY = "gateway/window"

OnRoots = Callable[["Link", Json], Awaitable[Json]]


class Link:
    def __init__(self, transport: Transport, owner: Client | None, on_roots: OnRoots, *, names_callers: bool) -> None:
        self.transport = transport
        self.peer = Peer(transport.send, self._on_request, self._on_notification)
        self.calls = CallsInFlight(owner)
        self.background = Background()
        self.era = Era.LEGACY
        self.hello: Json = {}
        """The child's answer to `initialize` or `server/discover`."""
        self.on_event: Callable[[str, Json], None] = lambda method, params: None
        self.opened_at = 0.0
        """When its handshake ended, by the event loop's clock."""
        self._owner = owner
        self._on_roots = on_roots
        self._names_callers = names_callers
        self._log_level: str | None = None

    @property
    def is_open(self) -> bool:
        return not self.peer.closed.done() and self.transport.is_usable

    @property
    def declared_capabilities(self) -> Json:
        """A legacy child learns them once. If it serves one client only, it hears that client's own."""
        caller = self._owner and self._owner.between_calls
        return eras.routed(caller.capabilities) if caller else eras.ROUTED_CAPABILITIES

    def capability(self, name: str) -> Json | None:
        declared = as_object(self.hello.get("capabilities")).get(name)
        return None if declared is None else as_object(declared)

    async def request(self, method: str, params: Json) -> Json:
        """A request of the gateway's own, for no caller."""
        meta = {"_meta": eras.envelope(self.declared_capabilities)} if self.era is Era.MODERN else {}
        return await self.peer.request(method, {**params, **meta})

    async def call(
        self, method: str, params: Json, caller: Caller, deadline: Deadline | None = None, *, as_task: bool = False
    ) -> Json:
        if not self.is_open:
            raise NotDelivered(Code.SERVER_EXITED, "The server stopped before it got this call. Try again.")
        token = self.calls.begin(caller, deadline)
        meta: Json = {"progressToken": token}
        if self._names_callers:
            meta[CALLER_KEY] = caller.identity
            if caller.client.window:
                meta[WINDOW_KEY] = caller.client.window
        abandoned = False
        try:
            if self.era is Era.MODERN:
                return await self._call_modern(method, params, meta, caller, deadline)
            params = translate.params_for_child(params, self.era, meta)
            if not as_task:
                return await self._call_legacy(method, params, caller, deadline)
            created = await self._call_legacy(method, {**params, "task": {}}, caller, deadline)
            return await outcome_of(created, self.peer, self.background, caller, deadline)
        except asyncio.CancelledError:
            abandoned = True
            raise
        finally:
            self.calls.end(token, abandoned=abandoned)

    async def close(self, reason: GatewayError) -> None:
        self.peer.close(reason)
        try:
            await self.background.close()
        finally:
            await self.transport.close()

    async def _call_modern(
        self, method: str, params: Json, meta: Json, caller: Caller, deadline: Deadline | None
    ) -> Json:
        level = (caller.log_level or "debug") if caller.on_log else None
        meta |= eras.envelope(eras.routed(caller.capabilities), caller.info, level)
        params = translate.params_for_child(params, self.era, meta)
        for _ in range(MAX_ROUNDS):
            try:
                result = await self.peer.request(method, params)
            except RpcError as error:
                raise translate.error_from_modern_child(method, error) from None
            if caller.relays_rounds or not eras.needs_input(result):
                return result
            answers = await _ask_all(caller, as_object(result.get("inputRequests")), deadline)
            state = {"requestState": result["requestState"]} if "requestState" in result else {}
            params = {**without(params, *eras.ROUND_FIELDS), **state, "inputResponses": answers}
        raise RpcError(INTERNAL_ERROR, f"The server still wanted input after {MAX_ROUNDS} rounds.")

    async def _call_legacy(self, method: str, params: Json, caller: Caller, deadline: Deadline | None) -> Json:
        if caller.log_level and (not self._log_level or not eras.is_loud_enough(caller.log_level, self._log_level)):
            await self._lower_log_level(caller.log_level)
        try:
            return await self.peer.request(method, params)
        except RpcError as error:
            if error.code != URL_ELICITATION_REQUIRED:
                raise
            visits = as_object(error.data).get("elicitations") or []
            if caller.era is Era.LEGACY:
                for visit in visits:
                    self.calls.await_visit(as_object(visit), caller)
                raise
            # The modern era has no such error: there, the visit is a question, and the call is repeated after it.
            asked = {str(n): {"method": "elicitation/create", "params": visit} for n, visit in enumerate(visits)}
            answers = await _ask_all(caller, asked, deadline)
            if not answers or any(answer.get("action") != "accept" for answer in answers.values()):
                raise
        return await self.peer.request(method, params)

    async def _lower_log_level(self, level: str) -> None:
        """The child's level is the lowest that any caller wanted. Each client's own is applied on the way out."""
        self._log_level = level
        if self.capability("logging") is not None:
            with contextlib.suppress(RpcError):
                await self.request("logging/setLevel", {"level": level})

    async def _on_request(self, request: Request) -> Json:
        if request.method == LIST_ROOTS:
            return await self._on_roots(self, request.params)
        return {} if request.method == "ping" else await self.calls.ask(request.method, without_task(request.params))

    def _on_notification(self, method: str, params: Json) -> None:
        if method == "notifications/progress":
            self.calls.progress(params)
        elif method == "notifications/message":
            self.calls.log(params)
        elif method == VISIT_COMPLETE:
            self.calls.visit_completed(params)
        else:
            self.on_event(method, params)


async def _ask_all(caller: Caller, questions: Json, deadline: Deadline | None) -> Json:
    asking = {
        key: asyncio.create_task(
            caller.ask(str(as_object(asked).get("method")), as_object(as_object(asked).get("params")))
        )
        for key, asked in questions.items()
    }
    try:
        with deadline.paused() if deadline else contextlib.nullcontext():
            return dict(zip(asking, await asyncio.gather(*asking.values()), strict=True))
    finally:
        for task in asking.values():
            task.cancel()
