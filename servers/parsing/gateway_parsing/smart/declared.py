"""Clues in what a page declares for machines: JSON-LD, microdata and meta tags."""

import html
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gateway_common.reading.nodes import ancestors
from gateway_common.reading.text import one_line
from gateway_parsing.data.json_ld import find_json_ld
from gateway_parsing.data.microdata import Microdata, value_of
from gateway_parsing.smart.evidence import Clue, Scene, Source
from gateway_parsing.smart.vocabulary import Concept, squashed

_SUBJECTS = re.compile(r"product|article|posting|recipe|event|book|movie|vehicle|car$|application|course|offer")
_FURNITURE = re.compile(r"website|webpage|organization|breadcrumb|itemlist|listitem|navigation|^wp|imageobject")
_ABOUT_OTHERS = {
    "itemlistelement", "isrelatedto", "issimilarto", "isaccessoryorsparepartfor", "review", "reviews", "comment",
    "shippingdetails", "hasmerchantreturnpolicy", "potentialaction", "breadcrumb", "ispartof",
}  # fmt: skip
_OWN_ONLY = {"name", "title", "headline", "description", "url", "image"}  # A brand's name is not the product's.
_SINGLE = {"image", "url", "price", "pricecurrency", "headline", "sku", "gtin", "availability", "ratingvalue"}
_ADDRESS = ("streetaddress", "addresslocality", "addressregion", "postalcode", "addresscountry")
_FORMER_PRICE_TYPE = re.compile(r"StrikethroughPrice|ListPrice|MSRP")
_SCHEMA_TERM = re.compile(r"^https?://schema\.org/")
_MAX_THINGS = 200


@dataclass(frozen=True)
class _Thing:
    properties: dict[str, Any]
    source: Source
    weight: float


