"""Looks for the selector whose matches are most like some samples."""

import heapq
import itertools
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from gateway_templates.repair.candidates import selectors_for
from gateway_templates.repair.samples import Place, Samples, digest, form_of, place_of, written_in

Select = Callable[[str, LexborNode], list[LexborNode]]

# An element's score is the likeness of its place, from 0 to 1, and these.
_FOR_A_KNOWN_VALUE = 0.3
_FOR_A_KNOWN_FORM = 0.12
_LEAST_SCORE = 0.6
_BAR = 0.75
"""A match counts against its selector if it scores below this share of what the best one has without its value."""
_BAR_IN_A_LIST = 0.6
"""Lower, because leaving out the members of a list that changed most would lose them silently."""
_FOR_A_POSITION = 0.8
"""Among many items, a selector by position has to be clearly better than one by name."""
_SEEDS = 4
_MOST_SCOPES = 40
_MOST_GROWTH = 20


@dataclass(frozen=True)
class Found:
    selector: str
    known_values: int
    """How many of its matches hold a value that was read before."""


class Survey:
    """One page, and what has been worked out about its elements. Every region's search looks at the same ones."""

    def __init__(self, select: Select) -> None:
        self.select = select
        self._places: dict[tuple[int, int], Place] = {}
        self._digests: dict[tuple[int, str | None], str] = {}

    def place(self, node: LexborNode, scope: LexborNode) -> Place:
        if (key := (node.mem_id, scope.mem_id)) not in self._places:
            self._places[key] = place_of(node, scope)
        return self._places[key]

    def digest(self, node: LexborNode, attribute: str | None) -> str:
        if (key := (node.mem_id, attribute)) not in self._digests:
            self._digests[key] = digest(written_in(node, attribute))
        return self._digests[key]


class Search:
    def __init__(self, survey: Survey, known: Samples, scopes: Sequence[LexborNode], *, first_only: bool) -> None:
        self._survey = survey
        self._known = known
        self._scopes = scopes[:_MOST_SCOPES]
        self._first_only = first_only
        self._digests = {sample.digest for sample in known.samples} - {digest("")}
        self._forms = {sample.form for sample in known.samples}
        self._places = {sample.place for sample in known.samples if sample.place}
        self._tags = {place.tags[0] for place in self._places if place.tags}
        self._scores: dict[int, float] = {}

    def best(self) -> Found | None:
        likeliest = [self._likeliest_in(scope) for scope in self._scopes]
        seeds = heapq.nlargest(_SEEDS, itertools.chain(*likeliest), key=lambda pair: self._score(*pair))
        if not seeds or self._score(*seeds[0]) < _LEAST_SCORE:
            return None
        is_list = self._known.most_matches > 1
        share = _BAR_IN_A_LIST if is_list else _BAR
        bar = share * (self._score(*seeds[0]) - _FOR_A_KNOWN_VALUE * self._is_known(seeds[0][0]))
        ideal = sum(max(0, self._score(*each[0]) - bar) for each in likeliest)
        best, most_gain = None, 0.0
        for selector in dict.fromkeys(selector for seed in seeds for selector in selectors_for(*seed)):
            gain = sum(self._gain(selector, scope, bar) for scope in self._scopes)
            if ":nth-" in selector and (is_list or len(self._scopes) > 1):
                gain *= _FOR_A_POSITION
            if gain > most_gain:  # Of equals the first stays, which is likeliest to last.
                best, most_gain = selector, gain
            if not is_list and most_gain >= ideal:
                break
        return Found(best, self.known_values(best)) if best else None

    def known_values(self, selector: str) -> int:
        return sum(self._is_known(node) for scope in self._scopes for node in self._matches(selector, scope))

    def _likeliest_in(self, scope: LexborNode) -> list[tuple[LexborNode, LexborNode]]:
        inside = (node for node in itertools.islice(scope.traverse(), 1, None) if node.is_element_node)
        possible = [scope, *(node for node in inside if node.tag in self._tags or self._is_known(node))]
        return [(node, scope) for node in heapq.nlargest(_SEEDS, possible, key=lambda node: self._score(node, scope))]

    def _matches(self, selector: str, scope: LexborNode) -> list[LexborNode]:
        return self._survey.select(selector, scope)[: 1 if self._first_only else None]

    def _gain(self, selector: str, scope: LexborNode, bar: float) -> float:
        matches, most = self._matches(selector, scope), self._known.most_matches
        if len(matches) > (1 if most == 1 else _MOST_GROWTH * most):  # One value must not turn into a list.
            return -bar
        gain = sum(self._score(node, scope) - bar for node in matches)
        # A list may grow, but more likely the selector takes in a second list of the same make.
        return gain * (most / len(matches)) ** 2 if gain > 0 and len(matches) > most else gain

    def _is_known(self, node: LexborNode) -> bool:
        return self._survey.digest(node, self._known.attribute) in self._digests

    def _score(self, node: LexborNode, scope: LexborNode) -> float:
        if node.mem_id not in self._scores:
            form, score = form_of(written_in(node, self._known.attribute)), 0.0
            if form or "" in self._forms:
                score = max((_likeness(each, self._survey.place(node, scope)) for each in self._places), default=0.5)
                score += _FOR_A_KNOWN_VALUE * self._is_known(node) + _FOR_A_KNOWN_FORM * (form in self._forms)
            self._scores[node.mem_id] = score
        return self._scores[node.mem_id]


def _likeness(then: Place, now: Place) -> float:
    return (
        0.12 * (then.tags[:1] == now.tags[:1])
        + 0.12 * _agreement(then.tags, now.tags)
        + 0.12 * _agreement(then.positions, now.positions)
        + 0.16 * ((then.tags, then.positions) == (now.tags, now.positions))
        + 0.14 * (then.before == now.before)
        + 0.08 * (then.after == now.after)
        + 0.09 * _overlap(then.attributes, now.attributes)
        + 0.08 * _overlap(then.contents, now.contents)
        + 0.09 * _overlap(then.classes, now.classes)
    )


def _agreement(then: Sequence[object], now: Sequence[object]) -> float:
    return sum(a == b for a, b in zip(then, now, strict=False)) / max(len(then), len(now)) if then or now else 1


def _overlap(then: Set[str], now: Set[str]) -> float:
    return len(then & now) / len(then | now) if then or now else 1
