"""Gathers the clues for a field and reports the value that they support best."""

from dataclasses import replace
from decimal import Decimal
from typing import NotRequired

from typing_extensions import TypedDict

from gateway_common.prices import iso_code, parse_price
from gateway_common.reading.links import absolute, document_base
from gateway_common.reading.page import Page
from gateway_common.reading.paths import selector_of
from gateway_parsing.data import json_ld
from gateway_parsing.smart import price
from gateway_parsing.smart.declared import Declared
from gateway_parsing.smart.evidence import Clue, Scene, Source, weigh
from gateway_parsing.smart.shown import by_label, shown_clues
from gateway_parsing.smart.vocabulary import CURRENCY, IMAGE, OLD_PRICE, PRICE, Concept, concept_for, squashed

_LEAST_CONFIDENCE = 0.22
_MOST_CONFIDENCE = 0.99


class Finding(TypedDict):
    value: str | None
    confidence: float
    selector: str | None
    source: Source | None
    amount: NotRequired[float | None]
    currency: NotRequired[str | None]
    currency_code: NotRequired[str | None]


def find_field(page: Page, field_name: str) -> Finding:
    tree = page.parse()
    scene = Scene(tree, document_base(tree, page.url))
    declared, concept = Declared(scene), concept_for(field_name)
    if not concept.name:
        return _report(scene, 0, None)
    if concept is PRICE:
        return _find_price(scene, declared)
    if concept is CURRENCY:
        found = _find_price(scene, declared)
        if value := found["currency_code"] or found["currency"]:
            return Finding(
                value=value, confidence=found["confidence"], selector=found["selector"], source=found["source"]
            )
    found = _find_other(scene, declared, concept)
    if concept.name.endswith(("price", "cost", "fee")):
        read = parse_price((found["value"] or "")[:200])
        found |= {"amount": _number(read.amount), "currency": read.currency, "currency_code": read.code}
    return found


def _find_other(scene: Scene, declared: Declared, concept: Concept) -> Finding:
    clues = [clue for clue in (*declared.clues(concept), *shown_clues(scene, concept)) if concept.admits(clue.value)]
    if concept is OLD_PRICE:
        clues += price.former_clues(scene)
    if concept is IMAGE:
        clues = [replace(clue, value=absolute(clue.value, scene.base)) for clue in clues]
    confidence, agreeing = weigh(clues, lambda clue: squashed(clue.value))
    return _report(scene, confidence, agreeing[0] if agreeing else None)


def _find_price(scene: Scene, declared: Declared) -> Finding:
    code = next((code for clue in weigh(declared.clues(CURRENCY), _value)[1] if (code := iso_code(clue.value))), None)
    tags = list(price.tag_clues(scene))
    labelled = [
        replace(clue, weight=0.4 * scene.relevance(clue.node))
        for clue in by_label(scene, PRICE)
        if clue.node and len(clue.value) < 40
    ]
    shown = {price.read(clue, code).amount for clue in tags}

    def amount_of(clue: Clue) -> Decimal | None:
        amount = price.read(clue, code).amount
        if amount is None or amount in shown or clue.source not in price.MACHINE_SOURCES:
            return amount
        # Some shops declare `24.990` as they show it, and some count in cents.
        readings = parse_price(clue.value[:200], code).amount, amount / 100 if clue.value.isdigit() else None
        return next((reading for reading in readings if reading and reading in shown), amount)

    stated = [
        # What no reader sees may be stale or before tax.
        replace(clue, weight=clue.weight * (0.9 if shown and amount_of(clue) not in shown else 1))
        for clue in declared.clues(PRICE)
    ]
    clues = [clue for clue in (*stated, *tags, *labelled, *price.script_clues(scene)) if amount_of(clue) is not None]
    # Zero is a placeholder or an empty basket, unless the page has no other price.
    confidence, agreeing = weigh([clue for clue in clues if amount_of(clue)] or clues, amount_of)
    best = next((clue for clue in agreeing if clue in tags), agreeing[0] if agreeing else None)
    found = _report(scene, confidence, best)
    if best is None or found["value"] is None:
        return found | {"amount": None, "currency": None, "currency_code": None}
    mark = next((mark for clue in (best, *agreeing) if (mark := parse_price(clue.value[:200]).currency)), code)
    return found | {"amount": _number(amount_of(best)), "currency": mark, "currency_code": iso_code(mark, code) or code}


def _value(clue: Clue) -> str:
    return clue.value


def _number(amount: Decimal | None) -> float | None:
    return None if amount is None else float(amount)


def _report(scene: Scene, confidence: float, clue: Clue | None) -> Finding:
    if clue is None or confidence < _LEAST_CONFIDENCE:
        return Finding(value=None, confidence=0, selector=None, source=None)
    fallback = json_ld.SELECTOR if clue.source == "json-ld" else "[itemscope]"
    return Finding(
        value=clue.value,
        confidence=round(min(confidence, _MOST_CONFIDENCE), 2),
        selector=selector_of(scene.tree, clue.node) if clue.node else fallback,
        source=clue.source,
    )
