"""BM25, with each term's weight in each text worked out beforehand."""

import io
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ._glossary import Synonyms
from ._scripts.models import Floats
from ._text import stem, terms, words

K1 = 1.2
B = 0.75
SYNONYM_WEIGHT = 0.7


@dataclass(frozen=True)
class KeywordIndex:
    """Term number `n` occurs in the texts `rows[starts[n]:starts[n + 1]]`, with the `weights` at the same places.

    `spellings` holds the words as they were before stemming, the commonest first.
    """

    size: int
    vocabulary: dict[str, int]
    spellings: list[str]
    starts: NDArray[np.int64]
    rows: NDArray[np.int32]
    weights: Floats

    @classmethod
    def build(cls, texts: Sequence[str]) -> "KeywordIndex":
        vocabulary: dict[str, int] = {}
        split = [words(text) for text in texts]
        spellings = [word for word, _ in Counter(chain.from_iterable(split)).most_common()]
        entries = [
            (vocabulary.setdefault(term, len(vocabulary)), row, count)
            for row, text in enumerate(split)
            for term, count in Counter(map(stem, text)).items()
        ]
        table = np.array(entries, dtype=np.int32).reshape(-1, 3)
        numbers, rows, counts = table[np.argsort(table[:, 0], kind="stable")].T
        lengths = np.bincount(rows, weights=counts, minlength=len(texts))
        spread = np.bincount(numbers, minlength=len(vocabulary))
        rarity = np.log(1 + (len(texts) - spread + 0.5) / (spread + 0.5))
        damping = K1 * (1 - B + B * lengths / (lengths.mean() or 1))
        weights = rarity[numbers] * counts * (K1 + 1) / (counts + damping[rows])
        starts = np.append(0, spread.cumsum())
        return cls(len(texts), vocabulary, spellings, starts, rows.copy(), weights.astype(np.float32))

    @classmethod
    def from_bytes(cls, data: bytes) -> "KeywordIndex":
        stream = io.BytesIO(data)
        size, known, spellings = json.loads(stream.readline())
        vocabulary = {term: number for number, term in enumerate(known)}
        return cls(size, vocabulary, spellings, np.load(stream), np.load(stream), np.load(stream))

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        stream.write(json.dumps([self.size, list(self.vocabulary), self.spellings]).encode() + b"\n")
        for array in (self.starts, self.rows, self.weights):
            np.save(stream, array)
        return stream.getvalue()

    def holders(self, term: str) -> NDArray[np.int32]:
        return self.rows[self._span(term)]

    def match(self, query: str, synonyms: Synonyms, weight: float = SYNONYM_WEIGHT) -> Floats:
        """Each text's score. Where a text lacks a phrase of the query, its best synonym for that stands in."""
        said = terms(query)
        scores: Floats = self._weights(said).sum(axis=0)
        for phrase, others in synonyms.items():
            best = np.max([self._added_by(terms(other), said) for other in others], axis=0, initial=0)
            scores += weight * best * ~self._weights(terms(phrase)).all(axis=0)
        return scores

    def coverage(self, query: str, synonyms: Synonyms) -> Floats:
        """The share of each text that the query says, in whatever words."""
        share: Floats = np.minimum(self.match(query, synonyms, weight=1) / self._totals, 1)
        return share

    @cached_property
    def _totals(self) -> Floats:
        return np.bincount(self.rows, self.weights, self.size) + 1e-9  # A text may have no terms.

    def _added_by(self, phrase: list[str], said: list[str]) -> Floats:
        """Nothing, unless a text holds the whole phrase."""
        weights = self._weights(phrase)
        added: Floats = weights[[term not in said for term in phrase]].sum(axis=0) * weights.all(axis=0)
        return added

    def _weights(self, wanted: list[str]) -> Floats:
        """A row for each term, and a column for each text."""
        spans = [self._span(term) for term in wanted]
        weights = np.zeros((len(spans), self.size), dtype=np.float32)
        for row, span in zip(weights, spans, strict=True):
            row[self.rows[span]] = self.weights[span]
        return weights

    def _span(self, term: str) -> slice:
        number = self.vocabulary.get(term)
        return slice(0) if number is None else slice(self.starts[number], self.starts[number + 1])
