"""Clues to the price of the thing that a page is about, among all the other prices on it."""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from selectolax.lexbor import LexborNode

from gateway_common.prices import Price, find_prices, parse_price
from gateway_parsing.html.nodes import ancestors, children
from gateway_parsing.html.text import SEPARATORS, inline_text, one_line
from gateway_parsing.smart.evidence import Clue, Scene, naming_words

_PRICE_NAME = re.compile("price|preis|prix|precio|prezzo|preco|prijs|cena|pris|pret|fiyat|hinta|cost|amount|money")
_CURRENT = {"current", "final", "now", "sale", "special", "our", "actual", "main", "selling", "new", "offer"}
_SUPERSEDED = {
    "old", "was", "strike", "strikethrough", "striked", "through", "crossed", "rrp", "msrp", "uvp", "previous", "before",
    "original", "compare", "saving", "savings", "save", "saved",
}  # fmt: skip
_SIDE_COSTS = {
    "shipping", "delivery", "installment", "installments", "instalment", "monthly", "finance", "financing", "credit",
    "warranty", "insurance", "coupon", "unit", "excl", "excluding", "net", "filter", "subtotal", "points",
}  # fmt: skip
_OTHER_WORDING = re.compile(
    r"\b(?:was|rrp|msrp|uvp|save|off|list price|shipping|delivery|postage|orders?|over|excl?|versand|livraison|envío)\b"
    r"|\d ?x ",
    re.IGNORECASE,
)
_MACHINE_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_IN_SCRIPT = re.compile(
    r"""\b(?:(?:product|sale|final|current|unit)_?)?price\\?["']?\s*[:=]\s*\\?["']?(\d+(?:\.\d+)?)""", re.I
)
_CENTS = re.compile(r"\d\d")
_MAX_TAG_CHARS = 40
_MAX_TAGS = 400
_HALVING_DISTANCE = 40  # In text nodes from the heading.


def read(clue: Clue, hint: str | None = None) -> Price:
    """A number meant for machines has a decimal point, where `24.990` on a price tag is thousands."""
    if clue.source in ("json-ld", "meta", "script", "microdata") and _MACHINE_NUMBER.fullmatch(clue.value[:40]):
        return Price(Decimal(clue.value[:40]), None)
    return parse_price(clue.value[:200], hint)


def script_clues(scene: Scene) -> Iterator[Clue]:
    """Shops repeat the price for their analytics, which helps to choose among those that are shown."""
    scripts = scene.tree.css("script:not([src], [type*='ld+json' i])")
    found = [(amount, script) for script in scripts for amount in _IN_SCRIPT.findall(script.text())]
    counts = Counter(Decimal(amount) for amount, _ in found)
    for amount, script in found[:_MAX_TAGS]:
        yield Clue(amount, 0.1 + 0.3 * counts[Decimal(amount)] / len(found), "script", script)


