"""BM25, with each term's weight in each text worked out beforehand."""

import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._models import Floats
from ._text import terms

K1 = 1.2
B = 0.75


@dataclass(frozen=True)
class KeywordIndex:
    """Term number `n` occurs in the texts `rows[starts[n]:starts[n + 1]]`, with the `weights` at the same places."""

    size: int
    vocabulary: dict[str, int]
    starts: NDArray[np.int64]
    rows: NDArray[np.int32]
    weights: Floats

    @classmethod
    def build(cls, texts: Sequence[str]) -> "KeywordIndex":
        vocabulary: dict[str, int] = {}
        entries = [
            (vocabulary.setdefault(term, len(vocabulary)), row, count)
            for row, text in enumerate(texts)
            for term, count in Counter(terms(text)).items()
        ]
        table = np.array(entries, dtype=np.int32).reshape(-1, 3)
        numbers, rows, counts = table[np.argsort(table[:, 0], kind="stable")].T
        lengths = np.bincount(rows, weights=counts, minlength=len(texts))
        spread = np.bincount(numbers, minlength=len(vocabulary))
        rarity = np.log(1 + (len(texts) - spread + 0.5) / (spread + 0.5))
        damping = K1 * (1 - B + B * lengths / (lengths.mean() or 1))
        weights = rarity[numbers] * counts * (K1 + 1) / (counts + damping[rows])
        return cls(len(texts), vocabulary, np.append(0, spread.cumsum()), rows.copy(), weights.astype(np.float32))

    @classmethod
    def from_bytes(cls, data: bytes) -> "KeywordIndex":
        stream = io.BytesIO(data)
        size, words, starts, rows, weights = (np.load(stream) for _ in range(5))
        vocabulary = {term: number for number, term in enumerate(words.tobytes().decode().split())}
        return cls(int(size), vocabulary, starts, rows, weights)

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        words = np.frombuffer(" ".join(self.vocabulary).encode(), dtype=np.uint8)
        for array in (np.array(self.size), words, self.starts, self.rows, self.weights):
            np.save(stream, array)
        return stream.getvalue()

    def scores(self, query: str) -> Floats:
        scores = np.zeros(self.size, dtype=np.float32)
        for term in dict.fromkeys(terms(query)):
            if (number := self.vocabulary.get(term)) is not None:
                span = slice(self.starts[number], self.starts[number + 1])
                scores[self.rows[span]] += self.weights[span]
        return scores
