"""CSV, kept in the dialect in which it was found, and safe to open in a spreadsheet."""

import csv
import io
import re
from typing import Any

from gateway_storage.records import Batch, identity, upsert
from gateway_storage.values import json_text

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(?:[.,]\d+)*")
_SEPARATOR_LINE = re.compile(r"sep=(.)\r?\n")  # Excel's way to name the delimiter.
_QUOTED = re.compile(r'"[^"]*"')

csv.field_size_limit(2**31 - 1)


def merge_csv(text: str, batch: Batch) -> tuple[str, int]:
    """The text with the records in it, and how many of those updated a row."""
    declared = _SEPARATOR_LINE.match(text)
    preamble = declared[0] if declared else ""
    text = text.removeprefix(preamble)
    heading = re.match(r"\s*?([^\r\n]+)(\r\n|\r|\n)?|", _QUOTED.sub('""', text[:100_000]))
    assert heading
    delimiter = declared[1] if declared else max(",;\t", key=(heading[1] or "").count)
    try:
        lines = [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True) if row]
    except csv.Error as error:
        raise ValueError(str(error)) from None
    header, *body = lines or [[]]

    position = _positions(header, batch.fields, width=max(map(len, lines), default=0))
    # Rows are keyed by position, which keeps the cells under a repeated or missing heading.
    rows: list[Any] = [dict(enumerate(row)) for row in body]
    new: list[Any] = [{position[name]: cell(value) for name, value in each.items()} for each in batch.records]
    updated = 0
    if batch.mode == "upsert" and new:
        key: list[Any] = [position[name] for name in batch.key]
        updated = upsert(rows, new, lambda row: identity({at: _bare(row.get(at, "")) for at in key}, key))
    else:
        rows += new

    table = [header, *([row.get(at, "") for at in range(max(len(header), len(row)))] for row in rows)]
    return preamble + "".join(_line(row, delimiter) + (heading[2] or "\r\n") for row in table if row), updated


def cell(value: Any) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if not isinstance(value, str):
        return "" if value is None else json_text(value)
    return f"'{value}" if _FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value) else value


def _positions(header: list[str], fields: list[str], width: int) -> dict[str, int]:
    """Each field's column. Those that are missing are added to `header`."""
    headings = [_bare(heading) for heading in header]
    trimmed = ["" if heading in fields else heading.strip() for heading in headings]
    positions = {}
    for field in fields:
        if field in headings:
            positions[field] = headings.index(field)
        elif field and field in trimmed:
            positions[field] = trimmed.index(field)
        else:
            header += [""] * (width - len(header))
            positions[field] = len(header)
            header.append(cell(field))
    return positions


def _bare(text: str) -> str:
    """Without the apostrophe of `cell`, which a spreadsheet may have dropped since."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def _line(cells: list[str], delimiter: str) -> str:
    """Quotes every likely delimiter. A spreadsheet that expects another could start a formula after it."""
    special = re.compile(f'[",;\t\r\n{re.escape(delimiter)}]')
    return (
        delimiter.join('"' + each.replace('"', '""') + '"' if special.search(each) else each for each in cells) or '""'
    )
