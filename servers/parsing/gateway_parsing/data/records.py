"""Finds the repeated cards of a listing, whatever elements they are made of."""

import heapq
import itertools
import math
import statistics
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode
from typing_extensions import TypedDict

from gateway_parsing.data.columns import Column, find_columns, named
from gateway_parsing.html.css import select
from gateway_parsing.html.fields import Row, parse_fields, rows_of
from gateway_parsing.html.nodes import HEADINGS, ancestors, chrome, undisplayed
from gateway_parsing.html.paths import classes_of, is_meaningful, selector_of, step_of, tag_of
from gateway_parsing.html.text import inline_text

_CARDS = """body :not(p, h1, h2, h3, h4, h5, h6, dt, td, th, tbody, thead, tr:not([class]), thead ~ * > tr, select,
    pre *, svg, svg *)"""
_MAX_GROUPS = 5
_MAX_EXAMINED = 30
_LEAST_LIKENESS = 0.55
_SAMPLE = 10
_MAX_CARD_ELEMENTS = 1500


class Records(TypedDict):
    selector: str
    fields: dict[str, str]
    rows: list[Row]


@dataclass(frozen=True)
class _Group:
    step: str
    cards: list[LexborNode]

    @cached_property
    def sample(self) -> list[LexborNode]:
        return self.cards[:: math.ceil(len(self.cards) / _SAMPLE)]

    @cached_property
    def likeness(self) -> float:
        """How far neighbouring cards are made of the same parts. A page's sections are siblings too, but unlike."""
        shapes = [_shape(card) for card in self.sample]
        if not all(shapes):
            return 0
        shares = [len(one & other) / len(one | other) for one, other in itertools.pairwise(shapes)]
        return statistics.median_high(shares)

    @cached_property
    def promise(self) -> float:
        """A quick guess at the quality, from one card."""
        if self.likeness < _LEAST_LIKENESS:
            return 0
        card = self.sample[len(self.sample) // 2]
        return self.likeness * min(len(_shape(card)), 6) * math.log1p(min(len(inline_text(card)), 200))


def _shape(card: LexborNode) -> set[str]:
    """The kinds of element in a card. Empty for one that is too large to be a card."""
    nodes = list(itertools.islice(card.traverse(), 1, _MAX_CARD_ELEMENTS))
    if len(nodes) >= _MAX_CARD_ELEMENTS - 1:
        return set()
    return {f"{node.tag} {(node.attrs.get('class') or '').split()[:1]}" for node in nodes if node.is_element_node}


def _has_meaningful_class(step: str) -> bool:
    return "." in step and is_meaningful(step.partition(".")[2])


def find_records(tree: LexborHTMLParser, base: str | None, limit: int) -> list[Records]:
    """The likeliest first. No group lies inside or around a better one."""
    minor, hidden = chrome(tree), undisplayed(tree)

    def prominence(group: _Group) -> float:
        first = group.cards[0]
        is_hidden = any(node.mem_id in hidden for node in ancestors(first))
        return math.sqrt(len(group.cards) - 1) * (0.1 if first.mem_id in minor or is_hidden else 1)

    promising = heapq.nlargest(_MAX_EXAMINED, _groups(tree), key=lambda group: prominence(group) * group.promise)
    examined = [(group, find_columns(group.sample)) for group in promising if group.promise]
    scored = [
        (prominence(group) * group.likeness * _quality(group, columns), group, columns) for group, columns in examined
    ]
    scored.sort(key=lambda each: (each[0], _has_meaningful_class(each[1].step)), reverse=True)

    found: list[Records] = []
    taken: set[int] = set()
    around: set[int] = set()
    for score, group, columns in scored:
        own = {card.mem_id for card in group.cards}
        outer = {node.mem_id for card in group.cards for node in ancestors(card)}
        is_wanted = score > scored[0][0] / 10 and group.cards[0].mem_id not in minor and len(found) < _MAX_GROUPS
        if is_wanted and not (own & (taken | around) or outer & taken):
            taken |= own
            around |= outer
            fields = {name: str(field) for name, field in named(columns).items()}
            found.append(read_records(tree, _selector_for(tree, group, columns), fields, base, limit))
    return found


def read_records(
    tree: LexborHTMLParser, selector: str, fields: dict[str, str], base: str | None, limit: int
) -> Records:
    """Exactly the rows that `find_all` gives for this selector and these fields."""
    rows = rows_of(select(tree, selector)[:limit], parse_fields(fields), base)
    return Records(selector=selector, fields=fields, rows=rows)


def _groups(tree: LexborHTMLParser) -> list[_Group]:
    """Elements with a tag or class in common, under one parent or under parents that look alike, as in a grid."""
    members: defaultdict[tuple[int | str, str], list[LexborNode]] = defaultdict(list)
    for node in tree.css(_CARDS):
        if (parent := node.parent) is None or not any(child.is_element_node for child in node.iter()):
            continue
        tag, looks = tag_of(node), parent.attrs.get("class")
        for step in (*(f"{tag}.{name}" for name in dict.fromkeys(classes_of(node))), tag):
            members[parent.mem_id, step].append(node)
            if looks or step != tag:
                members[f"{parent.tag}.{looks}", step].append(node)
    groups: dict[tuple[int, ...], _Group] = {}
    for (_, step), cards in sorted(members.items(), key=lambda pair: not _has_meaningful_class(pair[0][1])):
        if len(cards) > 1:
            groups.setdefault(tuple(card.mem_id for card in cards), _Group(step, cards))
    return list(groups.values())


def _quality(group: _Group, columns: list[Column]) -> float:
    """High where several columns are filled in most cards, and account for the cards' text."""
    cards = group.sample
    texts = [column for column in columns if not column.field.attribute]
    varied = [column for column in columns if len(set(column.values) - {""}) > 1]
    has_image = any(column.field.attribute in ("src", "data-src") for column in varied)
    if len(varied) < 2 or not texts or (len(texts) < 2 and not has_image and texts[0].node.tag not in HEADINGS):
        return 0  # A list of links, most likely.
    lengths = [len(inline_text(card)) for card in cards]
    read = [sum(len(column.values[index]) for column in texts) for index in range(len(cards))]
    coverage = sum(min(1, part / whole) for part, whole in zip(read, lengths, strict=True) if whole) / len(cards)
    # Columns that differ only by position mean that a "card" is really a row of cards.
    kinds = {(step_of(each.node, with_id=False), each.field.attribute): each for each in reversed(varied)}
    filling = sum((sum(map(bool, column.values)) / len(cards)) ** 2 for column in kinds.values())
    return min(filling, 6) * coverage * math.log1p(min(sum(lengths) / len(cards), 200))


def _selector_for(tree: LexborHTMLParser, group: _Group, columns: list[Column]) -> str:
    """The simplest one that finds all the cards, and as little else as can be."""
    parent = group.cards[0].parent
    assert parent is not None
    options = [group.step, f"{step_of(parent, with_id=False)} > {group.step}"]
    options.append(f"{selector_of(tree, parent, only=True)} > {group.step}")
    options += [f"{step_of(outer)} {options[1]}" for outer in list(ancestors(parent))[:4]]
    if commonest := max(columns, key=lambda column: sum(map(bool, column.values))).field.selector:
        options += [f"{option}:has({commonest})" for option in options[:3]]
    wanted = {card.mem_id for card in group.cards}
    return min(options, key=lambda option: len(wanted ^ {node.mem_id for node in tree.css(option)}))
