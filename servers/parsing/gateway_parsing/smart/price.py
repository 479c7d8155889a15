"""Clues to the price of the thing that a page is about, among all the other prices on it."""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from selectolax.lexbor import LexborNode

from gateway_common.prices import Price, find_prices, parse_price
from gateway_parsing.html.nodes import ancestors
from gateway_parsing.html.text import SEPARATORS, inline_text, one_line
from gateway_parsing.smart.evidence import Clue, Scene, naming_words

MACHINE_SOURCES = ("json-ld", "meta", "microdata", "script")

_PRICE_NAME = re.compile("price|preis|prix|precio|prezzo|preco|prijs|cena|pris|pret|fiyat|hinta|cost|amount|money")
_CURRENT = re.compile(r"\b(?:current|final|now|sale|special|our|actual|main|selling|new|offer)\b")
_SUPERSEDED = re.compile(
    r"\b(?:old|was|strike\w*|through|crossed|rrp|msrp|uvp|previous|before|original|compare|savings?|saved?)\b"
)
_SIDE_COST = re.compile(
    r"\b(?:shipping|delivery|install?ments?|monthly|financ\w+|credit|warranty|insurance|coupon|unit|excl\w*|net|filter"
    r"|subtotal|points)\b|(?<!inc )(?<!incl )(?<!including )(?<!with )\b(?:tax|vat)\b(?! inc)"
)
_OTHER_WORDING = re.compile(
    r"\b(?:was|rrp|msrp|uvp|save|off|list price|shipping|delivery|postage|orders?|over|excl?|versand|livraison|envío)\b"
    r"|\d ?x ",
    re.IGNORECASE,
)
_MACHINE_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_IN_SCRIPT = re.compile(
    r"""\b(?:(?:product|sale|final|current|unit)_?)?price\\?["']?\s*[:=]\s*\\?["']?(\d+(?:\.\d+)?)""", re.I
)
_DIGITS = re.compile(r"\d+")
_CENTS = re.compile(r"\d\d")
_MAX_TAG_CHARS = 40
_MAX_TAGS = 400
_MAX_TAG_ELEMENTS = 12
_NAMED_FORMER = 0.35
_BESIDE = 8  # In text nodes.
_HALVING_DISTANCE = 40  # In text nodes from the heading.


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


@dataclass(frozen=True)
class _Tag:
    node: LexborNode
    price: Price
    is_named: bool
    """Its class or id says that it is a price."""

    @cached_property
    def currentness(self) -> float:
        return _currentness(self.node)


def tag_clues(scene: Scene) -> Iterator[Clue]:
    """The prices that a reader sees, those that follow the heading first."""
    start = _heading_position(scene)
    numeric = [at for at, (_, text) in enumerate(scene.texts) if len(text) < 200 and any(map(str.isdigit, text))]
    split = bisect.bisect_left(numeric, start)
    nearest = numeric[split : split + _MAX_TAGS] + numeric[max(0, split - _MAX_TAGS // 4) : split][::-1]
    tags = {position: tag for position in nearest if (tag := _price_tag(scene.texts[position][0]))}
    seen: set[int] = set()
    rivals = 0
    for position, tag in tags.items():
        if tag.node.mem_id in seen:
            continue
        seen.add(tag.node.mem_id)
        distance = position - start if position >= start else 3 * (start - position)
        nearness = 0.5 + 0.5 / (1 + distance / _HALVING_DISTANCE)
        # A price that is merely named "old" stands until another one beside it takes its place.
        beside = (tags[at] for at in range(position - _BESIDE, position + _BESIDE + 1) if at in tags)
        stands = tag.currentness == _NAMED_FORMER and not any(other.currentness >= 1 for other in beside)
        standing = (0.8 if stands else tag.currentness) * scene.relevance(tag.node)
        standing *= 0.5 if _is_in_card(tag.node, scene) else 1
        weight = (0.8 if tag.is_named else 0.55) * (1 if tag.price.currency else 0.6) * nearness * standing
        yield Clue(tag.price.text, weight * max(0.75, 0.95**rivals), "class" if tag.is_named else "pattern", tag.node)
        rivals += standing > 0.9


def _heading_position(scene: Scene) -> int:
    inside = {node.mem_id for node in scene.heading.traverse(include_text=True)} if scene.heading else set()
    return next((at for at, (node, _) in enumerate(scene.texts) if node.mem_id in inside), 0)


def _price_tag(text: LexborNode) -> _Tag | None:
    """The smallest element around a number that holds its whole price."""
    outer = list(itertools.islice(ancestors(text), 4)) or [text.parent or text]
    is_named = any(_PRICE_NAME.search(" ".join(naming_words(node))) for node in outer[:3])
    own = one_line(text.text_content)
    best: _Tag | None = None
    for depth, node in enumerate(outer):
        written = _tag_text(node) or ("" if depth else own)
        if depth and not 0 < len(written) <= _MAX_TAG_CHARS:
            break
        prices = find_prices(written[:200])
        if len(prices) == 1 and (best is None or _completes(prices[0], best.price)):
            best = _Tag(node, prices[0], is_named)
        elif prices and best is None:
            price = parse_price(own)
            return _Tag(outer[0], price, is_named) if price.amount and (price.currency or is_named) else None
    if best is None and is_named and re.fullmatch(r"[\d., ]+-?", written := _tag_text(outer[0])):
        return _Tag(outer[0], parse_price(written), is_named)
    # The number may only be the price's neighbour, such as a quantity.
    return best if best and set(_DIGITS.findall(own)) & set(_DIGITS.findall(best.price.text)) else None


def _completes(whole: Price, part: Price) -> bool:
    """Whether a larger element adds the cents."""
    return bool(whole.amount and whole.amount != part.amount and int(whole.amount) == part.amount)


def _tag_text(node: LexborNode) -> str:
    """With a point before raised cents, as in `$19<sup>99</sup>`. Empty for an element too large to be a price."""
    elements = list(itertools.islice(node.traverse(), _MAX_TAG_ELEMENTS + 1))
    if len(elements) > _MAX_TAG_ELEMENTS:
        return ""
    text = inline_text(node)
    for part in elements[1:]:
        cents = part.text().strip()
        if _CENTS.fullmatch(cents) and (part.tag not in SEPARATORS or "cent" in " ".join(naming_words(part))):
            return re.sub(rf"(?<=\d) ?{cents}(?!.*\d)", f".{cents}", text)
    return text


def _currentness(node: LexborNode) -> float:
    """Low for a former price, a saving or a cost on the side."""
    near = [node, *itertools.islice(ancestors(node), 2)]
    names = " ".join(word for each in near[:2] for word in naming_words(each))
    if any(each.tag in ("del", "s", "strike") or "line-through" in (each.attrs.get("style") or "") for each in near):
        return 0.2
    if node.css_first("del, s, strike") is not None or _SUPERSEDED.search(names):
        return _NAMED_FORMER
    context = inline_text(node)
    if node.parent is not None and len(find_prices(wider := _tag_text(node.parent)[:80])) == 1:
        context = wider
    if _OTHER_WORDING.search(context) or _SIDE_COST.search(names):
        return 0.55
    return 1.15 if _CURRENT.search(names) else 1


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
