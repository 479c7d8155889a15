"""Says what an edit has changed in the config, by names alone: the values may be secrets."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gateway.protocol.codec import as_object

Document = Mapping[str, Any]

_SECTIONS = {"mcpServers": "server", "mcpSettings": "setting", "profiles": "profile", "workflows": "workflow"}


def changes(before: Document, after: Document) -> list[tuple[str, str]]:
    """For each change, the server that it concerns or an empty text, and words such as `server db was added`."""
    old, new = _parts(before), _parts(after)
    found = []
    for part in {**old, **new}:
        if old.get(part) != new.get(part):
            noun, name, project = part
            verb = "added" if part not in old else "removed" if part not in new else "changed"
            if verb == "changed" and noun == "server":
                was, now = as_object(old[part]), as_object(new[part])
                verb += f": {', '.join(key for key in {**was, **now} if was.get(key) != now.get(key))}"
            where = f" of {project}" if project else ""
            found.append((name if noun == "server" else "", f"{noun} {name}{where} was {verb}"))
    return found


def _parts(document: Document) -> dict[tuple[str, str, str], Any]:
    parts: dict[tuple[str, str, str], Any] = {}
    for section, noun in _SECTIONS.items():
        parts |= {(noun, name, ""): value for name, value in as_object(document.get(section)).items()}
    for folder, project in as_object(document.get("projects")).items():
        servers = as_object(as_object(project).get("mcpServers"))
        parts |= {("server", name, folder): entry for name, entry in servers.items()}
    return parts
