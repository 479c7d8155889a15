"""Clues in what a page shows to readers: labels, class names and patterns."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from gateway_common.reading.links import absolute
from gateway_common.reading.nodes import (
    HEADINGS,
    ancestors,
    children,
    following,
    name_words,
    naming_words,
    written_names,
)
from gateway_common.reading.text import inline_text, one_line, shown_texts
from gateway_parsing.html.fields import read
from gateway_parsing.smart.evidence import Clue, Scene
from gateway_parsing.smart.vocabulary import IMAGE, OWNERS, Concept, squashed

_MAX_CLUES = 300
_MAX_LABEL_CHARS = 60
_MAX_VALUE_CHARS = 300
_MAX_PROSE_CHARS = 5000
_LABEL_TAGS = {"dt", "th", "td", "label", "b", "strong", *HEADINGS}
_CONTROLS = {"a", "button", "option"}
_NOT_VALUES = {"label", "icon", "btn", "button", "form", "filter", "no", "has", "menu", "nav"}
_FILLERS = {"value", "text", "name", "status", "number", "code", "content"}
_BY = re.compile(r"^(?:written |posted )?by ", re.IGNORECASE)
_NUMBER = re.compile(r"\d[\d.,]*[KkMm+]?")
_NAME_THEN_CODE = re.compile(r"(\D+?) (?:[-–] |# ?)?(\S*\d\S*(?: \S{1,4})?)")
_NUMBER_THEN_NAME = re.compile(rf"({_NUMBER.pattern}) (\D+)")
_COLON = re.compile(r"\s*[:：]\s*")


def shown_clues(scene: Scene, concept: Concept) -> Iterator[Clue]:
    finders = (
        (_by_name, _by_selector) if concept is IMAGE else (by_label, _by_phrase, _by_name, _by_selector, _by_pattern)
    )
    for find in finders:
        for clue in itertools.islice(find(scene, concept), _MAX_CLUES):
            yield replace(clue, weight=clue.weight * scene.relevance(clue.node)) if clue.node else clue


def by_label(scene: Scene, concept: Concept) -> Iterator[Clue]:
    """`Weight: 2 kg` in one text, or a label followed by its value."""
    spellings = concept.spellings
    for node, text in scene.texts:
        label, *rest = _COLON.split(text, 1)
        if len(label) > _MAX_LABEL_CHARS or (holder := node.parent) is None:
            continue
        if not _names(label, spellings):
            continue
        if rest and rest[0]:
            yield Clue(rest[0], 0.7, "label", holder)
        elif not rest and (count := _count_before(node)) is not None:
            yield Clue(inline_text(count), 0.5, "label", count.parent if count.is_text_node else count)
        elif holder.tag not in _CONTROLS and (found := _value_after(node)):
            is_marked = bool(rest) or any(each.tag in _LABEL_TAGS for each in itertools.islice(ancestors(node), 2))
            yield Clue(found[0], 0.75 if is_marked else 0.5, "label", found[1])


def _names(label: str, spellings: list[str]) -> bool:
    """`Weight (kg)`, `Item weight` and `Brand name` name the weight and the brand."""
    first, _, rest = (plain := label.partition("(")[0].lower().strip()).partition(" ")
    forms = label, plain, rest if first in OWNERS else plain, plain.removesuffix(" name")
    return any(squashed(form) in spellings for form in set(forms))


def _count_before(label: LexborNode) -> LexborNode | None:
    """The number in a box that holds only it and then the label, as in `<b>87</b> <span>followers</span>`."""
    for box in itertools.islice(ancestors(label), 2):
        texts = list(itertools.islice(shown_texts(box), 3))
        if len(texts) == 2 and box.tag != "tr" and _NUMBER.fullmatch(texts[0][1]):
            return texts[0][0]
    return None


def _by_phrase(scene: Scene, concept: Concept) -> Iterator[Clue]:
    """Short texts without a colon: `Version 2.1`, `3 bedrooms`, `By Ann Lee`."""
    spellings = concept.spellings
    for node, text in scene.texts:
        if len(text) > _MAX_LABEL_CHARS:
            continue
        if (phrase := _NAME_THEN_CODE.fullmatch(text)) and _names(phrase[1], spellings):
            yield Clue(phrase[2], 0.4, "label", node.parent)
        elif (phrase := _NUMBER_THEN_NAME.fullmatch(text)) and squashed(phrase[2]) in spellings:
            yield Clue(phrase[1], 0.4, "label", node.parent)
        elif concept.name == "author" and text == "By" and (found := _value_after(node)):
            yield Clue(found[0], 0.45, "label", found[1])
        elif concept.name == "author" and text.startswith("By ") and text.istitle() and 1 < text.count(" ") < 4:
            yield Clue(text[3:], 0.35, "label", node.parent)


def _value_after(label: LexborNode) -> tuple[str, LexborNode | None] | None:
    for node in (label, *itertools.islice(ancestors(label), 3)):
        if node.tag == "th" and (cell := _cell_below(node)) is not None:
            return inline_text(cell), cell
        for sibling in following(node):
            if sibling.tag in ("dt", "th", "tr") or (sibling.tag in HEADINGS and node.tag in HEADINGS):
                return None
            if text := _content(sibling).lstrip(":： "):
                fits = len(text) <= _MAX_VALUE_CHARS or node.tag in (*HEADINGS, "dt", "th")
                is_value = fits and not text.endswith(":")
                return (
                    (text[:_MAX_PROSE_CHARS], sibling.parent if sibling.is_text_node else sibling) if is_value else None
                )
        if node.tag in ("td", "th", "li", "dt"):
            break
    return None


def _cell_below(header: LexborNode) -> LexborNode | None:
    """Where the header names a column and not a row."""
    row = header.parent
    table = next((node for node in ancestors(header) if node.tag == "table"), None)
    if row is None or table is None or any(cell.tag != "th" for cell in children(row)):
        return None
    index = [cell.mem_id for cell in children(row)].index(header.mem_id)
    return table.css_first(f"tr > td:nth-child({index + 1})")


def _by_name(scene: Scene, concept: Concept) -> Iterator[Clue]:
    """Elements whose class, id or data attribute has the field's name."""
    spellings = set(concept.spellings)
    limit = _MAX_PROSE_CHARS if concept.name == "description" else _MAX_VALUE_CHARS
    for node in scene.tree.css("body *"):
        attributes = node.attributes
        for name, value in attributes.items():
            if name.startswith("data-") and squashed(name[5:].removeprefix("product")) in spellings:
                yield Clue(one_line(value)[:limit], 0.35, "class", node)
        words = naming_words(node) if attributes else []
        if not _has_run(words, spellings) or not _NOT_VALUES.isdisjoint(words):
            continue
        label, *rest = _COLON.split(text := _value_in(node, scene, concept), 1)
        if squashed(label) in spellings:
            text = "".join(rest)
        text = _BY.sub("", text) if concept.name == "author" else text
        if len(text) <= limit:
            # The innermost of nested matches is the value; the others also hold its label or its neighbours.
            yield Clue(text, _name_weight(node, spellings) - 0.01 * min(len(node.css("*")), 15), "class", node)


