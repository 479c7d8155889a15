"""The MCP methods that are the same in both eras."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from gateway.context import Caller, Client
from gateway.core import Gateway
from gateway.endpoint.announcer import Announcer
from gateway.endpoint.instructions import Instructions
from gateway.endpoint.pages import Pages
from gateway.endpoint.parked_calls import ParkedCalls
from gateway.endpoint.principal import Principal
from gateway.errors import INVALID_PARAMS, METHOD_NOT_FOUND, RESOURCE_NOT_FOUND, CallError, Code, RpcError
from gateway.protocol import apps
from gateway.protocol.codec import Json, as_object
from gateway.results.references import is_reference
from gateway.tools.registry import Registry
from gateway.tools.view import ClientView

Method = Callable[[Json, Caller], Coroutine[Any, Any, Json]]

CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "completions": {},
    "logging": {},
}


class Endpoint:
    """One way in to the gateway. On a stream, `client` is its one client; over HTTP, the pattern for all of them."""

    def __init__(self, gateway: Gateway, client: Client) -> None:
        self.gateway = gateway
        self.client = client
        self.announcer = Announcer(gateway.registries, client)
        self.parked_calls = ParkedCalls(gateway.stores, gateway.jobs)
        self._instructions = Instructions()
        self._pages = Pages()
        self.methods: dict[str, Method] = {
            "tools/list": self._list_tools,
            "tools/call": self._call_tool,
            "prompts/list": self._list_prompts,
            "prompts/get": self._get_prompt,
            "resources/list": self._list_resources,
            "resources/templates/list": self._list_templates,
            "resources/read": self._read_resource,
            "completion/complete": self._complete,
        }

    def registry(self, caller: Caller) -> Registry:
        return self.gateway.registries.of(caller.client)

    def new_client(self, principal: Principal, *, has_session: bool) -> Client:
        """For a session over HTTP, or for one request outside any."""
        client_id = secrets.token_hex(8) if has_session else principal.identity
        return replace(self.client, id=client_id, is_connection=has_session)

    def discover(self, registry: Registry) -> None:
        registry.discover_for(self.client.between_calls or Caller(self.client))

    async def hello(self, caller: Caller) -> Json:
        registry = self.registry(caller)
        await registry.settled()
        extensions: Json = {"extensions": {apps.EXTENSION: {}}} if apps.shows_views(caller.capabilities) else {}
        instructions = self._instructions.at_start(ClientView(registry, caller))
        return {"capabilities": CAPABILITIES | extensions, "instructions": instructions}

    def close(self) -> None:
        self.announcer.close()
        self.parked_calls.close()

    async def _view_to_list(self, params: Json, caller: Caller) -> ClientView:
        if params.get("cursor"):
            raise RpcError(INVALID_PARAMS, "The gateway gave no such cursor: its lists have one page. Ask without it.")
        registry = self.registry(caller)
        await registry.settled()
        self.announcer.begin(registry)
        return ClientView(registry, caller)

    async def _list_tools(self, params: Json, caller: Caller) -> Json:
        return {"tools": (await self._view_to_list(params, caller)).tools()}

    async def _list_prompts(self, params: Json, caller: Caller) -> Json:
        return {"prompts": (await self._view_to_list(params, caller)).prompts()}

    async def _list_resources(self, params: Json, caller: Caller) -> Json:
        return {"resources": (await self._view_to_list(params, caller)).resources(templates=False)}

    async def _list_templates(self, params: Json, caller: Caller) -> Json:
        return {"resourceTemplates": (await self._view_to_list(params, caller)).resources(templates=True)}

    async def _call_tool(self, params: Json, caller: Caller) -> Json:
        registry, name, arguments = self.registry(caller), text_param(params, "name"), params.get("arguments")
        self.announcer.begin(registry)
        try:
            if tool := self._pages.tool_for(name, registry.catalog, caller):
                # A page can use neither a summary nor a reference to wait on.
                result = await self.gateway.pipeline.call(tool, arguments, caller, params)
                if not (tool.is_for_models and name in registry.catalog.by_name):
                    return result
            else:
                result = await self.gateway.replies.call(name, arguments, caller, params)
        except CallError as error:
            return error.as_result()
        return self._instructions.added_to(result, name, arguments, ClientView(registry, caller))

    async def _get_prompt(self, params: Json, caller: Caller) -> Json:
        prompt = await self.gateway.pipeline.lookup.prompt(text_param(params, "name"), caller)
        name, server = prompt.definition["name"], prompt.upstream.spec.name
        result = await self.gateway.pipeline.forward(
            prompt.upstream, "prompts/get", {**params, "name": name}, caller, name
        )
        for message in map(as_object, _items(result, "messages")):
            if isinstance(message.get("content"), dict):
                message["content"] = self.registry(caller).resources.publish_block(server, message["content"])
        return result

    async def _read_resource(self, params: Json, caller: Caller) -> Json:
        uri = text_param(params, "uri")
        if is_reference(uri):
            return await self._read_stored(uri, caller)
        await self.registry(caller).settled()
        server, own = self.registry(caller).resources.find(uri, caller)
        if own.startswith(apps.SCHEME):
            self._pages.note_opened(server.spec.name, caller)
        result = await self.gateway.pipeline.forward(server, "resources/read", {**params, "uri": own}, caller, own)
        for item in map(as_object, _items(result, "contents")):
            if isinstance(given := item.get("uri"), str):
                item["uri"] = uri if given == own else self.registry(caller).resources.publish(server.spec.name, given)
        return result

    async def _read_stored(self, ref: str, caller: Caller) -> Json:
        try:
            contents = await self.gateway.references.contents(ref, caller)
        except CallError as error:
            code = RESOURCE_NOT_FOUND if error.code == Code.RESULT_EXPIRED else INVALID_PARAMS
            raise RpcError(code, str(error), {"uri": ref, "code": str(error.code)}) from None
        kind = "text/plain" if isinstance(contents.value, str) else "application/json"
        return {"contents": [{"uri": ref, "mimeType": kind, "text": contents.text}]}

    async def _complete(self, params: Json, caller: Caller) -> Json:
        ref = as_object(params.get("ref"))
        if ref.get("type") == "ref/prompt":
            prompt = await self.gateway.pipeline.lookup.prompt(text_param(ref, "name"), caller)
            server, key, own = prompt.upstream, "name", prompt.definition["name"]
        else:
            await self.registry(caller).settled()
            (server, own), key = self.registry(caller).resources.find(text_param(ref, "uri"), caller), "uri"
        nothing: Json = {"completion": {"values": []}}
        snapshot = server.snapshots.snapshot
        # Typing must not bring up a question about installing.
        if not (snapshot and snapshot.has_completions and self.registry(caller).is_installed(server)):
            return nothing
        try:
            params = {**params, "ref": {**ref, key: own}}
            return await self.gateway.pipeline.forward(server, "completion/complete", params, caller, own)
        except RpcError as error:
            if error.code != METHOD_NOT_FOUND:
                raise
            return nothing


def text_param(params: Json, name: str) -> str:
    if not isinstance(value := params.get(name), str):
        raise RpcError(INVALID_PARAMS, f"The request needs {name!r}, as a string.")
    return value


def _items(result: Json, key: str) -> list[Any]:
    return items if isinstance(items := result.get(key), list) else []
