"""Search results in few words, yet enough to call from."""

from __future__ import annotations

from gateway.protocol.codec import Json, dumps_text
from gateway.tools.finder import Findings
from gateway.tools.hit import Hit
from gateway.tools.registry import Registry
from gateway.tools.schemas import signature

HIT_CHARS = 500
_LEAST_DESCRIPTION_CHARS = 100
_LEAST_ARGUMENT_CHARS = 150
_MAX_UNLISTED = 8


def report(findings: Findings, registry: Registry) -> Json:
    found: Json = {"tools": [_hit(hit) for hit in findings.hits], "backend": findings.backend}
    if findings.note:
        found["note"] = findings.note
    missing = [server.spec.name for server in findings.unlisted if not registry.is_installed(server)]
    others = [server.spec.name for server in findings.unlisted if server.spec.name not in missing]
    if missing:
        command = registry.config.source.command("servers", "install", missing[0])
        way = f"gateway_install_server asks the user, who can also run: {command}"
        found["not_installed"] = {"servers": missing[:_MAX_UNLISTED], "note": f"Their tools are not known yet. {way}"}
    if others:
        note = "They have not listed their tools. gateway_list_servers says why."
        found["not_searched"] = {"servers": others[:_MAX_UNLISTED], "note": note}
    return found


def _hit(found: Hit) -> Json:
    tool = found.tools[0]
    description = " ".join(tool.description.split())
    hit: Json = {"name": tool.full_name, "description": "", "arguments": "", **found.facts}
    if tool.is_read_only and tool.annotations.get("openWorldHint") is not True:
        hit["read_only"] = True
    room = HIT_CHARS - len(dumps_text(hit))
    for_arguments = max(_LEAST_ARGUMENT_CHARS, room - min(len(description), _LEAST_DESCRIPTION_CHARS))
    hit["arguments"] = signature(tool.listed_input.schema, for_arguments)
    room = max(_LEAST_DESCRIPTION_CHARS, room - len(hit["arguments"]))
    hit["description"] = description if len(description) <= room else f"{description[: room - 1].rstrip()}…"
    return hit