class Declared:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        linked = [thing for item in find_json_ld(scene.tree)[0] for thing in _unpacked(_plain(item))]
        marked = [thing for item in Microdata(scene.tree, scene.base).items() for thing in _unpacked(_plain(item))]
        self._by_id = {thing["id"]: thing for thing in linked if isinstance(thing.get("id"), str)}
        self._things = self._ranked(linked, "json-ld") + self._ranked(marked, "microdata")

    def clues(self, concept: Concept) -> Iterator[Clue]:
        keys = concept.properties
        marked = [
            node
            for node in self._scene.tree.css("[itemprop]")
            if any(squashed(name) in keys for name in (node.attrs.get("itemprop") or "").split())
        ][:_MAX_THINGS]
        for thing in self._things:
            for rank, value in enumerate(dict.fromkeys(self._values(thing.properties, keys))):
                places = (node for node in marked if value in one_line(value_of(node, self._scene.base)))
                node = next(places, None) if thing.source == "microdata" else None
                yield Clue(value, thing.weight * (0.8 if rank else 1), thing.source, node)
        for node in marked:  # Sites often forget the itemscope.
            if not any("itemscope" in each.attrs for each in (node, *ancestors(node, to_root=True))):
                value = one_line(value_of(node, self._scene.base))
                yield Clue(self._text(value), 0.7 * self._scene.relevance(node), "microdata", node)
        yield from self._meta_clues(keys)

    def _meta_clues(self, keys: list[str]) -> Iterator[Clue]:
        meta = self._scene.meta
        for node in self._scene.tree.css("meta[content]:is([name], [property])"):
            name = (node.attrs.get("property") or node.attrs.get("name") or "").lower()
            if name.startswith("twitter:data"):
                name = meta.get(name.replace("data", "label"), "")
            parts = re.split("[:.]", name.removesuffix(":amount").replace("sale_price", "price"))
            is_detail = len(parts) > 2 and parts[1] in ("image", "video", "app", "shipping_cost", "ios", "android")
            if not is_detail and not {squashed(name), squashed(parts[-1])}.isdisjoint(keys):
                weight = 0.8 if "sale_price" in name else 0.7 if len(parts) > 1 else 0.6
                yield Clue(one_line(node.attrs.get("content")), weight, "meta", node)

    def _ranked(self, things: list[dict[str, Any]], source: Source) -> list[_Thing]:
        """The thing that the page is about counts most, and others of its kind are likely recommendations."""

        def kind(thing: dict[str, Any]) -> int:
            name = str(thing.get("type", "")).lower().replace("schema.org", "")
            return 2 if _SUBJECTS.search(name) else 0 if _FURNITURE.search(name) else 1

        def fit(thing: dict[str, Any]) -> tuple[int, float]:
            return kind(thing), round(
                self._scene.echoes_title(self._text(thing.get("name") or thing.get("headline"))), 1
            )

        ranked = sorted(things, key=fit, reverse=True)[:_MAX_THINGS]
        is_crowd = sum(kind(thing) == 2 for thing in ranked) > 2
        weights = [
            (0.9 if fit(thing)[1] >= 0.3 or not is_crowd else 0.4) if kind(thing) and index == 0
            else 0.3 if is_crowd or not kind(thing)
            else 0.6
            for index, thing in enumerate(ranked)
        ]  # fmt: skip
        return [_Thing(thing, source, weight) for thing, weight in zip(ranked, weights, strict=True)]

    def _values(self, thing: dict[str, Any], keys: list[str]) -> Iterator[str]:
        """The nearest to the thing itself first."""
        queue = deque([thing])
        while queue:
            current = queue.popleft()
            if "price" in keys and _FORMER_PRICE_TYPE.search(str(current.get("pricetype"))):
                continue
            found = [current.get(key) for key in keys if current is thing or key not in _OWN_ONLY]
            if current is not thing and squashed(self._text(current.get("name"))) in keys:  # A PropertyValue.
                found.append(current.get("value"))
            yield from filter(None, (self._text(value, first_only=keys[0] in _SINGLE) for value in found))
            for key, value in current.items():
                if key not in _ABOUT_OTHERS:
                    queue += [each for each in _listed(value) if isinstance(each, dict)]

    def _text(self, value: Any, *, first_only: bool = False) -> str:
        if isinstance(value, list):
            texts = list(dict.fromkeys(filter(None, (self._text(each, first_only=first_only) for each in value))))
            return ", ".join(texts[:1] if first_only else texts)
        if not isinstance(value, dict):
            return "" if value is None else _SCHEMA_TERM.sub("", one_line(_unescaped(str(value))))
        value = self._by_id.get(str(value.get("id")), {}) | value
        if isinstance(value.get("value"), dict):  # A salary holds its currency, and then its amount and period.
            value = value | {"value": None} | value["value"]
        if not value.keys().isdisjoint(("value", "minvalue", "maxvalue")):
            bounds = "–".join(str(value[end]) for end in ("minvalue", "maxvalue") if value.get(end) is not None)
            amount = bounds or None if value.get("value") is None else value["value"]
            parts = [amount, value.get("currency"), value.get("unittext") or value.get("unitcode")]
            return " ".join(str(part) for part in parts if isinstance(part, str | int | float))
        names = ("url", "contenturl", "name") if first_only else ("name", "text", "url")
        own = next((value[name] for name in names if isinstance(value.get(name), str)), "")
        place = value["address"] if isinstance(value.get("address"), dict) else value
        lines = [str(place[part]) for part in ("address", *_ADDRESS) if isinstance(place.get(part), str | int)]
        return self._text(own or lines)


def _unescaped(text: str) -> str:
    """Only whole references, or the `&copy=1` of a URL would become a sign."""
    return re.sub(r"&#?\w+;", lambda reference: html.unescape(reference[0]), text)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _plain(value: Any) -> Any:
    """Both syntaxes in one shape, with squashed keys."""
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if not isinstance(value, dict):
        return value
    inner = value.get("properties")
    flat = {"type": value.get("type"), **inner} if isinstance(inner, dict) else value
    return {squashed(re.split("[/:]", key)[-1]): _plain(each) for key, each in flat.items()}


def _unpacked(item: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """An item, and those that it merely wraps."""
    yield item
    for key in ("graph", "mainentity"):
        for inner in _listed(item.get(key)):
            if isinstance(inner, dict):
                yield from _unpacked(inner)
