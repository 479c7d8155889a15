"""Gives each field of the records a column in which its values stay what they are."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from gateway_common.errors import ToolError
from gateway_storage.records import Batch
from gateway_storage.sql.session import Numbers, Session, ValueKind

_READ_AS_A_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")


def fit_table(session: Session, table: str, batch: Batch) -> tuple[Batch, dict[str, str]]:
    """Gives the batch with each field called as its column is, and the types of those columns."""
    existing = session.column_types(table)
    batch = batch.renamed(_column_names(session, batch.fields, existing))
    values = {field: [each[field] for each in batch.records if each.get(field) is not None] for field in batch.fields}
    missing: dict[str, ValueKind] = {}
    for field, kind in ((field, _kind_of(present)) for field, present in values.items()):
        if (column := session.column_key(field)) in existing:
            session.adapt_column(table, field, existing[column], kind)
        else:
            missing[field] = kind
    if missing:
        session.add_columns(table, missing, create=not existing)
    fitted = session.column_types(table)
    types = {field: fitted[session.column_key(field)] for field in batch.fields}
    for field, column_type in types.items():
        if numbers := session.numbers_in(column_type):
            _require_intact(field, values[field], numbers)
    return batch, types


def _column_names(session: Session, fields: Sequence[str], existing: dict[str, str]) -> dict[str, str]:
    """PostgreSQL lowers the names in `CREATE TABLE t (unitPrice real)`, and the field still means that column."""
    in_any_case = {column.lower(): column for column in existing}
    names: dict[str, str] = {}
    claimed: dict[str, str] = {}
    for field in fields:
        names[field] = field if session.column_key(field) in existing else in_any_case.get(field.lower(), field)
        if (other := claimed.setdefault(session.column_key(names[field]), field)) != field:
            problem = f"The fields {other!r} and {field!r} would share a column, so nothing was saved."
            raise ToolError("invalid_records", f"{problem} Rename one.")
    return names


def _kind_of(values: list[Any]) -> ValueKind:
    """Text is never inspected, so `007` stays text."""
    types = set(map(type, values))
    if not types:
        return "unknown"
    if types & {dict, list}:
        return "json"
    if types == {bool}:
        return "boolean"
    if types == {int} and all(abs(value) < 2**63 for value in values):
        return "integer"
    if types <= {int, float} and all(isinstance(value, float) or abs(value) <= 2**53 for value in values):
        return "real"
    return "text"


def _require_intact(field: str, values: list[Any], numbers: Numbers) -> None:
    for value in values:
        if type(value) in (int, str) and _would_change(str(value).strip(), numbers):
            problem = f"The column {field!r} holds numbers, and would change {value!r:.60}, so nothing was saved."
            raise ToolError("invalid_records", f"{problem} Make it a text column, or save to a new table.")


def _would_change(text: str, numbers: Numbers) -> bool:
    if not _PLAIN_NUMBER.fullmatch(text):
        return bool(_READ_AS_A_NUMBER.fullmatch(text))  # As 007 and +4420 are.
    if numbers == "exact" or (numbers == "integers and floats" and "." not in text and abs(Decimal(text)) < 2**63):
        return False
    return Decimal(repr(float(text))) != Decimal(text)
