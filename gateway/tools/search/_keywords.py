"""BM25, with each term's weight in each text worked out beforehand."""

import io
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ._scripts.models import Floats
from ._text import stem, words

K1 = 1.2
B = 0.75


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
        size, terms, spellings = json.loads(stream.readline())
        vocabulary = {term: number for number, term in enumerate(terms)}
        return cls(size, vocabulary, spellings, np.load(stream), np.load(stream), np.load(stream))

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        stream.write(json.dumps([self.size, list(self.vocabulary), self.spellings]).encode() + b"\n")
        for array in (self.starts, self.rows, self.weights):
            np.save(stream, array)
        return stream.getvalue()

    def knows(self, word: str) -> bool:
        return stem(word) in self.vocabulary

    def match(self, query: str) -> tuple[Floats, Floats]:
        """For each text, its score and the share of the query's terms that it holds."""
        scores, shares = np.zeros((2, self.size), dtype=np.float32)
        terms = dict.fromkeys(map(stem, words(query)))
        for term in terms:
            if (number := self.vocabulary.get(term)) is not None:
                span = slice(self.starts[number], self.starts[number + 1])
                scores[self.rows[span]] += self.weights[span]
                shares[self.rows[span]] += 1
        return scores, shares / max(len(terms), 1)
