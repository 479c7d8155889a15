"""Named values, each picked by a selector that may end in `@attribute`."""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_parsing.html.budget import Budget
from gateway_parsing.html.css import select
from gateway_parsing.html.elements import text_of
from gateway_parsing.html.links import absolute, document_base
from gateway_parsing.html.page import Page
from gateway_parsing.html.text import without_controls

Row = dict[str, str | None]

_ATTRIBUTE = re.compile(r"(?<!\\)@([\w:.-]+)\s*$")
_URL_ATTRIBUTES = {"action", "data-src", "href", "poster", "src"}


@dataclass(frozen=True)
class Field:
    selector: str
    """Empty for the scope itself."""
    attribute: str | None = None

    @classmethod
    def parse(cls, written: str) -> "Field":
        suffix = _ATTRIBUTE.search(written)
        return cls(written[: suffix.start()].strip(), suffix[1].lower()) if suffix else cls(written.strip())

    def __str__(self) -> str:
        return f"{self.selector}@{self.attribute}" if self.attribute else self.selector

    def nodes(self, scope: LexborNode) -> list[LexborNode]:
        """The matches inside `scope`, or else `scope` if that matches."""
        found = select(scope, self.selector) if self.selector else [scope]
        if self.attribute:
            found = [node for node in found if self.attribute in node.attrs]
        return [node for node in found if node.mem_id != scope.mem_id] or found

    def value(self, node: LexborNode, base: str | None) -> str:
        attribute = self.attribute or ("content" if node.tag == "meta" else None)
        if attribute is None:
            return text_of(node)
        written = without_controls(node.attrs.get(attribute) or "")
        return absolute(written, base) if attribute in _URL_ATTRIBUTES else written


def find_rows(page: Page, selector: str, fields: dict[str, str], limit: int | None) -> list[Row]:
    tree = page.parse()
    return rows_of(select(tree, selector)[:limit], parse_fields(fields), document_base(tree, page.url))


def parse_fields(written: dict[str, str]) -> dict[str, Field]:
    """A bad selector is reported here, and so even on a page where nothing matches."""
    fields = {name: Field.parse(selector) for name, selector in written.items()}
    empty = LexborHTMLParser("")
    for field in fields.values():
        select(empty, field.selector or "*")
    return fields


def rows_of(scopes: list[LexborNode], fields: dict[str, Field], base: str | None) -> list[Row]:
    budget = Budget()
    rows = []
    for scope in scopes:
        row: Row = {}
        for name, field in fields.items():
            row[name] = next((field.value(node, base) for node in field.nodes(scope)), None)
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
        nodes = field.nodes(root)
        values = []
        for node in nodes[:limit]:
            values.append(field.value(node, base))
            budget.spend(len(values[-1]))
        found[name] = values if len(nodes) > 1 else next(iter(values), None)
    return found
