"""What the cards of a listing hold: texts, links and images."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from selectolax.lexbor import LexborNode

from gateway_common.prices import find_prices
from gateway_common.reading.nodes import HEADINGS, TEST_ATTRIBUTES, children, is_hidden
from gateway_common.reading.paths import classes_of, is_meaningful
from gateway_common.reading.symbols import CROSS, TICK, drawn_value, has_words
from gateway_common.reading.text import UNREAD, inline_text, text_of
from gateway_parsing.html.fields import LABEL, read

Card = tuple[LexborNode, ...]
"""One element, or a run of siblings such as a `dt` and its `dd`."""
_Place = tuple[tuple[str | None, ...], str | None]

_MAX_PARTS = 60
_MAX_ELEMENTS = 300
_MAX_DEPTH = 24
_MAX_LABEL_CHARS = 30
_SKIPPED = {*UNREAD, "svg", "select", "noscript"}
_READ_WHOLE = {*HEADINGS, "p", "time", "pre", "blockquote"}
_PROSE = {"p", "blockquote", "br", "ul", "ol", "pre", "img", "figure", *HEADINGS}
_EMPHASIS = {"a", "abbr", "b", "br", "code", "em", "i", "mark", "small", "span", "strong", "sub", "sup", "u"}
_FOR_SCREEN_READERS = {"sr-only", "visually-hidden", "screen-reader-text"}
_YES_OR_NO = {
    TICK,
    CROSS,
    "✔",
    "✘",
    "true",
    "false",
    "yes",
    "no",
    "included",
    "not included",
    "available",
    "unavailable",
}
_LETTERS = re.compile(r"[^\W\d_]+")
_PLAIN_VALUE = re.compile(r"[\w -]+")
_CUT_SHORT = re.compile(r"(.+?) ?(?:\.\.\.|…)")


@dataclass(frozen=True)
class Part:
    path: tuple[LexborNode, ...]
    """From an element of the card down to the one that is read."""
    root: int
    """Which element of the card."""
    reading: str
    value: str
    label: str = ""
    """The words that name it on the page."""
    hook: tuple[str, str] | None = None
    """An attribute that names it, with its value."""

    @property
    def node(self) -> LexborNode:
        return self.path[-1]

    @cached_property
    def is_text(self) -> bool:
        return self.reading not in ("@href", "::image", "@datetime")


def parts_of(cards: list[Card]) -> list[list[Part]]:
    """For each card. Each is cut up in the light of the others, so that the parts correspond."""
    layout = _Layout(cards)
    found = [list(itertools.islice(layout.parts(card), _MAX_PARTS)) for card in cards]
    # What only one card has is its content or its id, and no name.
    usage = Counter(name for parts in found for name in {each for part in parts for each in (part.label, part.hook)})

    def settled(part: Part) -> Part:
        # A few titles that start with "Review: " are no field of their own.
        is_in_text = part.reading == "::value" and not children(part.node)
        if part.label and usage[part.label] < max(2, len(cards) / 2 if is_in_text else 0):
            part = replace(part, label="", reading="", value=text_of(part.node))
        return part if not part.hook or usage[part.hook] > 1 else replace(part, hook=None)

    return [[settled(part) for part in parts] for parts in found]


def elements_before(node: LexborNode) -> Iterator[LexborNode]:
    """The earlier siblings, the nearest first."""
    sibling = node.prev
    while sibling is not None:
        if sibling.is_element_node:
            yield sibling
        sibling = sibling.prev


class _Layout:
    def __init__(self, cards: list[Card]) -> None:
        self._texts: set[_Place] = set()
        prose: defaultdict[_Place, set[int]] = defaultdict(set)
        runs: defaultdict[_Place, set[int]] = defaultdict(set)
        wordings: defaultdict[_Place, list[str | None]] = defaultdict(list)
        for path, inner in (each for card in cards for root in card for each in _walk(root)):
            has_text = bool(path[-1].text(deep=False).strip())
            if has_text and inner:
                wordings[_slot(path)].append(_wording(path[-1], inner))
            if len(path) > 1 and classes_of(path[-1]):
                if has_text:
                    self._texts.add(_place(path))
                elif inner and all(child.tag in _PROSE and not classes_of(child) for child in inner):
                    prose[_place(path)].add(len(inner))
            alike = Counter(_place((*path, child)) for child in inner if child.tag != "br" and not _hook(child))
            for place, count in alike.items():
                runs[place].add(count)
        self._texts |= {place for place, counts in prose.items() if len(counts) > 1}
        # In "By <a>Ann</a> on <time>…</time>", the words that every card repeats only join the values.
        self._joiners = {slot for slot, each in wordings.items() if len(each) > 1 and _is_one_wording(each)}
        # Siblings that come in any number, such as tags, are one value. Two numbers may be just an optional part.
        self._runs = {place for place, counts in runs.items() if len(counts) > (1 if place[0][-1] == "a" else 2)}

    def parts(self, card: Card) -> Iterator[Part]:
        for index, root in enumerate(card):
            stack: list[tuple[tuple[LexborNode, ...], bool]] = [((root,), False)]
            while stack:
                path, is_read = stack.pop()
                node, inner = path[-1], _inner(path[-1])
                if len(path) > 1 and not is_read and _is_drawn(node, inner):
                    yield from _text_part(path, index)
                    continue
                for reading in _attribute_readings(node):
                    yield Part(path, index, reading, read(node, reading, None) or "", hook=_hook(node))
                is_named = is_read and (_hook(node) or any(map(is_meaningful, classes_of(node))))
                if (not is_read or is_named) and self._is_text(path, inner):
                    yield from _text_part(path, index)
                    is_read = len(path) > 1 or node.tag in _READ_WHOLE or (index > 0 and node.tag in ("ul", "ol"))
                if len(path) == _MAX_DEPTH or (node.tag in ("ul", "ol") and is_read):
                    continue
                runs: defaultdict[_Place, list[LexborNode]] = defaultdict(list)
                for child in inner:
                    if (place := _place((*path, child))) in self._runs and _is_short(child):
                        runs[place].append(child)
                for run in runs.values() if not is_read else ():
                    yield Part((*path, run[0]), index, "::all", ", ".join(filter(None, map(inline_text, run))))
                in_runs = {child.mem_id for run in runs.values() for child in run}
                stack += [((*path, child), is_read) for child in reversed(inner) if child.mem_id not in in_runs]

    def _is_text(self, path: tuple[LexborNode, ...], inner: list[LexborNode]) -> bool:
        is_text = _place(path) in self._texts or _is_one_text(path[-1], inner)
        return is_text and not (inner and _slot(path) in self._joiners)


def _inner(node: LexborNode) -> list[LexborNode]:
    return [
        child
        for child in children(node)
        if child.tag not in _SKIPPED and not is_hidden(child) and _FOR_SCREEN_READERS.isdisjoint(classes_of(child))
    ]


def _walk(root: LexborNode) -> Iterator[tuple[tuple[LexborNode, ...], list[LexborNode]]]:
    """The path to each element, with its children."""
    stack: list[tuple[LexborNode, ...]] = [(root,)]
    for _ in range(_MAX_ELEMENTS):
        if stack:
            path = stack.pop()
            yield path, (inner := _inner(path[-1]))
            stack += [(*path, child) for child in reversed(inner) if len(path) < _MAX_DEPTH]


def _place(path: tuple[LexborNode, ...]) -> _Place:
    """The same for the corresponding elements of all cards."""
    return tuple(node.tag for node in path), path[-1].attrs.get("class")


def _slot(path: tuple[LexborNode, ...]) -> _Place:
    """Like a place, but it tells apart siblings of one kind by their first word."""
    tags, classes = _place(path)
    return tags, f"{classes} {_LETTERS.findall(path[-1].text(deep=False))[:1]}"


def _wording(node: LexborNode, inner: list[LexborNode]) -> str | None:
    """The few words that an element has around its links and dates. None if it has others, or a label."""
    own = node.text(deep=False)
    words = _LETTERS.findall(own)
    has_values = any(child.tag in ("a", "time") or "datetime" in child.attrs for child in inner)
    is_joiner = has_values and len(words) < 6 and not any(map(str.isdigit, own)) and node.tag not in HEADINGS
    return " ".join(words) if is_joiner and not LABEL.match(inline_text(node)) else None


def _is_one_wording(wordings: list[str | None]) -> bool:
    return len(set(wordings)) == 1 and wordings[0] is not None


def _is_drawn(node: LexborNode, inner: list[LexborNode]) -> bool:
    """Whether it is a checkbox, a tick or a cross, or holds only one. A photograph's description is no such value."""
    if len(inner) > 1 or node.tag in ("a", "button") or has_words(node) or node.css_first("a, button"):
        return False
    return drawn_value(node).lower() in _YES_OR_NO


