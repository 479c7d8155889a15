"""What the panel's page calls. Everything here needs a token, even under `--no-auth`, since it can give consent."""

from __future__ import annotations

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from gateway.builtin.tools import MODEL_PATIENCE_SECONDS
from gateway.context import Caller, ConsentAnswer, ConsentRequest
from gateway.endpoint.http.access import Policy
from gateway.endpoint.http.plain import caller_of
from gateway.endpoint.http.wire import Outbox, Refusal, read_json
from gateway.endpoint.methods import Endpoint, text_param
from gateway.endpoint.panel.page import page
from gateway.endpoint.principal import Principal
from gateway.errors import CallError, GatewayError, UnknownName
from gateway.protocol.codec import Json, as_object, dumps_text, loads
from gateway.protocol.content import value_of
from gateway.stores.tokens import caller_name
from gateway.tools.tool import Tool

logger = logging.getLogger(__name__)

PATH = "/panel"
LOG_LINES = 200
CALLS_SHOWN = 50

Action = Callable[[Json, Caller], Awaitable[Json]]


class Panel:
    """Each action is a POST whose reply is a stream: any `progress` and `consent` events, then `done` or `failed`."""

    def __init__(self, endpoint: Endpoint, policy: Policy) -> None:
        self._endpoint = endpoint
        self._policy = policy
        self._gateway = endpoint.gateway
        self._manager = endpoint.gateway.manager
        self._registry = endpoint.gateway.registries.of(endpoint.client)
        self._questions: dict[tuple[str, str], asyncio.Future[ConsentAnswer]] = {}
        self._actions: dict[str, Action] = {
            "overview": self._overview,
            "server": self._server,
            "tool": self._tool,
            "search": self._search,
            "call": self._call,
            "install": self._install,
            "restart": self._restart,
            "answer": self._answer,
            "save-example": self._save_example,
            "remove-example": self._remove_example,
        }
        policy.open_paths.add(PATH)  # A link cannot carry a header, so the page checks its token itself.

    def routes(self) -> list[Route]:
        return [Route(PATH, self._page), Route(PATH + "/{action}", self, methods=["POST"])]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if not scope["has_token"]:
            raise Refusal(401, "Open the link that `gateway panel` prints.", headers={"www-authenticate": "Bearer"})
        if not self._admits(scope["principal"]):
            raise Refusal(403, "Your profile may not use the panel. Ask the gateway's owner.")
        if (action := self._actions.get(request.path_params["action"])) is None:
            raise Refusal(404, "The panel has no such action.")
        given = as_object(await read_json(request))
        with Outbox(receive) as outbox:
            task = asyncio.create_task(self._perform(action, given, caller_of(request, self._endpoint), outbox))
            try:
                await outbox.stream(send, {})
            finally:
                task.cancel()

    async def _page(self, request: Request) -> Response:
        principal = request.scope["principal"] if request.scope["has_token"] else None
        principal = principal or await self._policy.principal_of(request.query_params.get("token", ""))
        return page(401 if principal is None else 200 if self._admits(principal) else 403)

    def _admits(self, principal: Principal) -> bool:
        profile = principal.profile(self._gateway.config)
        return profile is None or profile.allow_panel

    async def _perform(self, action: Action, given: Json, caller: Caller, outbox: Outbox) -> None:
        async def ask(request: ConsentRequest) -> ConsentAnswer:
            key = secrets.token_hex(16), caller.identity
            self._questions[key] = asyncio.Future()
            outbox.put({"id": key[0], "consent": asdict(request)})
            try:
                return await self._questions[key]
            finally:
                del self._questions[key]

        caller.on_consent = ask
        caller.on_progress = lambda progress: outbox.put({"progress": progress})
        try:
            outbox.put({"id": None, "done": await action(given, caller)})
        except GatewayError as error:
            outbox.put({"id": None, "failed": str(error)})
        except Exception:
            logger.exception("An action of the panel failed")
            outbox.put({"id": None, "failed": "The gateway failed. Its stderr says where."})
        finally:
            outbox.end()

    async def _overview(self, given: Json, caller: Caller) -> Json:
        tools: dict[str, list[str]] = {}
        for tool in self._registry.tools_for(caller):
            tools.setdefault(tool.server, []).append(tool.name)
        return {"servers": [asdict(status) for status in self._manager.statuses(caller)], "tools": tools}

    async def _server(self, given: Json, caller: Caller) -> Json:
        name = text_param(given, "name")
        records = [record for record in reversed(self._gateway.pipeline.record.recent) if record.server == name]
        records = [record for record in records if caller.profile is None or record.caller == caller.identity]
        calls = [{**record._asdict(), "caller": caller_name(record.caller)} for record in records]
        is_known = name in self._registry.servers and caller.may_see(name)
        return {"log": self._manager.log(name, caller, LOG_LINES) if is_known else [], "calls": calls[:CALLS_SHOWN]}

    async def _tool(self, given: Json, caller: Caller) -> Json:
        tool = self._known_tool(given, caller)
        return {**self._registry.describe(tool), "saved": len(tool.saved_examples)}

    async def _search(self, given: Json, caller: Caller) -> Json:
        found = await self._gateway.finder.find(text_param(given, "query"), caller, patience=MODEL_PATIENCE_SECONDS)
        hits = [{"server": tool.server, "name": tool.name, "description": tool.description} for tool in found.tools]
        return {"tools": hits, "note": found.note}

    async def _call(self, given: Json, caller: Caller) -> Json:
        tool, started = self._known_tool(given, caller), time.monotonic()
        if tool.upstream and not self._registry.is_installed(tool.upstream):
            await self._install({"name": tool.server, "tool": tool.full_name}, caller)
            started = time.monotonic()  # The time shown is the tool's own.
        try:
            result = await self._gateway.pipeline.call(tool, given.get("arguments"), caller)
        except CallError as error:
            result = error.as_result()
        return {"result": result, "value": value_of(result), "milliseconds": (time.monotonic() - started) * 1000}

    async def _install(self, given: Json, caller: Caller) -> Json:
        await self._manager.start(text_param(given, "name"), caller, given.get("tool"))
        return {}

    async def _restart(self, given: Json, caller: Caller) -> Json:
        await self._manager.restart(text_param(given, "name"), caller)
        return {}

    async def _answer(self, given: Json, caller: Caller) -> Json:
        question = self._questions.get((text_param(given, "id"), caller.identity))
        if question and not question.done():
            question.set_result(ConsentAnswer(given.get("install") is True, given.get("remember") is True))
        return {}

    async def _save_example(self, given: Json, caller: Caller) -> Json:
        tool = self._known_tool(given, caller)
        example = dumps_text([as_object(given.get("input")), given.get("output")])
        self._registry.examples.add(
            tool.full_name, *loads(tool.upstream.spec.secrets.hide(example) if tool.upstream else example)
        )
        self._registry.changed()
        return {}

    async def _remove_example(self, given: Json, caller: Caller) -> Json:
        self._registry.examples.remove(self._known_tool(given, caller).full_name, as_object(given.get("input")))
        self._registry.changed()
        return {}

    def _known_tool(self, given: Json, caller: Caller) -> Tool:
        tool = self._registry.catalog.by_name.get(name := text_param(given, "name"))
        if tool is None or not tool.is_for(caller):
            raise UnknownName("tool", name, [], "Reload the page.")
        return tool
