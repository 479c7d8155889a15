"""Finds the repeated cards of a listing, whatever elements they are made of."""

import heapq
import math
import re

from selectolax.lexbor import LexborHTMLParser, LexborNode
from typing_extensions import TypedDict

from gateway_common.reading.css import select
from gateway_common.reading.nodes import HEADINGS, ancestors, chrome, undisplayed
from gateway_common.reading.paths import classes_of, selector_of, step_of
from gateway_parsing.data.card_fields import fields_of
from gateway_parsing.data.column_names import is_price
from gateway_parsing.data.columns import aligned, informative
from gateway_parsing.data.featured import Featured
from gateway_parsing.data.groups import Group, find_groups, find_table_groups, has_meaningful_class, text_length
from gateway_parsing.data.header_rows import cell_fields
from gateway_parsing.html.fields import Field, Row, parse_fields, rows_of

_MAX_GROUPS = 5
_MAX_EXAMINED = 30
_CARDS_FOR_FIELDS = 24
_COUNT = re.compile(r"\(\d[\d,.]*\)|")


class Records(TypedDict):
    selector: str
    fields: dict[str, str]
    rows: list[Row]


def find_records(tree: LexborHTMLParser, base: str | None, limit: int, *, with_tables: bool) -> list[Records]:
    """The likeliest first. No group lies inside or around a better one."""
    minor, hidden = chrome(tree), undisplayed(tree)

    def prominence(group: Group) -> float:
        first = group.heads[0]
        is_hidden = any(node.mem_id in hidden for node in ancestors(first))
        return math.sqrt(len(group.heads) - 1) * (0.1 if first.mem_id in minor or is_hidden else 1)

    groups = find_groups(tree) + (find_table_groups(tree) if with_tables else [])
    promising = heapq.nlargest(_MAX_EXAMINED, groups, key=lambda group: prominence(group) * group.promise)
    scored = [
        (
            prominence(group) * group.likeness * group.completeness * _quality(group, group.heads[0].mem_id in minor),
            group,
        )
        for group in (each.without_header() for each in promising if each.promise)
    ]
    scored.sort(key=lambda each: (each[0], has_meaningful_class(each[1].step)), reverse=True)

    found: list[Records] = []
    taken: set[int] = set()
    around: set[int] = set()
    for score, group in scored:
        if score <= scored[0][0] / 10 or len(found) == _MAX_GROUPS:
            break
        own = {root.mem_id for card in group.cards(len(group.heads)) for root in card}
        outer = {node.mem_id for head in group.heads for node in ancestors(head)}
        if not (own & (taken | around) or outer & taken):
            selector, fields, featured = _describe(tree, group, minor)
            taken |= own | {card.mem_id for card in featured}
            around |= outer
            found.append(read_records(tree, selector, fields, base, limit))
    return found


def read_records(
    tree: LexborHTMLParser, selector: str, fields: dict[str, str], base: str | None, limit: int
) -> Records:
    """Exactly the rows that `find_all` gives for this selector and these fields."""
    rows = rows_of(select(tree, selector)[:limit], parse_fields(fields), base)
    return Records(selector=selector, fields=fields, rows=rows)


def _describe(tree: LexborHTMLParser, group: Group, minor: set[int]) -> tuple[str, dict[str, str], list[LexborNode]]:
    """The selector and the fields that read a group, and the featured cards that they take in."""
    cards = group.cards(_CARDS_FOR_FIELDS)
    if group.header is not None:
        fields = cell_fields(group.header, [card[0] for card in cards])
        return _selector_for(tree, group, fields), fields, []
    fields = fields_of(cards)
    featured = Featured(group.heads, fields, minor)
    selectors = [*(selector_of(tree, card, only=True) for card in featured.cards), _selector_for(tree, group, fields)]
    return ", ".join(selectors), featured.widened_fields(tree), featured.cards


def _quality(group: Group, is_minor: bool) -> float:
    """High where several columns are filled in most cards, and account for the cards' text."""
    cards = group.sample
    everything = aligned(cards)
    columns = informative(everything)
    # A link with a count beside it is a filter.
    texts = [each for each in columns if each.first.is_text and not all(map(_COUNT.fullmatch, each.values))]
    varied = [column for column in columns if column.is_varied]
    has_image = any(column.first.reading == "::image" for column in varied)
    has_heading = any(column.first.node.tag in HEADINGS for column in texts)
    has_price = any(map(is_price, texts))
    if len(varied) < 2 or not texts or (len(texts) < 2 and not has_image and not has_heading):
        return 0  # A list of links, most likely.
    if is_minor and not has_price:  # With prices, a `menu` may be a restaurant's.
        return 0
    lengths = list(map(text_length, cards))
    common = [each for each in everything if each.first.is_text and sum(map(bool, each.values)) >= len(cards) / 4]
    read = [sum(len(column.values[index]) for column in common) for index in range(len(cards))]
    coverage = sum(min(1, part / whole) for part, whole in zip(read, lengths, strict=True) if whole) / len(cards)
    # Columns that differ only by position mean that a "card" is really a row of cards.
    kinds = {(step_of(each.first.node, with_id=False), each.first.reading): each for each in reversed(varied)}
    filling = sum((sum(map(bool, column.values)) / len(cards)) ** 2 for column in kinds.values())
    substance = math.log1p(min(sum(lengths) / len(cards), 200)) * (1 + 0.3 * (has_heading + has_price + has_image))
    return min(filling, 6) * coverage * substance


def _selector_for(tree: LexborHTMLParser, group: Group, fields: dict[str, str]) -> str:
    """The simplest one that finds all the cards, and as little else as can be."""
    parent = group.heads[0].parent
    assert parent is not None
    options = [group.step, f"{step_of(parent, with_id=False)} > {group.step}"]
    options.append(f"{selector_of(tree, parent, only=True)} > {group.step}")
    options += [f"{step_of(outer)} {options[1]}" for outer in list(ancestors(parent))[:4]]
    inner = [selector for written in fields.values() if (selector := Field.parse(written).selector)]
    conditions = [f":has({selector})" for selector in inner[:3]]
    if group.header is not None:
        marks = [name for name in classes_of(group.header) if name not in classes_of(group.heads[-1])]
        conditions += [*(f":not(.{name})" for name in marks), ":has(> td)", ":not(:has(> [role=columnheader]))"]
        conditions += [":has(> :nth-child(2))", f" ~ {group.step}"]
    options += [option + condition for condition in conditions for option in options[:3]]
    wanted = {head.mem_id for head in group.heads}

    def errors(option: str) -> int:
        return len(wanted ^ {node.mem_id for node in select(tree, option)})

    return next((option for option in options if not errors(option)), None) or min(options, key=errors)
