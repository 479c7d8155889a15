"""Looks for the selector whose matches are most like some samples."""

import heapq
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from gateway_templates.repair.candidates import selectors_for
from gateway_templates.repair.samples import Place, Samples, digest, form_of, place_of, written_in

Select = Callable[[str, LexborNode], list[LexborNode]]

# An element's score is the likeness of its place, from 0 to 1, and these.
_FOR_A_KNOWN_VALUE = 0.4
_FOR_A_KNOWN_FORM = 0.15
_LEAST_SCORE = 0.7
_BAR = 0.75
"""A match counts against its selector if it scores below this share of what the best one has without its value."""
_SEEDS = 4
_MOST_SCOPES = 40


@dataclass(frozen=True)
class Found:
    selector: str
    known_values: int
    """How many of its matches hold a value that was read before."""


class Search:
    def __init__(self, known: Samples, scopes: Sequence[LexborNode], select: Select, *, first_only: bool) -> None:
        self._known = known
        self._scopes = scopes[:_MOST_SCOPES]
        self._select = select
        self._first_only = first_only
        self._digests = {sample.digest for sample in known.samples} - {digest("")}
        self._forms = {sample.form for sample in known.samples}
        self._places = {sample.place for sample in known.samples if sample.place}
        self._scores: dict[int, float] = {}

    def best(self) -> Found | None:
        tags = {place.tags[0] for place in self._places if place.tags}
        pairs = (
            (node, scope)
            for scope in self._scopes
            for node in scope.traverse()
            if node.is_element_node and (node.tag in tags or node.mem_id == scope.mem_id or self._is_known(node))
        )
        seeds = heapq.nlargest(_SEEDS, pairs, key=lambda pair: self._score(*pair))
        if not seeds or self._score(*seeds[0]) < _LEAST_SCORE:
            return None
        bar = _BAR * (self._score(*seeds[0]) - _FOR_A_KNOWN_VALUE * self._is_known(seeds[0][0]))
        selectors = dict.fromkeys(selector for seed in seeds for selector in selectors_for(*seed))
        gains = {selector: sum(self._gain(selector, scope, bar) for scope in self._scopes) for selector in selectors}
        selector = max(gains, key=gains.__getitem__)  # Of equals the first, which is likeliest to last.
        return Found(selector, self.known_values(selector)) if gains[selector] > 0 else None

    def known_values(self, selector: str) -> int:
        return sum(self._is_known(node) for scope in self._scopes for node in self._matches(selector, scope))

    def _matches(self, selector: str, scope: LexborNode) -> list[LexborNode]:
        return self._select(selector, scope)[: 1 if self._first_only else None]

    def _gain(self, selector: str, scope: LexborNode, bar: float) -> float:
        matches, most = self._matches(selector, scope), self._known.most_matches
        if most == 1 and len(matches) > 1:  # A value would turn into a list.
            return -bar
        if len(matches) > 20 * most:
            return -bar
        gain = sum(self._score(node, scope) - bar for node in matches)
        # A list may grow, but more likely the selector takes in a second list of the same make.
        return gain * (most / len(matches)) ** 2 if gain > 0 and len(matches) > most else gain

    def _is_known(self, node: LexborNode) -> bool:
        return digest(written_in(node, self._known.attribute)) in self._digests

    def _score(self, node: LexborNode, scope: LexborNode) -> float:
        if node.mem_id not in self._scores:
            text, place = written_in(node, self._known.attribute), place_of(node, scope)
            likeness = max((_likeness(known, place) for known in self._places), default=0.5)
            value = _FOR_A_KNOWN_VALUE * self._is_known(node) + _FOR_A_KNOWN_FORM * (form_of(text) in self._forms)
            is_blank = not text.strip() and "" not in self._forms
            self._scores[node.mem_id] = 0 if is_blank else likeness + value
        return self._scores[node.mem_id]


def _likeness(then: Place, now: Place) -> float:
    return (
        0.15 * (then.tags[:1] == now.tags[:1])
        + 0.15 * _agreement(then.tags, now.tags)
        + 0.15 * _agreement(then.positions, now.positions)
        + 0.15 * (then.before == now.before)
        + 0.10 * (then.after == now.after)
        + 0.10 * _overlap(then.attributes, now.attributes)
        + 0.10 * _overlap(then.contents, now.contents)
        + 0.10 * _overlap(then.classes, now.classes)
    )


def _agreement(then: Sequence[object], now: Sequence[object]) -> float:
    return sum(a == b for a, b in zip(then, now, strict=False)) / max(len(then), len(now)) if then or now else 1


def _overlap(then: Set[str], now: Set[str]) -> float:
    return len(then & now) / len(then | now) if then or now else 1
