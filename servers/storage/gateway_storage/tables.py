"""Takes a table, as the parsing server gives one, in place of a list of records."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_storage.records import Record

_EXTRACTED = {"caption", "headers", "rows"}


class Table(TypedDict):
    headers: list[str]
    rows: list[list[Any] | Record]
    caption: NotRequired[str | None]
    grid: NotRequired[list[list[Any]]]


def as_records(given: list[Record] | Table) -> list[Record]:
    if not isinstance(given, list):
        return _keyed(given["headers"], given["rows"])
    if len(given) == 1 and _is_extracted(given[0]):
        return _keyed(given[0]["headers"], given[0]["rows"])
    return given


def _is_extracted(record: Record) -> bool:
    """Whether this is a table from `extract_tables`, which gives a list even for a page that has only one."""
    return (
        record.keys() - {"grid"} == _EXTRACTED
        and isinstance(record["headers"], list)
        and isinstance(record["rows"], list)
        and all(isinstance(name, str) for name in record["headers"])
        and all(isinstance(row, list | dict) for row in record["rows"])
    )


def _keyed(headers: list[str], rows: list[list[Any] | Record]) -> list[Record]:
    if len(set(headers)) < len(headers):
        raise ToolError("invalid_records", "The table's headers repeat a name, so nothing was saved. Rename one.")
    for index, row in enumerate(rows):
        if isinstance(row, list) and len(row) > len(headers):
            problem = f"rows[{index}] has {len(row)} cells for {len(headers)} headers, so nothing was saved."
            raise ToolError("invalid_records", f"{problem} Give each column a header.")
    return [dict(zip(headers, row, strict=False)) if isinstance(row, list) else row for row in rows]