def _name_weight(node: LexborNode, spellings: set[str]) -> float:
    """`product-brand` is surely the brand, `header-brand` maybe, and `brand-logo` hardly."""
    names = [name_words(name) for name in written_names(node).split()]
    names = [words[:-1] if len(words) > 1 and words[-1] in _FILLERS else words for words in names] + names
    if any("".join(word for word in words if word not in OWNERS) in spellings for words in names):
        return 0.6
    return 0.42 if any(_has_run(words, spellings, at_end=True) for words in names) else 0.2


def _has_run(words: list[str], spellings: set[str], *, at_end: bool = False) -> bool:
    ends = [len(words)] if at_end else range(1, len(words) + 1)
    return any("".join(words[start:end]) in spellings for end in ends for start in range(max(0, end - 4), end))


def _by_selector(scene: Scene, concept: Concept) -> Iterator[Clue]:
    for node in scene.tree.css(concept.selector) if concept.selector else ():
        weight = {"h1": 0.75, "link": 0.85, "a": 0.7, "img": 0.3}.get(node.tag or "", 0.45)
        yield Clue(_value_in(node, scene, concept), weight, "pattern", node)


def _by_pattern(scene: Scene, concept: Concept) -> Iterator[Clue]:
    if not concept.pattern:
        return
    pattern = re.compile(concept.pattern)
    spoken = (
        (node, node.attrs.get("aria-label") or "") for node in scene.tree.css("[aria-label]:not(a, button, input)")
    )
    for holder, text in (*((node.parent, text) for node, text in scene.texts), *spoken):
        if match := pattern.search(text):
            yield Clue(match[0], 0.45, "pattern", holder)


def _value_in(node: LexborNode, scene: Scene, concept: Concept) -> str:
    if concept is IMAGE:
        return read(node, "::image", scene.base) or ""
    href = node.attrs.get("href") or ""
    if href.startswith(("mailto:", "tel:")) and concept.name in ("email", "phone"):
        return unquote(href.partition(":")[2].partition("?")[0])
    if href and concept.name == "url":
        return absolute(href, scene.base)
    return one_line(node.attrs.get("datetime")) or _content(node) or one_line(node.attrs.get("aria-label"))


def _content(node: LexborNode) -> str:
    if node.tag in ("input", "meta"):
        return one_line(node.attrs.get("value") or node.attrs.get("content"))
    if node.tag == "select":
        node = node.css_first("option[selected]") or node.css_first("option") or node
    return "" if node.tag in ("script", "style") else inline_text(node)
