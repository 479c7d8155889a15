"""One list of tools, indexed and ranked."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ._documents import Document
from ._embedder import Embedder
from ._keywords import KeywordIndex
from ._models import Floats
from ._store import Store, digest
from ._text import keyword_text, meaning_text, readable

STORED_KEYWORD_INDEXES = 8
MEANING_WEIGHT = 0.8


class Catalog:
    def __init__(self, tools: list[Document], folder: Path) -> None:
        self._tools = tools
        self._keywords = _keyword_index([keyword_text(tool) for tool in tools], folder)
        self._vectors: Floats | None = None

    def embed(self, embedder: Embedder) -> None:
        if self._vectors is None:
            self._vectors = embedder.embed_tools([meaning_text(tool) for tool in self._tools])

    def rank(
        self, query: str, limit: int, keep: Callable[[Document], bool] | None, embedder: Embedder | None
    ) -> list[Document]:
        scores = _scaled(self._keywords.scores(query))
        if embedder and self._vectors is not None:
            similarity = self._vectors @ embedder.embed_query([readable(query)])[0]
            scores = MEANING_WEIGHT * _scaled(similarity) + (1 - MEANING_WEIGHT) * scores + 1e-6
        found = (self._tools[row] for row in np.argsort(-scores, kind="stable") if scores[row] > 0)
        return [tool for tool in found if not keep or keep(tool)][:limit]


def _scaled(scores: Floats) -> Floats:
    lowest = min(scores.min(), 0) if len(scores) < 3 else scores.min()
    scaled: Floats = (scores - lowest) / (scores.max() - lowest or 1)
    return scaled


def _keyword_index(texts: list[str], folder: Path) -> KeywordIndex:
    """Stored, because stemming thousands of tools would be most of the time of a search from the command line."""
    store = Store(folder / "keywords-v1.sqlite3", STORED_KEYWORD_INDEXES)
    key = digest(*texts)
    if stored := store.read([key]).get(key):
        return KeywordIndex.from_bytes(stored)
    index = KeywordIndex.build(texts)
    store.write({key: index.to_bytes()})
    return index