def tag_clues(scene: Scene) -> Iterator[Clue]:
    """The prices that a reader sees, nearest to the heading first."""
    start = _heading_position(scene)
    numeric = [at for at, (_, text) in enumerate(scene.texts) if len(text) < 200 and any(map(str.isdigit, text))]
    split = bisect.bisect_left(numeric, start)
    nearest = numeric[split : split + _MAX_TAGS] + numeric[max(0, split - _MAX_TAGS // 4) : split][::-1]
    seen: set[int] = set()
    accepted = 0
    for position in nearest:
        tag = _price_tag(scene.texts[position][0])
        if tag is None or tag[0].mem_id in seen:
            continue
        node, price, is_named = tag
        seen.add(node.mem_id)
        distance = position - start if position >= start else 3 * (start - position)
        nearness = 0.5 + 0.5 / (1 + distance / _HALVING_DISTANCE)
        kind = _currentness(node) * scene.relevance(node) * (0.5 if _is_in_card(node, scene) else 1)
        weight = (0.8 if is_named else 0.55) * (1 if price.currency else 0.6) * nearness * kind
        yield Clue(price.text, weight * max(0.75, 0.95**accepted), "class" if is_named else "pattern", node)
        accepted += kind > 0.9


def _heading_position(scene: Scene) -> int:
    inside = {node.mem_id for node in scene.heading.traverse(include_text=True)} if scene.heading else set()
    return next((at for at, (node, _) in enumerate(scene.texts) if node.mem_id in inside), 0)


def _price_tag(text: LexborNode) -> tuple[LexborNode, Price, bool] | None:
    """The smallest element around a number that holds its whole price, and whether that is named as a price."""
    outer = list(itertools.islice(ancestors(text), 5)) or ([text.parent] if text.parent else [])
    is_named = any(_PRICE_NAME.search(" ".join(naming_words(node))) for node in outer[:3])
    best: tuple[LexborNode, Price] | None = None
    for depth, node in enumerate(outer[:4]):
        written = _tag_text(node)
        if depth and len(written) > _MAX_TAG_CHARS:
            break
        prices = find_prices(written[:200])
        if len(prices) == 1 and (best is None or _completes(prices[0], best[1])):
            best = node, prices[0]
        elif prices and best is None:
            own = parse_price(one_line(text.text_content))
            return (node, own, is_named) if own.amount and (own.currency or is_named) else None
    if best is None and is_named and outer and re.fullmatch(r"[\d., ]+-?", written := _tag_text(outer[0])):
        best = outer[0], parse_price(written)
    is_own = best is not None and not set(re.findall(r"\d+", text.text_content or "")).isdisjoint(
        re.findall(r"\d+", best[1].text)
    )
    return (*best, is_named) if best and is_own else None


def _completes(whole: Price, part: Price) -> bool:
    """Whether a larger element adds the cents."""
    return bool(whole.amount and whole.amount != part.amount and int(whole.amount) == part.amount)


def _tag_text(node: LexborNode) -> str:
    """With a point before raised cents, as in `$19<sup>99</sup>`."""
    if len(elements := list(itertools.islice(node.traverse(), 12))) == 12:
        return " " * (_MAX_TAG_CHARS + 1) if node.text(deep=False).strip() == "" else one_line(node.text(deep=False))
    text = inline_text(node)
    for part in elements[1:]:
        cents = part.text().strip()
        if _CENTS.fullmatch(cents) and (part.tag not in SEPARATORS or "cent" in " ".join(naming_words(part))):
            before = node.text().partition(cents)[0] if part.prev is None else part.prev.text()
            if before.strip()[-1:].isdigit():
                return re.sub(rf"(?<=\d) ?{cents}(?!.*\d)", f".{cents}", text)
    return text


def _currentness(node: LexborNode) -> float:
    """Low for a former price, a saving or a cost on the side."""
    near = [node, *itertools.islice(ancestors(node), 2)]
    names = [set(naming_words(each)) for each in near]
    if any(each.tag in ("del", "s", "strike") or "line-through" in (each.attrs.get("style") or "") for each in near):
        return 0.2
    if node.css_first("del, s, strike") is not None or (names[0] | names[min(1, len(near) - 1)]) & _SUPERSEDED:
        return 0.35
    context = inline_text(node)
    if node.parent is not None and len(find_prices(wider := _tag_text(node.parent)[:80])) == 1:
        context = wider
    if _OTHER_WORDING.search(context) or any(words & _SIDE_COSTS for words in names[:2]):
        return 0.55
    return 1.15 if any(words & _CURRENT for words in names[:2]) else 1


def _is_in_card(node: LexborNode, scene: Scene) -> bool:
    """Whether the price belongs to one of several linked items."""
    for outer in itertools.islice(ancestors(node), 8):
        if outer.mem_id in scene.subject_path:
            break
        if outer.tag == "a" and not (outer.attrs.get("href") or "#").startswith(("#", "javascript")):
            return True
        if outer.parent is not None and outer.css_first("a[href] img") is not None:
            looks = outer.tag, (outer.attrs.get("class") or "").split()[:1]
            siblings = itertools.islice(children(outer.parent), 20)
            if sum((each.tag, (each.attrs.get("class") or "").split()[:1]) == looks for each in siblings) > 2:
                return True
    return False
