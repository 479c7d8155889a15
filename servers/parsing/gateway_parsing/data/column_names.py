"""Names the columns of a listing."""

import re
import statistics

from gateway_common.prices import find_prices
from gateway_common.reading.nodes import HEADINGS, name_words, unhashed
from gateway_common.reading.paths import classes_of, is_meaningful
from gateway_common.reading.text import inline_text
from gateway_parsing.data.columns import Column
from gateway_parsing.data.parts import Part

_UNNAMED = "text"
_BY_READING = {"@href": "url", "::image": "image", "@datetime": "datetime", "@title": "full_title"}
_BY_TAG = {"time": "date", "ul": "items", "ol": "items"}
_BY_FOLDER = {"author": "author", "categor": "category", "tag": "tags", "user": "user"}
_FOLDER = re.compile(rf"(?:^|/)({'|'.join(_BY_FOLDER)})(?:s|y|ies)?/")
_VAGUE = re.compile(r"^(?:(?:card|item|product|result|entry)_)+|_(?:text|value|wrapper|container|link)$")
_TITLE = re.compile(r"(?:^|_)(?:title|headline)$|^name$")
_PROMINENT = re.compile(r"\b(?:text-(?:lg|\d?xl)|font-(?:semi)?bold|fw-bold|h[1-6])\b")
_MAX_PRICE_CHARS = 40


def names_of(columns: list[Column], *, has_price: bool) -> list[str]:
    """They may repeat. `has_price` says that a field beside these columns is the price."""
    names = [_name(column) for column in columns]
    prices = [at for at, name in enumerate(names) if name == "price"]
    for at in prices if has_price else prices[1:]:
        names[at] = given_name(columns[at].first) or "price"
    unnamed = [at for at, name in enumerate(names) if name == _UNNAMED and columns[at].is_varied]
    if unnamed and not any(map(_TITLE.search, names)):
        names[max(unnamed, key=lambda at: _prominence(columns[at]))] = "title"
    texts = [(name, column) for name, column in zip(names, columns, strict=True) if column.first.is_text]
    links = [at for at, name in enumerate(names) if name == "url"]
    titles = [column for name, column in texts if _TITLE.search(name)]
    main = next((at for at in links if any(_leads_to(columns[at], title) for title in titles)), None)
    for at in links if main is not None else ():
        owners = [name for name, column in texts if name != _UNNAMED and _is_link_of(columns[at].first, column.first)]
        if at != main:
            names[at] = f"{owners[-1] if owners else 'other'}_url"
    return names


def is_price(column: Column) -> bool:
    values = list(filter(None, column.values)) if column.first.is_text else []
    least = 0.5 if column.first.node.tag in (*HEADINGS, "a") else 0  # A title may mention a sum.
    found = ((value, find_prices(value)) for value in values if len(value) <= _MAX_PRICE_CHARS)
    return 2 * sum(sum(len(each.text) for each in prices) > least * len(value) for value, prices in found) > len(values)


def given_name(part: Part) -> str:
    """What the page calls a part, if anything."""
    wrappers = [node for node in part.path[0 if part.root else 1 : -1][-1:] if inline_text(node) == part.value]
    for node in (part.node, *wrappers):
        own = (unhashed(name) for name in classes_of(node) if name.isascii() and len(name) < 60)
        written = part.label or (part.hook and part.hook[1]) or next(filter(_is_telling, own), "").rpartition("__")[2]
        if name := _VAGUE.sub("", "_".join(re.findall(r"\w+", written.lower()) if part.label else name_words(written))):
            return name
    return ""


def _is_telling(name: str) -> bool:
    return is_meaningful(name.rpartition("__")[2]) if "__" in name else is_meaningful(name)


def _name(column: Column) -> str:
    part = column.first
    if part.reading in _BY_READING:
        return _BY_READING[part.reading]
    name = given_name(part)
    if part.label or (part.hook and part.hook[0] == "itemprop"):
        return name
    if is_price(column):
        return name if "price" in name else "price"
    if any(node.tag in HEADINGS for node in part.path[-2:]):
        return "title"
    if name in ("", "url") and (folder := _FOLDER.search(part.node.attrs.get("href") or "")):
        return _BY_FOLDER[folder[1]]
    if name in _BY_READING.values():
        return f"{name}_text"
    if part.reading == "::all":
        return name or "items"
    return name or ("date" if part.node.css_first("time, [datetime]") else _BY_TAG.get(part.node.tag or "", _UNNAMED))


def _prominence(column: Column) -> tuple[bool, bool, bool, bool]:
    """How much a column looks like the title. Of equals, the first is taken."""
    part = column.first
    has_words = statistics.median(sum(map(str.isalpha, value)) for value in column.values) > 2
    is_large = bool(_PROMINENT.search(part.node.attrs.get("class") or ""))
    is_alt = any(image.attrs.get("alt") == part.value for image in part.path[0].css("img[alt]"))
    return has_words, is_alt, is_large, any(node.tag == "a" for node in part.path[-2:])


def _is_link_of(link: Part, text: Part) -> bool:
    return any(one.node.mem_id in {node.mem_id for node in other.path} for one, other in ((link, text), (text, link)))


def _leads_to(link: Column, title: Column) -> bool:
    """Also where the link's own element is another with the same address, such as the picture's."""
    part, address = next((pair for pair in zip(title.parts, link.values, strict=True) if all(pair)), (None, ""))
    return part is not None and any(node.attrs.get("href") == address for node in (*part.path, *part.node.css("a")))
