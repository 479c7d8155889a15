"""Adds records to CSV, in the dialect in which it was found, and safe to open in a spreadsheet."""

import re
from dataclasses import replace
from typing import Any

from gateway_storage.files.layout import Layout, Row, loosely, read_layout
from gateway_storage.records import Batch, Updates
from gateway_storage.upserts import upsert_rows
from gateway_storage.values import json_text

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
# These begin like a formula, but can call or refer to nothing.
_HARMLESS = re.compile(
    r"""-+ | \+ | \+/-
    | (?: - | \+(?!\d{4}) )  # A spreadsheet would drop the plus of a telephone number.
      [$€£¥₹]? (?: \d+ (?:[.,]\d+)* | \.\d+ ) (?: [eE][+-]?\d+ )?
      (?: [ \xa0\u202f]? (?: [%‰$€£¥₹] | °[CF]? | [^\W\d_]{1,4} ) )?""",
    re.VERBOSE,
)
# Three digits after a comma may be thousands, so they prove nothing.
_DECIMAL_COMMA = re.compile(r"-?\d[\d.\s]*,(?:\d\d?|\d{4,})")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')

Cells = dict[int, str]
"""By position, which keeps those under a repeated or missing heading."""


def merge_csv(text: str, batch: Batch) -> tuple[str, Updates]:
    """The text with the records in it, and what they updated. Other rows stay as they were written."""
    layout = read_layout(text, batch.fields)
    heading = dict(enumerate(layout.heading.cells))
    position = _positions(heading, batch.fields, width=max(len(row.cells) for row in (layout.heading, *layout.body)))
    commas = {name for name, at in position.items() if _has_decimal_commas(layout, at)}
    records = [
        {name: _cell(value, decimal_comma=name in commas) for name, value in record.items()} for record in batch.records
    ]
    rows = [dict(enumerate(row.cells)) for row in layout.body]
    updates = Updates()
    if batch.mode == "upsert" and records:
        named = [{name: row.get(at, "") for name, at in position.items()} for row in rows]
        updates = upsert_rows(
            named, replace(batch, records=records), lambda row: tuple(_bare(row[name]) for name in batch.key)
        )
        for row, merged in zip(rows, named, strict=False):
            row.update({at: merged[name] for name, at in position.items() if merged[name] != row.get(at, "")})
        records = named[len(rows) :]
    rows += ({position[name]: cell for name, cell in record.items()} for record in records)
    return _written(layout, [heading, *rows] if heading else []), updates


def _cell(value: Any, *, decimal_comma: bool = False) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if isinstance(value, float) and decimal_comma:  # Such a spreadsheet would read 7.5 as the 7th of May.
        return json_text(value).replace(".", ",")
    if not isinstance(value, str):
        return "" if value is None else json_text(value)
    return f"'{value}" if _FORMULA.match(value) and not _HARMLESS.fullmatch(value) else value


def _bare(text: str) -> str:
    """Without the apostrophe of `_cell`, which a spreadsheet may have dropped since."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def _has_decimal_commas(layout: Layout, at: int) -> bool:
    cells = (row.cells[at] for row in layout.body if at < len(row.cells))
    return layout.delimiter != "," and any(map(_DECIMAL_COMMA.fullmatch, cells))


def _positions(heading: Cells, fields: list[str], width: int) -> dict[str, int]:
    """Each field's column: that of its very name, else one spelt like it, else one that is added to `heading`."""
    positions: dict[str, int] = {}
    for spelling in (_bare, loosely):
        free = {spelling(name): at for at, name in reversed(heading.items()) if at not in positions.values()}
        for field in fields:
            if field not in positions and spelling(field) in free:
                positions[field] = free.pop(spelling(field))
    for at, field in enumerate([each for each in fields if each not in positions], width):
        positions[field], heading[at] = at, _cell(field)
    return positions


def _written(layout: Layout, rows: list[Cells]) -> str:
    """`rows` begins with the file's own, heading included."""
    before = [layout.heading, *layout.body]
    width = max(rows[0]) + 1 if rows else 0
    has_grown = width > len(layout.heading.cells)
    lines = [layout.preamble]
    for place, cells in enumerate(rows):
        old = before[place] if place < len(before) else Row([], "", "")
        if place < len(before) and cells == dict(enumerate(old.cells)):
            lines.append(old.text + (layout.delimiter * (width - len(cells)) if has_grown and cells else ""))
        else:
            lines.append(_line([cells.get(at, "") for at in range(max(width, len(old.cells)))], layout.delimiter))
        lines.append(old.end or layout.heading.end or "\r\n")
    return "".join(lines)


def _line(cells: list[str], delimiter: str) -> str:
    """Quotes every likely delimiter. A spreadsheet that expects another could start a formula after it."""
    quoted = (
        '"' + each.replace('"', '""') + '"' if delimiter in each or _NEEDS_QUOTES.search(each) else each
        for each in cells
    )
    return delimiter.join(quoted) or '""'
