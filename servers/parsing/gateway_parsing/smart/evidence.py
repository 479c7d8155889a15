"""A page prepared for searching, and the clues found in it."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.reading.article import meta_tags
from gateway_common.reading.nodes import ancestors, chrome, following, name_words, naming_words, undisplayed
from gateway_common.reading.text import inline_text, shown_texts

Source = Literal["json-ld", "microdata", "meta", "label", "class", "pattern", "script"]

_ELSEWHERE_WORDS = """related recommended recommendations recommendation recommend similar upsell crosssell carousel
    slider slick swiper owl suggestions suggested recently viewed sponsored minicart accessories bestsellers"""
_ELSEWHERE = frozenset(_ELSEWHERE_WORDS.split())
_ELSEWHERE_HEADING = re.compile(
    r"(?i)\b(?:(?:also|might) (?:like|bought|viewed)|(?:related|similar|recommended) (?:products|items)|recently viewed"
    r"|bought together)"
)
_HIDING_CLASSES = "[hidden], .hidden, .hide, .d-none"


@dataclass(frozen=True)
class Clue:
    value: str
    weight: float
    """How likely the value is right on this evidence alone."""
    source: Source
    node: LexborNode | None = None


def weigh(clues: Iterable[Clue], key: Callable[[Clue], Hashable]) -> tuple[float, list[Clue]]:
    """The best-supported value's confidence and clues. Sources add up; clues from one source do not."""
    agreeing: defaultdict[Hashable, list[Clue]] = defaultdict(list)
    for clue in sorted(clues, key=lambda clue: -clue.weight):
        agreeing[key(clue)].append(clue)

    def confidence(group: list[Clue]) -> float:
        strongest = {clue.source: clue.weight for clue in reversed(group)}
        return 1 - math.prod(1 - weight for weight in strongest.values())

    best = max(agreeing.values(), key=confidence, default=[])
    return confidence(best), best


def _recommendations(tree: LexborHTMLParser) -> set[int]:
    """The boxes that only their heading marks, such as "You may also like"."""
    boxes = set()
    for heading in tree.css("h2, h3, h4"):
        if _ELSEWHERE_HEADING.search(heading.text()[:100]):
            for node in (heading, *itertools.islice(ancestors(heading), 2)):
                if box := next(
                    (each for each in following(node) if each.is_element_node and each.css_first("img")), None
                ):
                    boxes.add(box.mem_id)
                    break
    return boxes


class Scene:
    def __init__(self, tree: LexborHTMLParser, base: str | None) -> None:
        self.tree = tree
        self.base = base
        self.meta = meta_tags(tree)
        self._asides = chrome(tree) | _recommendations(tree)
        self._hidden = undisplayed(tree) | {node.mem_id for node in tree.css(_HIDING_CLASSES)}
        self._relevance: dict[int, float] = {}

    @cached_property
    def texts(self) -> list[tuple[LexborNode, str]]:
        """Each text node that a reader sees, with its text."""
        return list(shown_texts(self.tree.body)) if self.tree.body else []

    @cached_property
    def title(self) -> str:
        tag = self.tree.css_first("title")
        return f"{self.meta.get('og:title', '')} {inline_text(tag) if tag else ''}"

    @cached_property
    def heading(self) -> LexborNode | None:
        """The element that names the page's subject."""

        rank = 0.5 if len(self.tree.css("h1")) <= 2 else 0.26  # Some sites head every card with an h1.

        def fit(node: LexborNode) -> float:
            return (self.echoes_title(inline_text(node)) + (rank if node.tag == "h1" else 0)) * self._shown(node)

        best = max(self.tree.css("h1, h2, h3, [itemprop=name]:not(meta)")[:200], key=fit, default=None)
        return best if best is not None and fit(best) > 0.25 else None

    def echoes_title(self, text: str) -> float:
        """From 0 to 1: how far a text and the page's title have the same words."""
        own, title = set(name_words(text[:300].lower())), set(name_words(self.title.lower()))
        return 2 * len(own & title) / (len(own) + len(title)) if own else 0

    def relevance(self, node: LexborNode) -> float:
        """From 0 to 1: low in menus, hidden parts and boxes about other things."""
        path = []
        factor = 1.0
        for each in (node, *ancestors(node)):
            if each.mem_id in self._relevance or each.mem_id in self.subject_path:
                factor = self._relevance.get(each.mem_id, 1)
                break
            path.append(each)
        for each in reversed(path):
            is_aside = each.mem_id in self._asides or not _ELSEWHERE.isdisjoint(naming_words(each))
            factor = min(factor, 0.4 if is_aside else 0.6 if each.mem_id in self._hidden else 1)
            self._relevance[each.mem_id] = factor
        return factor

    @cached_property
    def subject_path(self) -> set[int]:
        """The heading and all that holds it."""
        return {node.mem_id for node in (self.heading, *ancestors(self.heading))} if self.heading else set()

    def _shown(self, node: LexborNode) -> float:
        return 0.5 if any(each.mem_id in self._hidden for each in (node, *ancestors(node))) else 1
