"""What is searched, and what a search gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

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

    @property
    def identity(self) -> tuple[str, str]:
        """Equal for copies of one tool on several servers. A name alone is not enough: many have a `search`."""
        return self.tool, " ".join(self.description.split()) or repr(self.input_schema)


class Match(NamedTuple):
    """One tool, as the search process reports it: the row and score of its best copies, and how many there are."""

    scores: list[tuple[int, float]]
    copies: int


class Matches(NamedTuple):
    """`by_query` has the best first. `note` says why a configured model had no part in it."""

    by_query: list[list[Match]]
    backend: str
    note: str | None


@dataclass(frozen=True)
class Hit:
    """One tool that `query` found, on the best of the servers that have it. `copies` counts them all."""

    documents: list[Document]
    copies: int
    query: str


@dataclass(frozen=True)
class Ranking:
    """Best first. `backend` is the one used; `note` says why it is not the configured one, or that nothing matches."""

    hits: list[Hit]
    backend: str
    note: str | None = None

    @property
    def documents(self) -> list[Document]:
        return [document for hit in self.hits for document in hit.documents]
