"""Candidates for the cards of a listing: elements that look alike."""

import itertools
import math
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.reading.nodes import HEADINGS, children, following
from gateway_common.reading.paths import classes_of, is_meaningful, tag_of
from gateway_common.reading.text import inline_text
from gateway_parsing.data.columns import overlap
from gateway_parsing.data.header_rows import split_header
from gateway_parsing.data.parts import Card

_CARDS = """body :not(p, td, th, tbody, thead, tr:not([class]), thead ~ * > tr, table:has(th), select, pre *,
    svg, svg *)"""
_OPENERS = {*HEADINGS, "dt"}
"""They are no record alone, but may open one that goes on in their siblings."""
_LEAST_LIKENESS = 0.55
_SAMPLE = 10
_MAX_CARD_ELEMENTS = 1500
_MAX_RUN = 4


@dataclass(frozen=True)
class Group:
    step: str
    heads: list[LexborNode]
    """The first element of each card."""
    header: LexborNode | None = None
    """The row that names the columns, where the cards are the rows of a table."""

    def without_header(self) -> "Group":
        header, heads = split_header(self.heads)
        return Group(self.step, heads, header) if header is not None and len(heads) > 1 else self

    def cards(self, most: int) -> list[Card]:
        return [self._card(head) for head in _spread(self.heads, most)]

    @cached_property
    def sample(self) -> list[Card]:
        return self.cards(_SAMPLE)

    @cached_property
    def likeness(self) -> float:
        """How far neighbouring cards are made of the same parts. A page's sections are siblings too, but unlike."""
        if self.heads[0].tag in _OPENERS and not self._sequel:
            return 0
        shapes = [_shape(card) for card in self.sample]
        if not all(shapes):
            return 0
        # With either of the next two, since a card on sale is unlike both of its neighbours.
        return statistics.median_high(
            max(overlap(shape, later) for later in shapes[at + 1 : at + 3]) for at, shape in enumerate(shapes[:-1])
        )

    @cached_property
    def promise(self) -> float:
        """A quick guess at the quality, from one card."""
        if self.likeness < _LEAST_LIKENESS:
            return 0
        card = self.sample[len(self.sample) // 2]
        return self.likeness * min(len(_shape(card)), 6) * math.log1p(min(text_length(card), 200))

    @cached_property
    def completeness(self) -> float:
        """Low for a class that marks only some cards of a listing, such as `sale` or `odd`."""
        heads = _spread(self.heads, _SAMPLE)
        return len(heads) / (len(heads) + sum(_is_twin(head, node) for head in heads for node in self._gap(head)))

    @cached_property
    def _ids(self) -> set[int]:
        return {head.mem_id for head in self.heads}

    def _gap(self, head: LexborNode) -> list[LexborNode]:
        """The siblings between a card's first element and the next card's."""
        siblings = (node for node in following(head) if node.is_element_node)
        return list(
            itertools.islice(itertools.takewhile(lambda node: node.mem_id not in self._ids, siblings), _MAX_RUN + 1)
        )

    @cached_property
    def _sequel(self) -> tuple[str | None, ...]:
        """The tags of the siblings in which a record goes on, as from a heading to a date and a list."""
        heads = _spread(self.heads, _SAMPLE)
        if len(heads) < 3 or not any(node.mem_id in self._ids for node in following(heads[0])):
            return ()
        *gaps, last = (tuple(node.tag for node in self._gap(head)) for head in heads)
        tags, count = Counter(gaps).most_common(1)[0]
        # The last card must have it all, or the run starts in the middle of a record.
        is_regular = count >= 0.75 * len(gaps) and len(tags) <= _MAX_RUN and last[: len(tags)] == tags
        has_twin = any(_is_twin(heads[-1], node) for node in self._gap(heads[-1])[: len(tags)])
        return tags if is_regular and not has_twin else ()

    def _card(self, head: LexborNode) -> Card:
        pairs = zip(self._gap(head), self._sequel, strict=False) if self._sequel else ()
        return head, *(node for node, _ in itertools.takewhile(lambda pair: pair[0].tag == pair[1], pairs))


def find_groups(tree: LexborHTMLParser) -> list[Group]:
    """Elements with a tag or class in common, under one parent or under parents that look alike, as in a grid."""
    members: defaultdict[tuple[int | str, str], list[LexborNode]] = defaultdict(list)
    for node in tree.css(_CARDS):
        if (parent := node.parent) is None or not (node.tag in _OPENERS or any(n.is_element_node for n in node.iter())):
            continue
        tag, looks = tag_of(node), parent.attrs.get("class")
        for step in (*(f"{tag}.{name}" for name in dict.fromkeys(classes_of(node))), tag):
            members[parent.mem_id, step].append(node)
            if looks or step != tag:
                members[f"{parent.tag}.{looks}", step].append(node)
    groups: dict[tuple[int, ...], Group] = {}
    for (_, step), heads in sorted(members.items(), key=lambda pair: not has_meaningful_class(pair[0][1])):
        if len(heads) > 1:
            groups.setdefault(tuple(head.mem_id for head in heads), Group(step, heads))
    return list(groups.values())


def find_table_groups(tree: LexborHTMLParser) -> list[Group]:
    """The rows of each table of data whose columns can be told by position, so without merged cells."""
    groups = []
    for table in tree.css("table:not(:has(table))"):
        rows = [row for row in table.css("tbody > tr") if len(children(row)) > 1]
        spans = (cell.attrs.get(name) for row in rows for cell in children(row) for name in ("colspan", "rowspan"))
        is_data = len(rows) > 1 and (len(children(rows[-1])) > 2 or table.css_first("thead, th + th") is not None)
        if is_data and all(span in (None, "1") for span in spans):
            groups.append(Group("tr", rows))
    return groups


def has_meaningful_class(step: str) -> bool:
    return "." in step and is_meaningful(step.partition(".")[2])


def text_length(card: Card) -> int:
    return sum(len(inline_text(root)) for root in card)


def _spread(heads: list[LexborNode], most: int) -> list[LexborNode]:
    """From the first to the last."""
    return heads if len(heads) <= most else [heads[at * (len(heads) - 1) // (most - 1)] for at in range(most)]


def _is_twin(one: LexborNode, other: LexborNode) -> bool:
    return one.tag == other.tag and overlap(_shape((one,)), _shape((other,))) >= _LEAST_LIKENESS


def _shape(card: Card) -> set[str]:
    """The kinds of element in a card. Empty for one that is too large to be a card."""
    everything = itertools.chain.from_iterable(root.traverse() for root in card)
    nodes = list(itertools.islice(everything, 1, _MAX_CARD_ELEMENTS))
    if len(nodes) >= _MAX_CARD_ELEMENTS - 1:
        return set()
    return {f"{node.tag} {(node.attrs.get('class') or '').split()[:1]}" for node in nodes if node.is_element_node}
