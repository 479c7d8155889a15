"""Recognises a query that is, or mentions, a tool's name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum

from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

from ._documents import Document

SEPARATORS = re.compile(r"[\W_]+")
TOKEN = re.compile(r"[\w.-]*\w")
# What no ordinary word looks like: snake_case, kebab-case, a dotted name or camelCase.
CODE_LIKE = re.compile(r"\w[_.-]+\w|^[a-z]+[A-Z]")
SHORTEST_WITH_ONE_SLIP = 5
SHORTEST_WITH_TWO_SLIPS = 10


class Likeness(IntEnum):
    """A higher one ranks before a lower one, whatever their scores."""

    MENTIONED = 1
    TWO_SLIPS = 2
    ONE_SLIP = 3
    SAME_LETTERS = 4
    OWN_NAME = 5
    FULL_NAME = 6


class NameIndex:
    def __init__(self, tools: Sequence[Document]) -> None:
        self._exact: dict[str, dict[int, Likeness]] = defaultdict(dict)
        self._by_letters: dict[str, list[int]] = defaultdict(list)
        for row, tool in enumerate(tools):
            self._exact[tool.tool][row] = Likeness.OWN_NAME
            self._exact[tool.listed_name][row] = self._exact[tool.name][row] = Likeness.FULL_NAME
            for letters in {_letters(tool.tool), _letters(tool.name), _letters(tool.listed_name)} - {""}:
                self._by_letters[letters].append(row)
        self._all_letters = list(self._by_letters)

    def matches(self, query: str, *, has_unknown_word: bool) -> dict[int, Likeness]:
        """By row. A query of real words is no misspelt name: `clock` does not ask for `click`."""
        name = query.strip().strip("`'\"")
        letters = _letters(name)
        mentioned = [token for token in TOKEN.findall(query) if CODE_LIKE.search(token)]
        found = {row: Likeness.MENTIONED for token in mentioned for row in self._exact.get(token, ())}
        if len(letters) >= SHORTEST_WITH_ONE_SLIP and (has_unknown_word or mentioned == [name]):
            slips = 2 if len(letters) >= SHORTEST_WITH_TWO_SLIPS else 1
            near = extract(letters, self._all_letters, scorer=OSA.distance, score_cutoff=slips, limit=None)
            for other, distance, _ in reversed(near):
                likeness = Likeness.TWO_SLIPS if distance == 2 else Likeness.ONE_SLIP
                found |= dict.fromkeys(self._by_letters[other], likeness)
        found |= dict.fromkeys(self._by_letters.get(letters, ()), Likeness.SAME_LETTERS)
        return found | (self._exact.get(name, {}) if name else {})


def _letters(name: str) -> str:
    return SEPARATORS.sub("", name).casefold()
