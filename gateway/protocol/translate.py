"""Shapes a message for the era of whoever gets it. Fields that are not named here pass through."""

import secrets

from gateway.errors import INVALID_PARAMS, RESOURCE_NOT_FOUND, RpcError
from gateway.protocol import eras
from gateway.protocol.codec import Json, as_object, dumps_text, without
from gateway.protocol.eras import Era

_HOP_META = {eras.PROTOCOL_VERSION, eras.CLIENT_CAPABILITIES, eras.CLIENT_INFO, eras.LOG_LEVEL, "progressToken"}
_HINTED = {"server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list"}
_NO_CACHING = {"ttlMs": 0, "cacheScope": "private"}


def params_for_child(params: Json, era: Era, meta: Json) -> Json:
    """A client's params with our `meta` in place of what described its own hop, or claimed to be ours."""
    theirs = as_object(params.get("_meta"))
    kept = {key: value for key, value in theirs.items() if key not in _HOP_META and not key.startswith("gateway/")}
    dropped = ("task",) if era is Era.MODERN else ("task", *eras.ROUND_FIELDS)
    return {**without(params, *dropped), "_meta": {**kept, **meta}}


def result_for_client(method: str, result: Json, era: Era, version: str) -> Json:
    if era is Era.MODERN:
        hinted = method in _HINTED or (method == "resources/read" and not eras.needs_input(result))
        meta = {**as_object(result.get("_meta")), eras.SERVER_INFO: eras.GATEWAY_INFO}
        return {"resultType": "complete", **(_NO_CACHING if hinted else {}), **result, "_meta": meta}
    if "resultType" in result:
        meta = without(as_object(result.get("_meta")), eras.SERVER_INFO)
        result = {**without(result, "resultType", "_meta", *_NO_CACHING), **({"_meta": meta} if meta else {})}
    return _legacy_tool_result(result, version) if method == "tools/call" else result


def _legacy_tool_result(result: Json, version: str) -> Json:
    if "structuredContent" in result and not isinstance(value := result["structuredContent"], dict):
        bare = without(result, "structuredContent")
        result = bare if value is None else {**bare, "structuredContent": {"result": value}}
    if version < "2025-06-18" and not result.get("content") and "structuredContent" in result:
        # These revisions know no structured content, so their clients would show nothing.
        return {**result, "content": [{"type": "text", "text": dumps_text(result["structuredContent"])}]}
    return result


def tool_for_client(definition: Json, era: Era) -> Json:
    """A legacy client refuses the whole list over one output schema that is not an object's."""
    is_fine = era is Era.MODERN or as_object(definition.get("outputSchema", {"type": "object"})).get("type") == "object"
    return definition if is_fine else without(definition, "outputSchema")


def question_for_client(method: str, params: Json, era: Era) -> Json:
    if era is Era.MODERN:
        return without(params, "elicitationId")
    if method == "elicitation/create" and params.get("mode") == "url":
        return {"elicitationId": secrets.token_urlsafe(12), **params}
    return params


def error_for_client(error: RpcError, era: Era) -> RpcError:
    if era is Era.MODERN and error.code == RESOURCE_NOT_FOUND:
        return RpcError(INVALID_PARAMS, error.message, error.data)
    return error


def error_from_modern_child(method: str, error: RpcError) -> RpcError:
    """Inside the gateway a missing resource keeps its legacy code, which says more."""
    if method == "resources/read" and error.code == INVALID_PARAMS:
        return RpcError(RESOURCE_NOT_FOUND, error.message, error.data)
    return error
