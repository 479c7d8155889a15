"""The MCP methods that are the same in both eras."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Coroutine
from typing import Any

from gateway.context import Caller
from gateway.core import Gateway
from gateway.endpoint.announcer import Announcer
from gateway.endpoint.front import Front
from gateway.endpoint.instructions import instructions
from gateway.endpoint.options import Overrides
from gateway.endpoint.own_tools import OwnTools
from gateway.endpoint.parking import Parking
from gateway.errors import INVALID_PARAMS, METHOD_NOT_FOUND, RESOURCE_NOT_FOUND, CallError, Code, RpcError
from gateway.protocol.codec import Json, as_object
from gateway.results.references import is_reference

Method = Callable[[Json, Caller], Coroutine[Any, Any, Json]]

CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "completions": {},
    "logging": {},
}
MAX_OPEN_VISITS = 1000


class Endpoint:
    """What all connections of one gateway share."""

    def __init__(self, gateway: Gateway, overrides: Overrides) -> None:
        self.gateway = gateway
        self.front = Front(gateway, overrides)
        self.announcer = Announcer(self.front)
        self.parking = Parking(gateway.stores)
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
        self._registry = gateway.registry
        self._visits: OrderedDict[str, Callable[[Json], None]] = OrderedDict()
        gateway.registry.add(OwnTools(self.front))
        gateway.supervisor.services.on_elicitation_complete = self._visit_completed

    async def hello(self, caller: Caller) -> Json:
        await self.gateway.supervisor.settled()
        return {"capabilities": CAPABILITIES, "instructions": instructions(self.front, caller)}

    def await_visit(self, visit: Json, on_complete: Callable[[Json], None]) -> None:
        """Remember whom to tell when a server says that the visit to a URL is done."""
        if isinstance(visit_id := visit.get("elicitationId"), str):
            self._visits[visit_id] = on_complete
            if len(self._visits) > MAX_OPEN_VISITS:
                self._visits.popitem(last=False)

    def close(self) -> None:
        self.announcer.close()
        self.parking.close()

    def _visit_completed(self, params: Json) -> None:
        if on_complete := self._visits.pop(str(params.get("elicitationId")), None):
            on_complete(params)

    async def _before_listing(self, params: Json) -> None:
        if params.get("cursor"):
            raise RpcError(INVALID_PARAMS, "The gateway gave no such cursor: its lists have one page. Ask without it.")
        await self.gateway.supervisor.settled()
        self.announcer.begin()

    async def _list_tools(self, params: Json, caller: Caller) -> Json:
        await self._before_listing(params)
        return {"tools": self.front.tools(caller)}

    async def _list_prompts(self, params: Json, caller: Caller) -> Json:
        await self._before_listing(params)
        return {"prompts": self.front.prompts(caller)}

    async def _list_resources(self, params: Json, caller: Caller) -> Json:
        await self._before_listing(params)
        return {"resources": self._registry.resources.listed(caller, templates=False)}

    async def _list_templates(self, params: Json, caller: Caller) -> Json:
        await self._before_listing(params)
        return {"resourceTemplates": self._registry.resources.listed(caller, templates=True)}

    async def _call_tool(self, params: Json, caller: Caller) -> Json:
        self.announcer.begin()
        try:
            return await self.front.call(text_param(params, "name"), params.get("arguments"), caller, params)
        except CallError as error:
            return error.as_result()

    async def _get_prompt(self, params: Json, caller: Caller) -> Json:
        prompt = await self._registry.find_prompt(text_param(params, "name"), caller)
        name, server = prompt.definition["name"], prompt.child.spec.name
        result = await self.gateway.pipeline.forward(
            prompt.child, "prompts/get", {**params, "name": name}, caller, name
        )
        for message in map(as_object, _items(result, "messages")):
            if isinstance(message.get("content"), dict):
                message["content"] = self._registry.resources.publish_block(server, message["content"])
        return result

    async def _read_resource(self, params: Json, caller: Caller) -> Json:
        uri = text_param(params, "uri")
        if is_reference(uri):
            return await self._read_stored(uri, caller)
        await self.gateway.supervisor.settled()
        child, own = self._registry.resources.find(uri, caller)
        result = await self.gateway.pipeline.forward(child, "resources/read", {**params, "uri": own}, caller, own)
        for item in map(as_object, _items(result, "contents")):
            if isinstance(given := item.get("uri"), str):
                item["uri"] = uri if given == own else self._registry.resources.publish(child.spec.name, given)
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
            prompt = await self._registry.find_prompt(text_param(ref, "name"), caller)
            child, key, own = prompt.child, "name", prompt.definition["name"]
        else:
            await self.gateway.supervisor.settled()
            (child, own), key = self._registry.resources.find(text_param(ref, "uri"), caller), "uri"
        nothing: Json = {"completion": {"values": []}}
        snapshot = child.known.snapshot
        # Typing must not bring up a question about installing.
        if not (snapshot and snapshot.has_completions and self.gateway.supervisor.installer.is_ready(child.spec)):
            return nothing
        try:
            params = {**params, "ref": {**ref, key: own}}
            return await self.gateway.pipeline.forward(child, "completion/complete", params, caller, own)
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
