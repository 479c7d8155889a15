"""One list of tools, indexed and ranked."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ._documents import Document
from ._embedder import Embedder
from ._keywords import KeywordIndex
from ._models import Model
from ._names import NameIndex
from ._query import MAX_QUERY_CHARS, request, steps
from ._scripts.models import Floats, unit
from ._spelling import Speller
from ._store import Store, digest
from ._text import keyword_text, lead_text, meaning_text, server_text, words

STORED_KEYWORD_INDEXES = 8
MEANING_WEIGHT = 0.8
SERVER_DESCRIPTION_WEIGHT = 0.25
# Each better tool of the same server costs a tool this factor: enough to let a close rival in, and no more.
CROWDING = 0.97

# Cosines, on the scale of the MiniLM and MPNet sentence models, where unrelated texts lie around zero.
RELATED = 0.1
CONVINCING = 0.25
# The model puts any string of letters somewhere, often near a tool whose name is as odd.
RELATED_TO_NONSENSE = 0.35
# A tokenizer cuts a rare word into syllables, and nonsense into single letters and pairs.
LETTERS_PER_TOKEN_OF_A_WORD = 2.5


@dataclass(frozen=True)
class Hits:
    tools: list[Document]
    convincing: bool


class Catalog:
    def __init__(self, tools: list[Document], folder: Path) -> None:
        self._tools = tools
        self._keywords = _keyword_index([keyword_text(tool) for tool in tools], folder)
        self._speller = Speller(self._keywords.spellings)
        self._names = NameIndex(tools)
        numbers: dict[str, int] = {}
        self._servers = np.array([numbers.setdefault(tool.server, len(numbers)) for tool in tools], dtype=np.uint16)
        self._vectors: Floats = np.empty((0, 0))
        self._embedded_by: Embedder | None = None

    def embed(self, embedder: Embedder) -> None:
        if self._embedded_by is embedder:
            return
        described = {row: text for row, tool in enumerate(self._tools) if (text := server_text(tool))}
        texts = [*map(meaning_text, self._tools), *map(lead_text, self._tools), *described.values()]
        whole, leads, of_servers = np.split(embedder.embed_tools(texts), [len(self._tools), 2 * len(self._tools)])
        own = unit(whole + leads)
        own[list(described)] += SERVER_DESCRIPTION_WEIGHT * of_servers
        self._vectors, self._embedded_by = unit(own), embedder

    def rank(self, query: str, limit: int, keep: Callable[[Document], bool] | None, model: Model | None) -> Hits:
        """Without a model, by names and keywords alone. With one, `embed` comes first."""

        @cache
        def is_word(word: str) -> bool:
            return self._keywords.knows(word) or (model is not None and model.count_tokens(word) == 1)

        typed = request(query)
        text = self._speller.mend(typed, is_word)
        scores, shares = self._keywords.match(text)
        scores /= scores.max() or 1
        related = convincing = shares > 0
        if model:
            similarity = self._similarity(text, model)
            scores = MEANING_WEIGHT * _stretched(similarity) + (1 - MEANING_WEIGHT) * scores
            has_a_word = any(is_word(word) or _sounds_real(word, model) for word in words(text))
            related = related | (similarity >= (RELATED if has_a_word else RELATED_TO_NONSENSE))
            convincing = (shares > 0.5) | (similarity >= CONVINCING)

        named = self._named(query, has_unknown_word=not all(map(is_word, words(typed))))
        rows = np.flatnonzero(related | (named > 0))
        if keep is not None:
            rows = rows[[bool(keep(self._tools[row])) for row in rows.tolist()]]
        best = self._best(rows, scores, named)[:limit]
        return Hits([self._tools[row] for row in best], bool(convincing[best].any() or named[best].any()))

    def _named(self, query: str, *, has_unknown_word: bool) -> NDArray[np.int8]:
        matches = self._names.matches(query.strip()[:MAX_QUERY_CHARS], has_unknown_word=has_unknown_word)
        named = np.zeros(len(self._tools), dtype=np.int8)
        named[list(matches)] = list(matches.values())
        return named

    def _similarity(self, text: str, model: Model) -> Floats:
        """Half for the whole request, half for the step that the tool suits best."""
        # One product a vector: a matrix product starts BLAS threads, which cost more than they save here.
        whole, *by_step = (self._vectors @ vector for vector in model.embed_query(text, steps(text)))
        similarity: Floats = (whole + np.max(by_step, axis=0)) / 2 if by_step else whole
        return similarity

    def _best(self, rows: NDArray[np.intp], scores: Floats, named: NDArray[np.int8]) -> NDArray[np.intp]:
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        adjusted = scores[rows] * CROWDING ** _earlier_equals(self._servers[rows])
        return rows[np.argsort(-(adjusted + 2 * named[rows]), kind="stable")]  # No score is above 1.


def _sounds_real(word: str, model: Model) -> bool:
    return not word.isascii() or len(word) >= LETTERS_PER_TOKEN_OF_A_WORD * model.count_tokens(word)


def _stretched(values: Floats) -> Floats:
    """Onto the range from 0 to 1."""
    stretched: Floats = (values - values.min()) / (np.ptp(values) or 1)
    return stretched


def _earlier_equals(values: NDArray[np.uint16]) -> NDArray[np.intp]:
    """For each value, how often it has come before."""
    order = np.argsort(values, kind="stable")
    counts = np.empty_like(order)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts


def _keyword_index(texts: list[str], folder: Path) -> KeywordIndex:
    """Stored, because stemming thousands of tools would be most of the time of a search from the command line."""
    store = Store(folder / "keywords-v3.sqlite3", STORED_KEYWORD_INDEXES)
    key = digest(*texts)
    if stored := store.read([key]).get(key):
        return KeywordIndex.from_bytes(stored)
    index = KeywordIndex.build(texts)
    store.write({key: index.to_bytes()})
    return index
