"""Writes the selector that reads a column from any card."""

import json
from collections import Counter
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from gateway_common.reading.nodes import HEADINGS, children
from gateway_common.reading.paths import classes_of, is_meaningful, position_of, tag_of
from gateway_parsing.data.columns import Column
from gateway_parsing.data.parts import Card, Part
from gateway_parsing.html.fields import Field

_MAX_SCOPES = 6
_TELLING_TAGS = {*HEADINGS, "time", "ul", "ol", "img"}


class FieldWriter:
    def __init__(self, cards: list[Card]) -> None:
        self._cards = cards
        classes = [
            [name for root in card for node in root.css("[class]") for name in classes_of(node)] for card in cards
        ]
        self._cards_with = Counter(name for names in classes for name in set(names))
        self._uses = Counter(name for names in classes for name in names)

    def field_for(self, column: Column) -> Field:
        """The simplest one that gives the column's values, or else the one that gives most of them."""
        reading = column.first.reading
        if reading == "::image" and all(part.value == part.node.attrs.get("src") for part in column.parts if part):
            reading = "@src"
        best, fewest = Field("", reading), len(self._cards) + 1
        for selector in dict.fromkeys(self._selectors(column)):
            field = Field(selector, reading)
            pairs = zip(self._cards, column.parts, strict=True)
            misses = sum(next(field.values(card[0], None), None) != (part and part.value) for card, part in pairs)
            if misses < fewest:
                best, fewest = field, misses
            if not misses:
                break
        return best

    def _selectors(self, column: Column) -> Iterator[str]:
        parts = [(card, part) for card, part in zip(self._cards, column.parts, strict=True) if part]
        for card, part in (parts[0], parts[-1]):
            start = "".join(f"+ {tag_of(root)} " for root in card[1 : part.root + 1])
            for selector in self._within(part) if len(part.path) > 1 else [""]:
                yield f"{start}{selector}".strip()

    def _within(self, part: Part) -> Iterator[str]:
        node, tag, own = part.node, tag_of(part.node), self._step(part.node)
        outer = part.path[-2:0:-1][:_MAX_SCOPES]
        if part.label:
            has_label = f":contains({json.dumps(part.label, ensure_ascii=False)})"
            yield (
                f"{own}{has_label}" if part.reading == "::value" else f"{self._step(_before(node))}{has_label} + {own}"
            )
        if part.hook:
            yield f'[{part.hook[0]}="{part.hook[1]}"]'
        # A bare `span` means little, and may match something else on the next page.
        if "." in own or node.tag in _TELLING_TAGS or not outer:
            yield own
        yield from (f"{tag}.{name}" for name in classes_of(node) if self._cards_with[name] > 1)
        yield from (f"{self._step(each)} {own}" for each in outer)
        if written := node.attrs.get("class"):
            yield f"{tag}[class={json.dumps(' '.join(written.split()), ensure_ascii=False)}]"
        inner = part.path[1:]
        for place in (lambda _: "", position_of, _position_from_end):
            steps = [self._step(each) + place(each) for each in inner]
            yield from (" > ".join(steps[-length:]) for length in range(1, min(len(steps), _MAX_SCOPES) + 1))
            yield "> " + " > ".join(steps)
        yield "> " + " > ".join([*(self._step(each) + position_of(each) for each in inner[:-1]), own])

    def _step(self, node: LexborNode) -> str:
        """With the class that most cards have, so not a `sale` beside a `price`; then the one that is rarest."""
        best = max(
            classes_of(node),
            key=lambda name: (self._cards_with[name], -self._uses[name], is_meaningful(name)),
            default="",
        )
        return f"{tag_of(node)}.{best}" if self._cards_with[best] > 1 else tag_of(node)


def _before(node: LexborNode) -> LexborNode:
    siblings = children(node.parent or node)
    return siblings[[each.mem_id for each in siblings].index(node.mem_id) - 1]


def _position_from_end(node: LexborNode) -> str:
    alike = [each.mem_id for each in reversed(children(node.parent or node)) if each.tag == node.tag]
    return f":nth-last-of-type({alike.index(node.mem_id) + 1})" if len(alike) > 1 else ""
