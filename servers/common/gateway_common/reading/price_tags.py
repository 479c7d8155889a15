"""The prices that a reader sees, and how likely each is the one to pay."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from selectolax.lexbor import LexborNode

from gateway_common.prices import Price, find_prices, is_large_sum, labels_former_price, parse_price
from gateway_common.reading.nodes import HEADINGS, ancestors, naming_words
from gateway_common.reading.text import SEPARATORS, inline_text, one_line, shown_texts

Texts = Sequence[tuple[LexborNode, str]]

STRUCK = 0.2
FORMER = 0.35
ASIDE = 0.55

_PRICE_NAME = re.compile("price|preis|prix|precio|prezzo|preco|prijs|cena|pris|pret|fiyat|hinta|cost|amount|money")
_CURRENT = re.compile(r"\b(?:current|final|now|sale|special|our|actual|main|selling|new|offer)\b")
_SUPERSEDED = re.compile(r"\b(?:old|was|strike\w*|through|crossed|rrp|msrp|uvp|previous|before|original|compare)\b")
_SAVING = re.compile(r"\b(?:savings?|saved?)\b")
_SIDE_COST = re.compile(
    r"\b(?:shipping|delivery|install?ments?|monthly|financ\w+|credit|warranty|insurance|coupon|unit|excl\w*|net|filter"
    r"|subtotal|points)\b|(?<!inc )(?<!incl )(?<!including )(?<!with )\b(?:tax|vat)\b(?! inc)"
)
_OTHER_WORDING = re.compile(
    r"\b(?:was|rrp|msrp|uvp|save|off|list price|shipping|delivery|postage|orders?|over|excl?|versand|livraison|envío"
    r"|payments|install?ments|cuotas|\d for)\b|^\+|/ ?(?:100 ?)?(?:k?g|m?l|oz|lb)\b|\d ?x |/ ?mo(?:nth)?\.? with\b",
    re.IGNORECASE,
)
_ASKING = re.compile(r"\b(?:priced?|asking|listed|for sale|offers)\b")
_RATE = re.compile(r" ?(?:/|per )")
_BARE_NUMBER = re.compile(r"[\d., ]+:?-?")
_DIGITS = re.compile(r"\d+")
_CENTS = re.compile(r"\d\d")
_CENTS_NAMES = {"cent", "cents", "centavos", "centimes", "decimal", "decimals", "fraction"}
_MAX_TAG_CHARS = 40
_MAX_TAG_ELEMENTS = 12
_MAX_TEXTS_IN_SCOPE = 200
_MAX_NUMBERS_IN_SCOPE = 30
_LEAST_SHARE_AFTER_DISCOUNT = Decimal("0.3")


@dataclass
class Tag:
    node: LexborNode
    price: Price
    is_named: bool
    """Its class or id says that it is a price."""
    position: int = 0
    """Among the text nodes."""
    currentness: float = 1
    """Low for a former price, a saving or a cost on the side."""
    is_former: bool = False

    @property
    def text(self) -> str:
        """With what its element adds, as in `From $5` or `$29/month`, unless that is a former price or a sentence."""
        written = _tag_text(self.node)
        wider = _tag_text(self.node.parent) if self.node.parent else ""
        if written and wider.startswith(written) and _RATE.match(wider, len(written)):
            written = wider
        has_former = self.is_former or self.node.css_first("del, s, strike") is not None
        return written if 0 < len(written) <= _MAX_TAG_CHARS and not has_former else self.price.text


def may_hold_price(text: str) -> bool:
    return len(text) < 200 and any(map(str.isdigit, text))


def price_tags(texts: Texts, positions: Iterable[int]) -> list[Tag]:
    """Those at some `positions` of the texts, in the order of these."""
    found: dict[tuple[int, Decimal | None], Tag] = {}
    for position in positions:
        tag = _price_tag(texts[position][0])
        if tag and not _is_mention(tag) and found.setdefault((tag.node.mem_id, tag.price.amount), tag) is tag:
            tag.position = position
            tag.currentness, tag.is_former = _standing(tag, texts)
    for pair in itertools.pairwise(sorted(found.values(), key=lambda tag: tag.position)):
        if _is_reduction(*pair, texts):
            higher = max(pair, key=lambda tag: tag.price.amount or 0)
            higher.currentness, higher.is_former = FORMER, True
    return list(found.values())


def tags_in(scope: LexborNode) -> list[Tag]:
    """Those of a card or another small part of a page, the likeliest price first. A mention in a sentence is none."""
    texts = list(itertools.islice(shown_texts(scope), _MAX_TEXTS_IN_SCOPE))
    short = (at for at, (_, text) in enumerate(texts) if len(text) <= _MAX_TAG_CHARS and may_hold_price(text))
    tags = price_tags(texts, itertools.islice(short, _MAX_NUMBERS_IN_SCOPE))
    for tag in tags:
        if not tag.is_named and tag.node.tag in (*HEADINGS, "a") and tag.text != tag.price.text:  # "Gift card $50"
            tag.currentness = min(tag.currentness, ASIDE)
    return sorted(tags, key=lambda tag: (bool(tag.price.currency), tag.currentness), reverse=True)


def former_among(tags: list[Tag]) -> Tag | None:
    """The price that the first of `tags` has replaced."""
    return next((tag for tag in tags[1:] if tag.is_former and tag.price.amount != tags[0].price.amount), None)


def _price_tag(text: LexborNode) -> Tag | None:
    """The smallest element around a number that holds its whole price."""
    outer = list(itertools.islice(ancestors(text), 4)) or [text.parent or text]
    is_named = any(_PRICE_NAME.search(" ".join(naming_words(node))) for node in outer[:3])
    own = one_line(text.text_content)
    best: Tag | None = None
    for depth, node in enumerate(outer):
        written = _tag_text(node) or ("" if depth else own)
        if depth and not 0 < len(written) <= _MAX_TAG_CHARS:
            break
        prices = find_prices(written[:200])
        if depth and best is None and any(find_prices(other) for _, other in shown_texts(node)):
            break  # The number is only a price's neighbour, such as a quantity.
        if len(prices) == 1 and (best is None or _completes(prices[0], best.price)):
            best = Tag(node, prices[0], is_named)
        elif prices and best is None:
            price = parse_price(own)
            return Tag(outer[0], price, is_named) if price.amount and (price.currency or is_named) else None
    if best is None and is_named and _BARE_NUMBER.fullmatch(written := _tag_text(outer[0])):
        return Tag(outer[0], parse_price(written), is_named)
    return best if best and set(_DIGITS.findall(own)) & set(_DIGITS.findall(best.price.text)) else None


def _is_mention(tag: Tag) -> bool:
    """Whether it is a sum in a sentence that is not about a price, as in "We raised $5 million last year"."""
    if not is_large_sum(tag.price):
        return False
    line = next((node for node in (tag.node, *ancestors(tag.node)) if node.tag in SEPARATORS), tag.node)
    if tag.is_named and _PRICE_NAME.search(" ".join(naming_words(tag.node) + naming_words(line))):
        return False
    words = inline_text(line).replace(tag.price.text, "").lower()
    return len(words.split()) > 2 and not _ASKING.search(words)


def _completes(whole: Price, part: Price) -> bool:
    """Whether a larger element adds the cents."""
    return bool(whole.amount and whole.amount != part.amount and int(whole.amount) == part.amount)


def _tag_text(node: LexborNode) -> str:
    """Empty for an element too large to be a price."""
    is_large = next(itertools.islice(node.traverse(), _MAX_TAG_ELEMENTS, None), None) is not None
    return "" if is_large else price_text(node)


def price_text(node: LexborNode) -> str:
    """The text with a point before cents that have an element of their own, as in `19<sup>99</sup> kr`."""
    text = inline_text(node)
    for part in reversed(list(itertools.islice(node.traverse(), 1, _MAX_TEXTS_IN_SCOPE))):
        if not _CENTS.fullmatch(cents := part.text().strip()):
            continue
        if part.tag == "sup" or not _CENTS_NAMES.isdisjoint(naming_words(part)):
            if places := list(re.finditer(rf"(?<=\d)[ ^]?{cents}(?![.,]?\d)", text)):
                text = f"{text[: places[-1].start()]}.{cents}{text[places[-1].end() :]}"
        elif part.tag not in SEPARATORS and (found := re.search(rf"(?<=\d)( ?){cents}(?!.*\d)", text)):
            is_neighbour = found[1] and not find_prices(text[: found.start()])  # As in "Pack of 6 <b>25</b> €".
            return text if is_neighbour else f"{text[: found.start()]}.{text[found.end(1) :]}"
    return text


def _standing(tag: Tag, texts: Texts) -> tuple[float, bool]:
    """Its currentness, and whether it is a former price."""
    node = tag.node
    near = [node, *itertools.islice(ancestors(node), 2)]
    names = " ".join(word for each in near[:2] for word in naming_words(each))
    if any(map(is_struck, near)):
        return STRUCK, True
    lead = texts[tag.position][1].partition(tag.price.text)[0] or (texts[tag.position - 1][1] if tag.position else "")
    if _SUPERSEDED.search(names) or labels_former_price(lead):
        return FORMER, True
    if _SAVING.search(names):
        return FORMER, False
    context = _tag_text(node) or texts[tag.position][1]
    if node.css_first("del, s, strike") is not None:  # The words around belong to the struck-out price.
        return 1, False
    if node.parent is not None and _tag_text(node.parent):
        wider = " ".join(text for _, text in shown_texts(node.parent))[:80]
        context = wider if len(find_prices(wider)) == 1 else context
    if _OTHER_WORDING.search(context) or _SIDE_COST.search(names):
        return ASIDE, False
    return 1.15 if _CURRENT.search(names) else 1, False


def is_struck(node: LexborNode) -> bool:
    looks = (node.attrs.get("style") or "", (node.attrs.get("class") or "").split())
    return node.tag in ("del", "s", "strike") or any("line-through" in each for each in looks)


def _is_reduction(first: Tag, second: Tag, texts: Texts) -> bool:
    """Of two bare prices side by side, a style sheet has most likely struck out the higher."""
    low, high = sorted(tag.price.amount or 0 for tag in (first, second))
    if min(first.currentness, second.currentness) < 1 or first.price.currency != second.price.currency:
        return False
    if not high * _LEAST_SHARE_AFTER_DISCOUNT <= low < high or any(t.text != t.price.text for t in (first, second)):
        return False
    boxes = [{node.mem_id for node in itertools.islice(ancestors(tag.node), 2)} for tag in (first, second)]
    between = (text for _, text in texts[first.position + 1 : second.position])
    return bool(boxes[0] & boxes[1]) and all(text in first.price.text + second.price.text for text in between)
