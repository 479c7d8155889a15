"""A listing's first record, where the page shows it larger and with markup of its own."""

import itertools
import re
from collections.abc import Sequence, Set

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.reading.css import select_from
from gateway_common.reading.nodes import HEADINGS, ancestors, name_words
from gateway_common.reading.paths import classes_of, is_meaningful, position_of, selector_of, tag_of
from gateway_parsing.data.columns import overlap
from gateway_parsing.data.parts import Part, elements_before, parts_of
from gateway_parsing.html.fields import Field

_FEATURED = {"featured", "highlighted", "pinned", "spotlight", "sticky"}
_TITLES = ", ".join([*HEADINGS, "[class*=title i]", "[class*=headline i]"])
_TELLING_TAGS = {"address": "author", "img": "image", "p": "text", "time": "date", "ul": "items"}
_MAX_TITLES = 6  # More is a list of its own.
_LEAST_FILLED = 0.6


class Featured:
    """Finds the featured cards of one group, and reads them into that group's columns."""

    def __init__(self, heads: list[LexborNode], fields: dict[str, str], minor: Set[int]) -> None:
        self._heads = heads
        self._fields = {name: Field.parse(written) for name, written in fields.items()}
        self._minor = minor
        outer = (heads[0], *itertools.islice(ancestors(heads[0]), 4))
        regions = [region for node in outer for region in itertools.islice(elements_before(node), 3)]
        self.cards = [card for region in regions for card in self._cards_in(region)]
        """Those that stand before the group and are not part of it."""

    def widened_fields(self, tree: LexborHTMLParser) -> dict[str, str]:
        """Each with a further selector for every featured card in which it finds nothing."""
        first, last = self._heads[0], self._heads[-1]
        inside = [first] if _is_called_featured(first) and not _is_called_featured(last) else []
        selectors = {name: [field.selector] for name, field in self._fields.items()}
        for card in self.cards + inside:
            for name, part in self._counterparts(card).items():
                steps = (tag_of(node) + position_of(node) for node in part.path[1:])
                selectors[name].append(" > ".join([selector_of(tree, card, only=True), *steps]))
        return {name: ", ".join(selectors[name]) + field.reading for name, field in self._fields.items()}

    def _cards_in(self, region: LexborNode) -> list[LexborNode]:
        titles = region.css(_TITLES)
        found: dict[int, LexborNode] = {}
        for title in titles if len(titles) <= _MAX_TITLES else ():
            rows = [(self._row(node), node) for node in _path_up(title, region)[1:5]]
            row, card = max(rows, key=lambda pair: len(pair[0]), default=({}, title))  # Of equals, the smallest.
            if len(row) >= max(2, _LEAST_FILLED * len(self._fields)) and self._belongs(card, title, row):
                found[card.mem_id] = card
        cards = [card for card in found.values() if not any(outer.mem_id in found for outer in ancestors(card))]
        return cards if len(cards) == 1 or _is_called_featured(region) else []

    def _belongs(self, card: LexborNode, title: LexborNode, row: dict[str, str]) -> bool:
        """An introduction has a title and a text too, but does not lead to a further page of the list's kind."""
        is_called_so = any(map(_is_called_featured, (card, *itertools.islice(ancestors(card), 2))))
        if "url" not in self._fields:
            return is_called_so and "price" in row
        others = {url for head in self._heads for url in itertools.islice(self._fields["url"].values(head, None), 1)}
        if "url" not in row or row["url"] in others or _form(row["url"]) not in map(_form, others):
            return False
        is_linked = any(node.attrs.get("href") == row["url"] for node in (*title.css("a"), *_path_up(title, card)))
        return is_called_so or (is_linked and title.tag in HEADINGS and card.mem_id not in self._minor)

    def _row(self, card: LexborNode) -> dict[str, str]:
        row = {name: value for name, field in self._fields.items() if (value := next(field.values(card, None), None))}
        return row | {name: part.value for name, part in self._counterparts(card).items()}

    def _counterparts(self, card: LexborNode) -> dict[str, Part]:
        """For each field that finds nothing in `card`, the part most like what it finds in the other cards."""
        fields = {name: field for name, field in self._fields.items() if field.selector[:1] not in ("", "+")}
        matches = {name: select_from(card, field.selector)[:1] for name, field in fields.items()}
        taken = {node.mem_id for name, nodes in matches.items() if not _kind(fields[name].reading) for node in nodes}
        parts = [part for part in parts_of([(card,)])[0] if not (part.is_text and _ids(part.path) & taken)]
        pairs = []
        for name, field in fields.items():
            if not matches[name] and (traits := self._usual_traits(field)) is not None:
                for at, part in enumerate(parts):
                    likeness = overlap(traits, _traits(part.path[:0:-1]))
                    if _kind(part.reading) == _kind(field.reading) and (likeness or not part.is_text):
                        pairs.append((-likeness, -len(part.value) * part.is_text, at, name))
        chosen: dict[str, int] = {}
        for _, _, at, name in sorted(pairs):
            if name not in chosen and at not in chosen.values():
                chosen[name] = at
        return {name: parts[at] for name, at in chosen.items()}

    def _usual_traits(self, field: Field) -> set[str] | None:
        found = ((node, head) for head in self._heads[-5:] for node in select_from(head, field.selector))
        return next((_traits(_path_up(node, head)[:-1]) for node, head in found), None)


def _is_called_featured(node: LexborNode) -> bool:
    return not _FEATURED.isdisjoint(name_words(f"{node.attrs.get('class')} {node.id}"))


def _path_up(node: LexborNode, outer: LexborNode) -> list[LexborNode]:
    """From `node` to `outer`, with both."""
    inside = itertools.takewhile(lambda each: each.mem_id != outer.mem_id, (node, *ancestors(node)))
    return [*inside, outer]


def _ids(nodes: Sequence[LexborNode]) -> set[int]:
    return {node.mem_id for node in nodes}


def _form(url: str) -> str:
    """What the addresses of two posts have in common: their folder, apart from numbers, and their ending."""
    path = re.sub(r"\d+", "0", re.split(r"[?#]", url)[0])
    return re.sub(r"[^/.]+(?=(?:\.\w+)?/?$)", "*", path)


def _kind(reading: str) -> str:
    """The same for all ways to read a picture, and empty for all ways to read a text."""
    return {"@src": "::image", "::value": "", "::all": ""}.get(reading, reading)


def _traits(upwards: Sequence[LexborNode]) -> set[str]:
    """What an element and its parent say of their role, in words that hold across two designs."""
    nodes = upwards[:2]
    names = (name for node in nodes for name in classes_of(node) if is_meaningful(name))
    words = {word for name in names for word in name_words(name)[-1:]}
    if words & {"title", "headline"} or any(node.tag in HEADINGS for node in nodes):
        return {"title"}
    return words | {_TELLING_TAGS[node.tag] for node in nodes if node.tag in _TELLING_TAGS}
