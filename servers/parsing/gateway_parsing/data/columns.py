"""The values that a group of cards have in common: a selector and a name for each."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from gateway_common.prices import find_prices
from gateway_parsing.data.tables import distinct
from gateway_parsing.html.fields import Field
from gateway_parsing.html.nodes import HEADINGS, ancestors, children, name_words
from gateway_parsing.html.paths import classes_of, is_meaningful, position_of, tag_of
from gateway_parsing.html.text import UNREAD, inline_text

_MAX_COLUMNS = 20
_MAX_PARTS = 60
_MAX_PATH = 6
_SKIPPED = {*UNREAD, "svg", "select", "noscript"}
_READ_WHOLE = {*HEADINGS, "p", "time", "pre", "blockquote"}
_EMPHASIS = {"a", "abbr", "b", "br", "code", "em", "i", "mark", "small", "span", "strong", "sub", "sup", "u"}
_NAMES = {**dict.fromkeys(HEADINGS, "title"), "time": "date", "ul": "items", "ol": "items"}
_VAGUE = re.compile(r"^(?:(?:card|item|product|result|entry)_)+|_(?:text|value|wrapper|container|link)$")


@dataclass(frozen=True)
class Column:
    field: Field
    node: LexborNode
    """An instance, from which the name comes."""
    values: tuple[str, ...]


def find_columns(cards: list[LexborNode]) -> list[Column]:
    """Of a sample of cards. A column that is rare, or that repeats another, is left out."""
    usage = Counter(name for card in cards for name in {n for node in card.css("[class]") for n in classes_of(node)})
    seen: dict[Field, LexborNode] = {}
    for card in cards:
        own = Counter(name for node in card.css("[class]") for name in classes_of(node))
        for node, attribute in itertools.islice(_parts(card), _MAX_PARTS):
            seen.setdefault(_field_for(card, node, attribute, usage, own), node)
    columns: list[Column] = []
    for field, node in itertools.islice(seen.items(), _MAX_PARTS):
        values = tuple(next((field.value(each, None) for each in field.nodes(card)), "") for card in cards)
        is_new = not any(_repeats(values, other.values) for other in columns)
        if is_new and sum(any(map(str.isalnum, value)) for value in values) >= len(cards) / 4:
            columns.append(Column(field, node, values))
    # A text that every card has is a label or a button, unless the cards are too few to tell.
    return [each for each in columns if len(set(each.values)) > 1 or _is_data(each, len(cards))][:_MAX_COLUMNS]


def _repeats(values: tuple[str, ...], others: tuple[str, ...]) -> bool:
    return all(value in ("", other) for value, other in zip(values, others, strict=True))


def _is_data(column: Column, cards: int) -> bool:
    is_control = column.node.tag in ("a", "button", "label") or column.values[0].endswith(":")
    return not is_control and (cards < 4 or bool(classes_of(column.node)) or any(map(str.isdigit, column.values[0])))


def _parts(card: LexborNode) -> Iterator[tuple[LexborNode, str | None]]:
    """The elements that hold a text, a link or an image."""
    stack = [(card, False)]
    while stack:
        node, is_read = stack.pop()
        if node.tag == "a" and not (node.attrs.get("href") or "#").startswith(("#", "javascript:")):
            yield node, "href"
        if node.tag == "img":
            yield node, "data-src" if node.attrs.get("data-src") else "src"
        inner = [child for child in children(node) if child.tag not in _SKIPPED]
        is_named = is_read and any(map(is_meaningful, classes_of(node)))
        if (not is_read or is_named) and _is_one_text(node, inner):
            yield node, None
            is_read = node is not card
        if node is card or node.tag not in ("ul", "ol") or not is_read:
            stack += [(child, is_read) for child in reversed(inner)]


def _is_one_text(node: LexborNode, inner: list[LexborNode]) -> bool:
    if node.tag in ("ul", "ol"):
        return not any(map(classes_of, inner)) or len({item.attrs.get("class") for item in inner}) == 1
    if node.tag in _READ_WHOLE or node.text(deep=False).strip():
        return True
    # A price is often cut into its sign, its units and its cents.
    is_cut = len(inner) > 1 and all(child.tag in _EMPHASIS and len(child.text().strip()) < 7 for child in inner)
    return is_cut and len(find_prices(inline_text(node))) == 1


def _field_for(
    card: LexborNode, node: LexborNode, attribute: str | None, usage: Counter[str], in_card: Counter[str]
) -> Field:
    """The shortest selector whose first match in the card is `node`."""
    if node.mem_id == card.mem_id:
        return Field("", attribute)

    def step(each: LexborNode) -> str:
        # The class that most cards have, so not a `sale` beside a `price`; then the one that is rarest in this card.
        best = max(
            classes_of(each),
            key=lambda name: (usage[name], -in_card[name], is_meaningful(name)),
            default="",
        )
        return f"{tag_of(each)}.{best}" if usage[best] > 1 else tag_of(each)

    outer = list(itertools.takewhile(lambda each: each.mem_id != card.mem_id, ancestors(node)))[:_MAX_PATH]
    own = step(node)
    scoped = [f"{step(each)} {own}" for each in outer]
    steps = [step(each) + position_of(each) for each in (node, *outer)]
    paths = [" > ".join(reversed(steps[:length])) for length in range(1, len(steps) + 1)]
    # A bare `span` means little, and may match something else in the next card.
    is_telling = "." in own or node.tag in _NAMES or not scoped
    for selector in (*([own] if is_telling else scoped[:1]), *scoped, *paths):
        if [each.mem_id for each in Field(selector, attribute).nodes(card)[:1]] == [node.mem_id]:
            return Field(selector, attribute)
    return Field(paths[-1], attribute)


def named(columns: list[Column]) -> dict[str, Field]:
    names = [_name(column) for column in columns]
    if "title" not in names and "name" not in names and "text" in names:
        names[names.index("text")] = "title"
    return dict(zip(distinct(names), (column.field for column in columns), strict=True))


def _name(column: Column) -> str:
    node = column.node
    if column.field.attribute:
        return "url" if column.field.attribute == "href" else "image"
    if itemprop := node.attrs.get("itemprop"):
        return "_".join(name_words(itemprop))
    if any(each.tag in HEADINGS for each in (node, node.parent or node)) and not _is_price(column):
        return "title"
    own = [name for name in classes_of(node) if is_meaningful(name) and name.isascii() and len(name) < 40]
    own.sort(key=lambda name: not column.field.selector.endswith(f".{name}"))
    label = _VAGUE.sub("", "_".join(name_words(own[0].rpartition("__")[2]))) if own else ""
    if _is_price(column) and "price" not in label:
        return "price"
    return label or _NAMES.get(node.tag or "", "text")


def _is_price(column: Column) -> bool:
    return all(len(value) < 30 and find_prices(value) for value in column.values if value)
