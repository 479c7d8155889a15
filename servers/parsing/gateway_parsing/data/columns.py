"""Lines up the parts of a group's cards in columns."""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property

from selectolax.lexbor import LexborNode

from gateway_common.reading.nodes import name_words
from gateway_common.reading.paths import classes_of, is_meaningful
from gateway_common.reading.symbols import CROSS, ICON_TAGS, TICK
from gateway_common.reading.text import inline_text
from gateway_parsing.data.parts import Card, Part, parts_of

_MAX_COLUMNS = 20
_MAX_CANDIDATES = 100
_MAX_SIBLINGS = 40
_LEAST_SHARED_CLASSES = 0.3
_LEAD_IN = re.compile(
    r"(?:\w+ )?(?:at|by|from|in|on|under)|created|posted|published|updated|tags?|tagged", re.IGNORECASE
)


@dataclass(frozen=True)
class Column:
    parts: list[Part | None]
    """One for each card."""

    @cached_property
    def first(self) -> Part:
        return next(part for part in self.parts if part)

    @cached_property
    def values(self) -> list[str]:
        return [part.value if part else "" for part in self.parts]

    @property
    def is_varied(self) -> bool:
        return len(set(self.values) - {""}) > 1


def overlap(one: Set[object], other: Set[object]) -> float:
    """From 0 to 1, which two empty sets also get."""
    return len(one & other) / len(one | other) if one or other else 1


class _Looks:
    """What tells whether parts of two cards are the same column."""

    def __init__(self, part: Part, shared_classes: Set[str], is_common: bool) -> None:
        self.name = part.label or part.hook
        self.tags = [node.tag for node in part.path]
        self.classes = shared_classes & set(classes_of(part.node))
        self.around = {(depth, name) for depth, node in enumerate(part.path[1:-1]) for name in classes_of(node)}
        self.position = [_places(node)[0] for node in part.path[1:][-3:]]
        self.position_from_end = [*self.position[:-1], _places(part.node)[1]]
        self.is_common = is_common
        self.has_digits = any(map(str.isdigit, part.value))

    def affinity(self, other: "_Looks") -> float:
        if self.name != other.name:
            return 0
        classes = overlap(self.classes, other.classes)
        is_alike = self.tags == other.tags and classes >= _LEAST_SHARED_CLASSES
        if not (self.name or is_alike or any(map(is_meaningful, self.classes & other.classes))):
            return 0
        # Without classes, a badge at the start moves every part, but not as counted from the end.
        hints = 0.16 * (self.position == other.position) + 0.15 * (self.position_from_end == other.position_from_end)
        hints += 0.1 * (self.has_digits == other.has_digits) + 0.05 * (self.is_common == other.is_common)
        return 1 + is_alike + 2 * classes + overlap(self.around, other.around) + hints


def _places(node: LexborNode) -> tuple[int, int]:
    """How many siblings of the same tag stand before and after it, up to a point."""
    counts = []
    for step in (operator.attrgetter("prev"), operator.attrgetter("next")):
        sibling, count = node, 0
        for _ in range(_MAX_SIBLINGS):
            if (sibling := step(sibling)) is None:
                break
            count += sibling.tag == node.tag
        counts.append(count)
    return counts[0], counts[1]


def aligned(cards: list[Card]) -> list[Column]:
    """Every part goes to the column that it is most like, of those that its card has not filled yet."""
    found = parts_of(cards)
    usage = Counter(name for parts in found for name in {name for part in parts for name in classes_of(part.node)})
    shared = {name for name, count in usage.items() if count > 1}
    values = Counter(value for parts in found for value in {part.value for part in parts})
    columns: list[list[Part | None]] = []
    kinds: defaultdict[tuple[int, str, str | None], dict[int, _Looks]] = defaultdict(dict)
    for row, parts in enumerate(found):
        looks = [_Looks(part, shared, values[part.value] > 1) for part in parts]
        rivals = [kinds[part.root, part.reading, part.node.tag] for part in parts]
        pairs = [(-looks[at].affinity(old), at, index) for at, kind in enumerate(rivals) for index, old in kind.items()]
        left = dict(enumerate(parts))
        for affinity, at, index in sorted(pairs):
            if affinity and at in left and columns[index][row] is None:
                columns[index][row] = left.pop(at)
        for at, part in list(left.items())[: _MAX_CANDIDATES - len(columns)]:
            rivals[at][len(columns)] = looks[at]
            columns.append([part if each == row else None for each in range(len(cards))])
    return [Column(parts) for parts in columns]


def informative(columns: list[Column]) -> list[Column]:
    """Without those that are rare, that repeat another, or that are labels and buttons."""
    kept: list[Column] = []
    for column in columns:
        is_common = (
            sum(value in (TICK, CROSS) or any(map(str.isalnum, value)) for value in column.values)
            >= len(column.values) / 4
        )
        if is_common and _is_data(column) and not any(_repeats(column, other) for other in kept):
            kept.append(column)
    return kept[:_MAX_COLUMNS]


def _repeats(column: Column, other: Column) -> bool:
    return all(value in ("", known) for value, known in zip(column.values, other.values, strict=True))


def _is_data(column: Column) -> bool:
    """A text that every card has is a label or a button, unless the cards are too few to tell."""
    part = column.first
    if part.value.endswith((":", "：")) or (part.node.tag in ("dt", "th") and not column.is_varied):
        return False
    if part.label or column.is_varied:
        return True
    if part.is_text and (_LEAD_IN.fullmatch(part.value) or _is_control(column)):
        return False
    if "" in column.values:
        return True
    if part.value in (TICK, CROSS) and part.node.tag in ICON_TAGS:  # An ornament.
        return False
    if part.node.tag == "a":  # The same author or category, unlike an address that says nothing of any one card.
        return part.is_text
    return len(column.values) < 4 or bool(classes_of(part.node)) or any(map(str.isdigit, part.value))


def _is_control(column: Column) -> bool:
    """Of a column with one text: whether it is a button, or a link such as `Read more` that leads elsewhere in each."""
    parts = [part for part in column.parts if part]
    if any(node.tag in ("button", "label") or _is_called_control(node) for node in parts[0].path[1:][-2:]):
        return True
    links = [node for part in parts for node in (*part.path[1:][-2:], *part.node.css("a")) if node.tag == "a"]
    targets = {link.attrs.get("href") or "#" for link in links if inline_text(link) == parts[0].value}
    return len(targets) > 1 or any(target.startswith(("#", "javascript:")) for target in targets)


def _is_called_control(node: LexborNode) -> bool:
    words = name_words(f"{node.attrs.get('class')} {node.attrs.get('role')}")
    return not {"btn", "button", "cta"}.isdisjoint(words)
