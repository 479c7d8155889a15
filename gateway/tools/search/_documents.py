"""What is searched, and what a search gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# Clients in different projects see different tools, and search in turns.
KEPT_INDEXES = 8


@dataclass(frozen=True)
class Document:
    """One tool. `name` is `server.tool` and `listed_name` is `server_tool`."""

    name: str
    server: str
    tool: str
    description: str = ""
    category: str = ""
    input_schema: Mapping[str, Any] = field(default_factory=dict, hash=False)
    examples: Sequence[Mapping[str, Any]] = field(default=(), hash=False)
    server_description: str = ""
    listed_name: str = ""


@dataclass(frozen=True)
class Ranking:
    """Best first. `backend` is the one used; `note` says why it is not the configured one, or that nothing fits."""

    documents: list[Document]
    backend: str
    note: str | None = None
