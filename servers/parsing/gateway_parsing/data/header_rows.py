"""Listings that are laid out as a table, of any elements: a header row that names the columns, and rows of cells."""

import re

from selectolax.lexbor import LexborNode

from gateway_common.reading.nodes import children, name_words
from gateway_common.reading.paths import classes_of
from gateway_common.reading.price_tags import former_among, tags_in
from gateway_common.reading.text import inline_text, text_of
from gateway_parsing.data.parts import elements_before
from gateway_parsing.data.tables import column_name, distinct
from gateway_parsing.html.fields import Field

_CELL_TAGS = {"a", "b", "div", "label", "li", "span", "strong", "td", "th", "time"}
_MARKS = {"head", "header", "headers", "heading", "headings", "thead", "th"}
_USUAL_NAME = re.compile(
    r"(?:\w+ )?(?:name|title|item|product|description|price|cost|amount|total|qty|quantity|date|time|year|status|type"
    r"|size|id|email|phone|city|country|location|author|category|role|company|rank|score|age|sku|stock|version)",
    re.IGNORECASE,
)
_STAND_IN = re.compile(r"free|n/?a|none|tb[acd]|unknown|sold out|unlimited|on request|coming soon", re.IGNORECASE)
_MAX_NAME_CHARS = 40
_SAMPLE = 8


def split_header(rows: list[LexborNode]) -> tuple[LexborNode | None, list[LexborNode]]:
    """The header row, which may be the first of `rows` or stand before them, and the rows of data."""
    first, others = rows[0], rows[1:]
    if len(others) > 1 and _is_header(first, others[:_SAMPLE]):
        names = inline_text(first)  # A long table may repeat its header.
        return first, [row for row in others if inline_text(row) != names]
    before = next(elements_before(first), None) or next(elements_before(first.parent or first), None)
    for row in (before, *children(before)[-1:]) if before else ():
        # Two cells above cards may well be a section's title and its link to more.
        is_row_like = _is_declared(row) or len(children(row)) > 2 or set(classes_of(row)) & set(classes_of(first))
        if is_row_like and _is_header(row, rows[:_SAMPLE]):
            return row, rows
    return None, rows


def cell_fields(header: LexborNode, rows: list[LexborNode]) -> dict[str, str]:
    """A field for each column, by its position, and one for its link or picture."""
    fields: list[tuple[str, Field]] = []
    for at, heading in enumerate(children(header)):
        cells = [cell for row in rows for cell in children(row)[at : at + 1]]
        name, place = "_".join(re.findall(r"\w+", column_name(heading).lower())), f"> :nth-child({at + 1})"
        is_varied = len(set(map(text_of, cells))) > 1
        is_control = not is_varied and all(cell.css_first("a, button") for cell in cells)
        own = name or f"column_{at + 1}"
        if any(cell.css_first("del, s") and former_among(tags_in(cell)) for cell in cells):
            fields += [(own, Field(place, "::price")), (f"old_{own}", Field(place, "::old-price"))]
        elif is_varied or (name and not is_control):
            fields.append((own, Field(place)))
        for kind, field in (("url", Field(f"{place} a", "@href")), ("image", Field(f"{place} img", "::image"))):
            if _is_worth_reading(field, [each for _, each in fields], rows, least=2 if kind == "url" else 3):
                fields.append((f"{own}_{kind}" if kind in dict(fields) else kind, field))
    return dict(zip(distinct(name for name, _ in fields), (str(field) for _, field in fields), strict=True))


def _is_worth_reading(field: Field, known: list[Field], rows: list[LexborNode], least: int) -> bool:
    """Whether it has `least` different values and repeats no other field. Two pictures are a tick and a cross."""

    def values(each: Field) -> list[str | None]:
        return [next(each.values(row, None), None) for row in rows]

    own = values(field)
    return len(set(own) - {None}) >= least and all(
        values(each) != own for each in known if each.reading == field.reading
    )


def _is_header(row: LexborNode, others: list[LexborNode]) -> bool:
    cells = children(row)
    body = [each for each in map(children, others) if len(each) == len(cells)]
    if len(cells) < 2 or len(body) < 0.75 * len(others):
        return False
    if _is_declared(row):
        return not _is_declared(others[-1])
    if any(cell.tag not in _CELL_TAGS for cell in (*cells, *body[0])):
        return False
    if _is_marked(row) and not _is_marked(others[-1]):
        return True
    return not all(cell.css_first("a, button") for cell in cells) and _reads_as_names(cells, body)  # Not a menu.


def _is_declared(row: LexborNode) -> bool:
    named = [cell for cell in children(row) if inline_text(cell)]
    if len(named) > 1 and all(cell.tag == "th" or cell.attrs.get("role") == "columnheader" for cell in named):
        return True
    return row.parent is not None and row.parent.tag == "thead"


def _is_marked(row: LexborNode) -> bool:
    """By a class of its own, or of each cell."""
    marked = [not _MARKS.isdisjoint(name_words(node.attrs.get("class") or "")) for node in (row, *children(row))]
    return marked[0] or all(marked[1:])


def _reads_as_names(cells: list[LexborNode], body: list[list[LexborNode]]) -> bool:
    """Whether it differs from the data in kind, or has the usual words, twice over. A plain first record does not."""
    signs = 0
    for cell, column in zip(cells, zip(*body, strict=True), strict=True):
        name = inline_text(cell)
        is_value = any(map(str.isdigit, name)) or _STAND_IN.fullmatch(name) or (name and name in map(text_of, column))
        if is_value or len(name) > _MAX_NAME_CHARS:
            return False
        signs += bool(_USUAL_NAME.fullmatch(name)) + bool(name and not _is_typed(cell) and all(map(_is_typed, column)))
    return signs >= 2


def _is_typed(cell: LexborNode) -> bool:
    """Whether it holds a number, a link or a picture, as a column's name seldom does."""
    return any(map(str.isdigit, cell.text())) or cell.css_first("a[href], img, input") is not None
