"""One list of tools, indexed and ranked."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from gateway.text import well_formed

from ._documents import KEPT_INDEXES, Document, Match
from ._embedder import Embedder
from ._glossary import GLOSSARY_WORDS, synonyms
from ._keywords import KeywordIndex
from ._models import Model
from ._names import NameIndex
from ._scripts.models import Floats, unit
from ._spelling import Speller
from ._store import Store, digest
from ._text import first_sentence, keyword_text, server_text, stem, terms, views, words

MAX_QUERY_CHARS = 2000
MAX_COPIES = 5
MEANING_WEIGHT = 0.8
HEADING_WEIGHT = 0.1
SERVICE_WEIGHT = 0.1
SERVER_DESCRIPTION_WEIGHT = 0.25

# Cosines, on the scale of the MiniLM and MPNet sentence models, where unrelated texts lie around zero.
RELATED = 0.1
# The model puts any string of letters somewhere, often near a tool whose name is as odd.
RELATED_TO_NONSENSE = 0.35
# A tokenizer cuts a rare word into syllables, and nonsense into single letters and pairs.
LETTERS_PER_TOKEN_OF_A_WORD = 2.5


class Catalog:
    def __init__(self, tools: list[Document], folder: Path) -> None:
        self._tools = tools
        self._keywords = _keyword_index([keyword_text(tool) for tool in tools], folder)
        self._headings = _keyword_index([text for tool in tools for text in (tool.tool, first_sentence(tool))], folder)
        self._server_words = _keyword_index([tool.server for tool in tools], folder)
        self._speller = Speller([*self._keywords.spellings, *GLOSSARY_WORDS])
        self._names = NameIndex(tools)
        first: dict[tuple[str, str], int] = {}
        self._originals = np.array([first.setdefault(tool.identity, row) for row, tool in enumerate(tools)])
        self._vectors: WeakKeyDictionary[Embedder, Floats] = WeakKeyDictionary()

    def embed(self, embedder: Embedder) -> None:
        if embedder in self._vectors:
            return
        described = {row: text for row, tool in enumerate(self._tools) if (text := server_text(tool))}
        texts = [view for tool in self._tools for view in views(tool)]
        of_views, of_servers = np.split(embedder.embed_tools([*texts, *described.values()]), [len(texts)])
        own = unit(of_views.reshape(len(self._tools), -1, of_views.shape[1]).sum(axis=1))
        own[list(described)] += SERVER_DESCRIPTION_WEIGHT * of_servers
        self._vectors[embedder] = unit(own)

    def rank(self, query: str, limit: int, kept: list[int] | None, embedders: Sequence[Embedder]) -> list[Match]:
        """The best of the `kept` rows. Each embedder has been given to `embed`; with none, meaning plays no part."""

        @cache
        def is_word(word: str) -> bool:
            is_known = stem(word) in self._keywords.vocabulary or word in GLOSSARY_WORDS
            return is_known or any(embedder.model.count_tokens(word) == 1 for embedder in embedders)

        typed = well_formed(query.strip()[:MAX_QUERY_CHARS])
        text = self._speller.mend(typed.replace("_", " "), is_word)
        others = synonyms(text)
        scores = self._keywords.match(text, others)
        scores /= scores.max() or 1
        related = scores > 0
        if embedders:
            # Not `@`, which starts BLAS threads that cost several times what they save here.
            cosines = [np.einsum("ij,j", self._vectors[one], one.model.embed_query(text)) for one in embedders]
            similarity = np.mean(cosines, axis=0)
            scores = MEANING_WEIGHT * _stretched(similarity) + (1 - MEANING_WEIGHT) * scores
            has_a_word = any(is_word(word) or _sounds_real(word, embedders[0].model) for word in words(text))
            related |= similarity >= (RELATED if has_a_word else RELATED_TO_NONSENSE)
        # Squared, since most names and first sentences share a verb with the query, and few are said in full.
        said = np.maximum(*self._headings.coverage(text, others).reshape(-1, 2).T) ** 2
        scores += HEADING_WEIGHT * said + SERVICE_WEIGHT * self._services(text)
        for row, likeness in self._names.matches(typed, has_unknown_word=not all(map(is_word, words(typed)))).items():
            scores[row] += 2 * likeness  # No other score comes near 2.
            related[row] = True
        rows = np.flatnonzero(related)
        return self._best(rows if kept is None else np.intersect1d(rows, kept).astype(np.intp), scores, limit)

    def _services(self, text: str) -> Floats:
        """How surely the query names each tool's server. `slack` does; `search` hardly, as many other tools say it."""
        named = np.zeros(len(self._tools), dtype=np.float32)
        for term in terms(text):
            if len(rows := self._server_words.holders(term)):
                named[rows] = np.maximum(named[rows], len(rows) / len(self._keywords.holders(term)))
        return named

    def _best(self, rows: NDArray[np.intp], scores: Floats, limit: int) -> list[Match]:
        """The `limit` best tools, each with all of its copies among `rows`."""
        of_best_copy = np.full_like(scores, -1)
        np.maximum.at(of_best_copy, self._originals[rows], scores[rows])
        rows = rows[of_best_copy[self._originals[rows]] >= np.sort(of_best_copy)[-limit:][0]]
        copies: dict[int, list[tuple[int, float]]] = {}
        for row in rows[np.argsort(-scores[rows], kind="stable")].tolist():
            copies.setdefault(self._originals.item(row), []).append((row, scores.item(row)))
        return [Match(same[:MAX_COPIES], len(same)) for same in copies.values()][:limit]


def _sounds_real(word: str, model: Model) -> bool:
    return not word.isascii() or len(word) >= LETTERS_PER_TOKEN_OF_A_WORD * model.count_tokens(word)


def _stretched(values: Floats) -> Floats:
    """Onto the range from 0 to 1."""
    stretched: Floats = (values - values.min()) / (np.ptp(values) or 1)
    return stretched


def _keyword_index(texts: list[str], folder: Path) -> KeywordIndex:
    """Stored, because stemming thousands of tools would be most of the time of a search from the command line."""
    store = Store(folder / "keywords-v3.sqlite3", 3 * KEPT_INDEXES)
    key = digest(*texts)
    if stored := store.read([key]).get(key):
        return KeywordIndex.from_bytes(stored)
    index = KeywordIndex.build(texts)
    store.write({key: index.to_bytes()})
    return index
