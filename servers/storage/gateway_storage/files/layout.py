"""How a CSV file is laid out: its delimiter, where its heading is, and the text of each row."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_DELIMITERS = ",;\t|"
_SEPARATOR_LINE = re.compile(r"sep=(.)\r?\n")  # Excel's way to name the delimiter.
_NUMBER = re.compile(r"\s*-?\d+(?:[.,]\d+)?\s*")
_SAMPLE_CHARACTERS = 100_000
_SAMPLE_ROWS = 30

csv.field_size_limit(2**31 - 1)


class Row(NamedTuple):
    cells: list[str]
    text: str
    """As the file has it, without its line end."""
    end: str


@dataclass(frozen=True)
class Layout:
    delimiter: str
    preamble: str
    """Titles and notes above the heading."""
    heading: Row
    body: list[Row]


class _Heading(NamedTuple):
    fields_named: int
    cells: list[str]
    place: int
    delimiter: str


def read_layout(text: str, fields: Sequence[str]) -> Layout:
    """The fields that are to be saved tell the heading from a title. Raises ValueError for a damaged file."""
    if not text.strip():
        return Layout(",", "", Row([], "", ""), [])
    declared = _SEPARATOR_LINE.match(text)
    preamble = declared[0] if declared else ""
    text = text.removeprefix(preamble)
    found = max(
        (_heading(text, delimiter, fields) for delimiter in (declared[1] if declared else _DELIMITERS)),
        key=lambda each: (each.fields_named, len(each.cells)),
    )
    if fields and not found.fields_named and any(map(_NUMBER.fullmatch, found.cells)):
        raise ValueError(f"its first row holds values, where headings such as {fields[0]!r} should be")
    spaced = len(found.cells) > 1 and all(cell.startswith(" ") for cell in found.cells[1:])
    rows = list(_rows(text, found.delimiter, spaced))
    preamble += "".join(row.text + row.end for row in rows[: found.place])
    heading, *body = rows[found.place :] or [Row([], "", "")]
    while body and not body[-1].cells:
        body.pop()
    return Layout(found.delimiter, preamble, heading, body)


def loosely(name: str) -> str:
    """Equal for two spellings of one heading."""
    return unicodedata.normalize("NFC", name).strip().removeprefix("'").casefold()


def _heading(text: str, delimiter: str, fields: Sequence[str]) -> _Heading:
    """Of the rows down to the first full one, that which names the most fields."""
    reader = csv.reader(io.StringIO(text[:_SAMPLE_CHARACTERS], newline=""), delimiter=delimiter)
    sample = list(itertools.islice(reader, _SAMPLE_ROWS)) or [[]]
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in sample]
    wanted = set(map(loosely, fields))
    candidates = (
        _Heading(len(wanted & {loosely(cell.strip(' "')) for cell in cells}), cells, place, delimiter)
        for place, cells in enumerate(sample[: filled.index(max(filled)) + 1])
    )
    return max(candidates, key=lambda each: (each.fields_named, bool(filled[each.place])))


def _rows(text: str, delimiter: str, spaced: bool) -> Iterator[Row]:
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    start = 0
    try:
        for cells in reader:
            whole = "".join(lines[start : reader.line_num])
            written = whole.rstrip("\r\n")
            yield Row(cells, written, whole[len(written) :])
            start = reader.line_num
    except csv.Error as error:
        raise ValueError(f"{error} in the row at line {start + 1}") from None
