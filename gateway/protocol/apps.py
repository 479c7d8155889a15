"""MCP Apps: a tool may have a view, which is a page that the client shows and that calls its server's tools."""

from gateway.protocol.codec import Json, as_object

EXTENSION = "io.modelcontextprotocol/ui"
SETTINGS = {"mimeTypes": ["text/html;profile=mcp-app"]}
SCHEME = "ui://"
# Where a tool named its view before `_meta.ui.resourceUri`. Servers still fill these in for older clients.
_OLDER_KEYS = ("ui/resourceUri", "openai/outputTemplate")


def shows_views(capabilities: Json) -> bool:
    return EXTENSION in as_object(capabilities.get("extensions"))


def views_of(tool: Json) -> list[str]:
    if not (meta := as_object(tool.get("_meta"))):
        return []
    named = (as_object(meta.get("ui")).get("resourceUri"), *map(meta.get, _OLDER_KEYS))
    return list(dict.fromkeys(uri for uri in named if isinstance(uri, str)))


def is_visible_to(audience: str, tool: Json) -> bool:
    """The audience is `model` or `app`."""
    visibility = _ui_of(tool).get("visibility")
    return not isinstance(visibility, list) or audience in visibility


def with_views(tool: Json, uris: dict[str, str]) -> Json:
    """The tool with each of its views under another URI."""

    def moved(fields: Json, *keys: str) -> Json:
        return fields | {key: uris[fields[key]] for key in keys if isinstance(fields.get(key), str)}

    ui = {"ui": moved(_ui_of(tool), "resourceUri")} if _ui_of(tool) else {}
    return {**tool, "_meta": moved(tool["_meta"], *_OLDER_KEYS) | ui}


def for_pages_only(tool: Json, name: str) -> Json:
    meta = {**as_object(tool.get("_meta")), "ui": {**_ui_of(tool), "visibility": ["app"]}}
    return {**tool, "name": name, "_meta": meta}


def _ui_of(tool: Json) -> Json:
    return as_object(as_object(tool.get("_meta")).get("ui"))