def _is_short(node: LexborNode) -> bool:
    return node.tag not in _READ_WHOLE and 0 < len(text := node.text().strip()) <= _MAX_LABEL_CHARS and ":" not in text


def _hook(node: LexborNode) -> tuple[str, str] | None:
    attributes = node.attributes
    values = (
        (name, attributes.get(name) or "") for name in ("itemprop", *TEST_ATTRIBUTES, "slot") if name in attributes
    )
    return next((pair for pair in values if _PLAIN_VALUE.fullmatch(pair[1])), None)


def _attribute_readings(node: LexborNode) -> Iterator[str]:
    if node.tag == "a" and not (node.attrs.get("href") or "#").startswith(("#", "javascript:")):
        yield "@href"
    if node.tag == "img":
        yield "::image"
    if node.attrs.get("datetime"):
        yield "@datetime"
    spoken = node.attrs.get("aria-label") or ""
    if node.tag not in ("a", "button", "input") and any(map(str.isdigit, spoken)) and not node.text().strip():
        yield "@aria-label"  # Such as a rating that is drawn in stars.
    cut = _CUT_SHORT.fullmatch(inline_text(node)) if node.tag == "a" and "title" in node.attrs else None
    if cut and (node.attrs.get("title") or "").startswith(cut[1]):
        yield "@title"


def _is_one_text(node: LexborNode, inner: list[LexborNode]) -> bool:
    if node.tag in ("ul", "ol"):
        return not any(map(classes_of, inner)) or len({item.attrs.get("class") for item in inner}) == 1
    if node.tag in _READ_WHOLE or node.text(deep=False).strip():
        return True
    # A price is often cut into its sign, its units and its cents.
    is_cut = len(inner) > 1 and all(child.tag in _EMPHASIS and len(child.text().strip()) < 7 for child in inner)
    return is_cut and len(find_prices(inline_text(node))) == 1


def _text_part(path: tuple[LexborNode, ...], root: int) -> Iterator[Part]:
    node = path[-1]
    text = read(node, "", None)
    if not text:
        return
    if node.tag not in (*HEADINGS, "a") and (label := LABEL.match(text)):
        yield Part(path, root, "::value", text[label.end() :], label[1], _hook(node))
    else:
        yield Part(path, root, "", text, _label_before(node) if len(path) > 1 else "", _hook(node))


def _label_before(node: LexborNode) -> str:
    before = next(elements_before(node), None)
    if before is None or len(text := inline_text(before)) > _MAX_LABEL_CHARS:
        return ""
    return text.rstrip(":： ") if before.tag in ("dt", "th") or text.endswith((":", "：")) else ""
