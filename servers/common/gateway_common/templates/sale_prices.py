"""Passes over the former price that a sale shows beside the one to pay."""

import itertools
from collections.abc import Sequence
from typing import TypeVar

from selectolax.lexbor import LexborNode

from gateway_common.prices import find_prices
from gateway_common.reading.nodes import ancestors
from gateway_common.reading.price_tags import former_among, is_struck, tags_in

Match = TypeVar("Match")

_LEVELS = 4  # As in <del><span><bdi>.


def without_former(matches: Sequence[Match]) -> list[Match]:
    """A selector that finds only struck-out prices is meant to."""
    return [match for match in matches if not _is_in_struck(match)] or list(matches)


def without_struck_parts(element: LexborNode) -> LexborNode:
    """A copy without what is struck out inside it, if a number remains."""
    if not any(is_struck(part) for part in element.traverse() if part.is_element_node):
        return element
    copy = element.clone()
    for part in reversed(list(copy.traverse())[1:]):
        if part.is_element_node and is_struck(part):
            part.decompose()
    return copy if any(map(str.isdigit, copy.text())) else element


def price_to_pay(element: LexborNode, text: str) -> str:
    """Of two prices in the element's `text`, the one that its classes or wording do not mark as former."""
    tags = tags_in(element) if len(find_prices(text)) > 1 else []
    return tags[0].price.text if former_among(tags) else text


def _is_in_struck(match: object) -> bool:
    if not isinstance(match, LexborNode):
        return False
    return any(map(is_struck, itertools.islice(itertools.chain([match], ancestors(match)), _LEVELS)))
