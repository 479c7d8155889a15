"""Named values, each picked by a selector that may end in `@attribute` or a reading such as `::price`."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.reading.budget import Budget
from gateway_common.reading.css import select, select_from
from gateway_common.reading.links import absolute, attribute_of, document_base, image_source
from gateway_common.reading.page import Page
from gateway_common.reading.price_tags import former_among, tags_in
from gateway_common.reading.text import text_of

Row = dict[str, str | None]

_READING = re.compile(r"(?<!\\)(@[\w:.-]+|::(?:all|image|old-price|price|value))\s*$")
LABEL = re.compile(r"([^\W\d][\w .-]{0,24}?) ?(?:: |：)")


@dataclass(frozen=True)
class Field:
    selector: str
    """Empty for the scope itself."""
    reading: str = ""
    """What to read in place of the text: an attribute such as `@href`, or a reading such as `::price`."""

    @classmethod
    def parse(cls, written: str) -> "Field":
        suffix = _READING.search(written)
        return cls(written[: suffix.start()].strip(), suffix[1].lower()) if suffix else cls(written.strip())

    def __str__(self) -> str:
        return self.selector + self.reading

    def values(self, scope: LexborNode, base: str | None) -> Iterator[str]:
        """Of the matches inside `scope`, or else of `scope` if that matches."""
        found = select_from(scope, self.selector) if self.selector else [scope]
        if self.reading.startswith("@"):
            found = [node for node in found if read(node, self.reading, base) is not None]
        nodes = [node for node in found if node.mem_id != scope.mem_id] or found
        values = (value for node in nodes if (value := read(node, self.reading, base)) is not None)
        if self.reading == "::all" and nodes:
            return iter([", ".join(filter(None, values))])
        return values


def read(node: LexborNode, reading: str, base: str | None) -> str | None:
    if reading in ("::price", "::old-price"):
        tags = tags_in(node)
        tag = next(iter(tags), None) if reading == "::price" else former_among(tags)
        return tag.text if tag else None
    if reading == "::image":
        image = node.css_first("img")
        return absolute(source, base) if image and (source := image_source(image)) else None
    if reading == "::value":
        text = text_of(node)
        return text[label.end() :] if (label := LABEL.match(text)) else text
    if reading.startswith("@"):
        return attribute_of(node, reading[1:], base)
    return attribute_of(node, "content", base) or "" if node.tag == "meta" else text_of(node)


def find_rows(page: Page, selector: str, fields: dict[str, str], limit: int | None) -> list[Row]:
    tree = page.parse()
    return rows_of(select(tree, selector)[:limit], parse_fields(fields), document_base(tree, page.url))


def parse_fields(written: dict[str, str]) -> dict[str, Field]:
    """A bad selector is reported here, and so even on a page where nothing matches."""
    fields = {name: Field.parse(selector) for name, selector in written.items()}
    empty = LexborHTMLParser("").css("body")[0]
    for field in fields.values():
        select_from(empty, field.selector or "*")
    return fields


def rows_of(scopes: list[LexborNode], fields: dict[str, Field], base: str | None) -> list[Row]:
    budget = Budget()
    rows = []
    for scope in scopes:
        row: Row = {}
        for name, field in fields.items():
            row[name] = next(field.values(scope, base), None)
            budget.spend(len(row[name] or ""))
        rows.append(row)
    return rows


def page_fields(
    root: LexborNode, fields: dict[str, Field], base: str | None, limit: int
) -> dict[str, str | list[str] | None]:
    """One match gives a string, several a list, and none null."""
    budget = Budget()
    found: dict[str, str | list[str] | None] = {}
    for name, field in fields.items():
        values = []
        for value in itertools.islice(field.values(root, base), limit):
            values.append(value)
            budget.spend(len(value))
        found[name] = values if len(values) > 1 else next(iter(values), None)
    return found
