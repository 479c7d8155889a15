"""Clues to the price of the thing that a page is about, among all the other prices on it."""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from selectolax.lexbor import LexborNode

from gateway_common.prices import Price, parse_price
from gateway_common.reading.nodes import ancestors
from gateway_common.reading.price_tags import FORMER, Tag, may_hold_price, price_tags
from gateway_common.reading.text import one_line
from gateway_parsing.smart.evidence import Clue, Scene

MACHINE_SOURCES = ("json-ld", "meta", "microdata", "script")

_MACHINE_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_IN_SCRIPT = re.compile(
    r"""\b(?:(?:product|sale|final|current|unit)_?)?price\\?["']?\s*[:=]\s*\\?["']?(\d+(?:\.\d+)?)""", re.I
)
_MAX_TAGS = 400
_BESIDE = 8  # In text nodes.
_HALVING_DISTANCE = 40  # In text nodes from the heading.
_SENTENCE_CHARS = 45


def read(clue: Clue, hint: str | None = None) -> Price:
    """A number meant for machines has a decimal point, where `24.990` on a price tag is thousands."""
    if clue.source in MACHINE_SOURCES and _MACHINE_NUMBER.fullmatch(clue.value[:40]):
        return Price(Decimal(clue.value[:40]), None)
    return parse_price(clue.value[:200], hint)


def script_clues(scene: Scene) -> Iterator[Clue]:
    """Shops repeat the price for their scripts, which helps to choose among those that are shown."""
    scripts = scene.tree.css("script:not([src], [type*='ld+json' i])")
    found = [(amount, script) for script in scripts for amount in _IN_SCRIPT.findall(script.text())]
    counts = Counter(Decimal(amount) for amount, _ in found)
    for amount, script in found[:_MAX_TAGS]:
        yield Clue(amount, 0.1 + 0.3 * counts[Decimal(amount)] / len(found), "script", script)
    for node in scene.tree.css("[data-price], [data-product-price]")[:_MAX_TAGS]:
        written = one_line(node.attrs.get("data-price") or node.attrs.get("data-product-price"))
        yield Clue(written, 0.3 * scene.relevance(node) * (0.5 if _is_in_card(node, scene) else 1), "script", node)


def tag_clues(scene: Scene) -> Iterator[Clue]:
    """The prices that a reader sees, those that follow the heading first."""
    start, tags = _tags_near_heading(scene)
    current = [tag.position for tag in tags if tag.currentness >= 1]
    rivals = 0
    for tag in tags:
        # A price that is merely named "old" stands until another one beside it takes its place.
        stands = tag.currentness == FORMER and not any(abs(at - tag.position) <= _BESIDE for at in current)
        standing = (0.8 if stands else tag.currentness) * _belonging(tag, scene)
        weight = (0.8 if tag.is_named else 0.55) * (1 if tag.price.currency else 0.6) * _nearness(tag, start) * standing
        if not tag.is_named and len(scene.texts[tag.position][1]) > _SENTENCE_CHARS:
            weight *= 0.6
        yield Clue(tag.price.text, weight * max(0.75, 0.95**rivals), "class" if tag.is_named else "pattern", tag.node)
        rivals += standing > 0.9


def former_clues(scene: Scene) -> Iterator[Clue]:
    """The prices that are struck out, or otherwise shown as replaced."""
    start, tags = _tags_near_heading(scene)
    for tag in tags:
        if tag.is_former:
            yield Clue(tag.price.text, 0.7 * _nearness(tag, start) * _belonging(tag, scene), "pattern", tag.node)


def _tags_near_heading(scene: Scene) -> tuple[int, list[Tag]]:
    """With the heading's own position."""
    inside = {node.mem_id for node in scene.heading.traverse(include_text=True)} if scene.heading else set()
    start = next((at for at, (node, _) in enumerate(scene.texts) if node.mem_id in inside), 0)
    numeric = [at for at, (_, text) in enumerate(scene.texts) if may_hold_price(text)]
    split = bisect.bisect_left(numeric, start)
    nearest = numeric[split : split + _MAX_TAGS] + numeric[max(0, split - _MAX_TAGS // 4) : split][::-1]
    return start, price_tags(scene.texts, nearest)


def _nearness(tag: Tag, heading: int) -> float:
    distance = tag.position - heading if tag.position >= heading else 3 * (heading - tag.position)
    return 0.5 + 0.5 / (1 + distance / _HALVING_DISTANCE)


def _belonging(tag: Tag, scene: Scene) -> float:
    return scene.relevance(tag.node) * (0.5 if _is_in_card(tag.node, scene) else 1)


def _is_in_card(node: LexborNode, scene: Scene) -> bool:
    """Whether the price belongs to one of several linked items."""
    for outer in itertools.islice(ancestors(node), 8):
        if outer.mem_id in scene.subject_path:
            break
        if outer.tag == "a" and not (outer.attrs.get("href") or "#").startswith(("#", "javascript")):
            return True
        if outer.parent is not None and outer.css_first("a[href] img") is not None:
            looks = outer.tag, (outer.attrs.get("class") or "").split()[:1]
            siblings = (each for each in itertools.islice(outer.parent.iter(), 20) if each.is_element_node)
            if sum((each.tag, (each.attrs.get("class") or "").split()[:1]) == looks for each in siblings) > 2:
                return True
    return False
