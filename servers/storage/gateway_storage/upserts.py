"""What an upsert does to the records that are already stored, wherever they are."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

from gateway_common.errors import ToolError
from gateway_storage.records import Batch, Record, Updates

Row = dict[Any, Any]

EMPTY_TEXTS = ("", "[]", "{}")
"""How a value that a scrape did not find looks in a text column or a cell."""

_MANY_VALUES = 10  # A scrape that is saved page by page would otherwise wipe a column a page at a time.


def is_empty(value: Any) -> bool:
    return value.strip() in EMPTY_TEXTS if isinstance(value, str) else value in (None, [], {})


def differs(old: Row, record: Row) -> bool:
    """Whether the record would change the row. Python takes True for 1, and JSON does not."""
    return any(
        old.get(name) != value or isinstance(old.get(name), bool) != isinstance(value, bool)
        for name, value in record.items()
    )


def refuse_wipe(batch: Batch, matches: Sequence[tuple[Row, Record]], count_values: Callable[[str], int]) -> None:
    """Stop an upsert that looks like a broken scrape: a field is empty in every record, and stored values would go.

    `matches` has each stored row with the record that updates it. `count_values` counts a column's stored values.
    """
    for field in () if batch.allow_wipe else batch.fields:
        if all(is_empty(record.get(field)) for record in batch.records):
            lost = sum(field in record and not is_empty(old.get(field)) for old, record in matches)
            if lost >= _MANY_VALUES or (lost > 1 and lost >= count_values(field)):
                problem = f"{field!r} is empty in every record, which would wipe {lost:,} stored values."
                advice = "Check the step that made the records, leave the field out, or set allow_wipe."
                raise ToolError("would_wipe", f"{problem} Nothing was saved. {advice}")


def upsert_rows(rows: list[Any], batch: Batch, identify: Callable[[Any], Hashable]) -> Updates:
    """Merge each record into the rows that it matches, or else add it. What is not a record is left alone."""
    stored: dict[Hashable, list[Row]] = {}
    for row in rows:
        stored.setdefault(identify(row), []).append(row)
    matches = [(old, record) for record in batch.records for old in stored.get(identify(record), ())]
    refuse_wipe(batch, matches, partial(_count_values, rows))
    updated = changed = 0
    for record in batch.records:
        if olds := stored.get(identify(record)):
            updated += 1
            changed += any(differs(old, record) for old in olds)
            for old in olds:
                old.update(record)
        else:
            rows.append(record)
            stored[identify(record)] = [record]
    return Updates(updated, changed)


def _count_values(rows: list[Any], field: str) -> int:
    return sum(isinstance(row, Mapping) and not is_empty(row.get(field)) for row in rows)
