"""The two eras of MCP: the handshake revisions (legacy) and 2026-07-28 (modern)."""

from enum import StrEnum

from gateway import __version__
from gateway.protocol import apps
from gateway.protocol.codec import Json, as_object


class Era(StrEnum):
    LEGACY = "legacy"
    MODERN = "modern"


MODERN_VERSION = "2026-07-28"
LEGACY_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")

RESERVED = "io.modelcontextprotocol/"
PROTOCOL_VERSION = RESERVED + "protocolVersion"
CLIENT_CAPABILITIES = RESERVED + "clientCapabilities"
CLIENT_INFO = RESERVED + "clientInfo"
LOG_LEVEL = RESERVED + "logLevel"
SERVER_INFO = RESERVED + "serverInfo"
SUBSCRIPTION_ID = RESERVED + "subscriptionId"

GATEWAY_INFO = {"name": "gateway", "version": __version__}
LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")
LIST_KINDS = ("tools", "prompts", "resources")
ROUND_FIELDS = ("inputResponses", "requestState")

# What a child may hear of. Tasks and other extensions are not routed.
ROUTED_CAPABILITIES: Json = {
    "elicitation": {"form": {}, "url": {}},
    "sampling": {},
    "roots": {"listChanged": True},
    "extensions": {apps.EXTENSION: apps.SETTINGS},
}
_CAPABILITY_FOR = {"elicitation/create": "elicitation", "sampling/createMessage": "sampling", "roots/list": "roots"}


def routed(capabilities: Json) -> Json:
    kept = {name: value for name, value in capabilities.items() if name in _CAPABILITY_FOR.values()}
    if apps.shows_views(capabilities):
        kept["extensions"] = {apps.EXTENSION: capabilities["extensions"][apps.EXTENSION]}
    return kept


def declares(capabilities: Json, method: str, params: Json) -> bool:
    """Whether a client with these capabilities may be sent this request."""
    declared = capabilities.get(_CAPABILITY_FOR.get(method, ""))
    if not isinstance(declared, dict):
        return False
    if method == "elicitation/create":
        return str(params.get("mode") or "form") in (declared or {"form"})
    return True


def is_loud_enough(level: object, threshold: str | None) -> bool:
    if threshold not in LOG_LEVELS or level not in LOG_LEVELS:
        return True
    return LOG_LEVELS.index(level) >= LOG_LEVELS.index(threshold)


def envelope(capabilities: Json, info: Json | None = None, log_level: str | None = None) -> Json:
    """The `_meta` that each modern request carries."""
    meta = {PROTOCOL_VERSION: MODERN_VERSION, CLIENT_CAPABILITIES: capabilities, CLIENT_INFO: info or GATEWAY_INFO}
    return {**meta, LOG_LEVEL: log_level} if log_level else meta


def is_modern(params: Json) -> bool:
    return PROTOCOL_VERSION in as_object(params.get("_meta"))


def needs_input(result: Json) -> bool:
    return result.get("resultType") == "input_required"
