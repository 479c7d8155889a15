"""Mends typos in a query with the catalogue's own words."""

import re
from collections.abc import Callable, Iterable

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from ._text import STOP_WORDS

# A shorter word is one slip away from too many others.
CORRECTABLE = re.compile(r"\b[A-Za-z]{4,30}\b")


class Speller:
    def __init__(self, commonest_first: Iterable[str]) -> None:
        # People seldom get the first letter wrong, and `block` is no mending of `clock`.
        self._by_initial: dict[str, list[str]] = {}
        for word in commonest_first:
            self._by_initial.setdefault(word[0], []).append(word)

    def mend(self, text: str, is_word: Callable[[str], bool]) -> str:
        """Replace each unknown word by the commonest one that is one added, lost, changed or swapped letter away."""

        def mended(match: re.Match[str]) -> str:
            word = match[0].lower()
            if word in STOP_WORDS or is_word(word):
                return match[0]
            nearest = extractOne(word, self._by_initial.get(word[0], []), scorer=OSA.distance, score_cutoff=1)
            return nearest[0] if nearest else match[0]

        return CORRECTABLE.sub(mended, text)
