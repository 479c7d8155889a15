"""Saves records in a table, which is created or given more columns as they need."""

import itertools
from collections.abc import Iterable

from gateway_common.errors import ToolError
from gateway_storage.deadline import Deadline
from gateway_storage.records import Batch, Outcome, Record
from gateway_storage.sql.columns import fit_table
from gateway_storage.sql.session import Database, Session
from gateway_storage.sql.syntax import quoted

_STAGING = "save_records_staging"


def save_to_table(database: Database, name: str, batch: Batch, deadline: Deadline) -> Outcome:
    if unusable := [each for each in (name, *batch.fields) if not each or "\0" in each]:
        raise ToolError("invalid_records", f"{unusable[0]!r} cannot be a name in SQL, so nothing was saved. Rename it.")
    with database.session(deadline) as session:
        table = session.table_name(name)
        with session.transaction(table):
            batch, types = fit_table(session, table, batch)
            if batch.mode == "replace" and session.column_types(table):
                session.run(f"DELETE FROM {table}")
            writer = _Writer(session, table, types, deadline)
            inserted = writer.upsert(batch) if batch.mode == "upsert" else writer.append(batch.records, table)
            deadline.check()
        return Outcome(session.location, inserted, len(batch.records) - inserted)


class _Writer:
    """Writes only the fields that a record has, so that the other columns keep their values or take their defaults."""

    def __init__(self, session: Session, table: str, types: dict[str, str], deadline: Deadline) -> None:
        self._session, self._table, self._types, self._deadline = session, table, types, deadline

    def append(self, records: list[Record], table: str) -> int:
        for fields, alike in itertools.groupby(records, key=self._fields_of):
            self._deadline.check()
            rows = ([self._session.cell(record[name], self._types[name]) for name in fields] for record in alike)
            self._session.insert(table, _listed(fields), rows)
        return len(records)

    def upsert(self, batch: Batch) -> int:
        """Gives the number of records that were new."""
        groups: dict[tuple[str, ...], list[Record]] = {}
        for record in batch.records:
            groups.setdefault(self._fields_of(record), []).append(record)
        return sum(self._merge(records, fields, batch.key) for fields, records in groups.items())

    def _merge(self, records: list[Record], fields: tuple[str, ...], key: tuple[str, ...]) -> int:
        """By a join, because ON CONFLICT needs a unique index that the table may not have."""
        run, table, columns = self._session.run, self._table, _listed(fields)
        same_key = " AND ".join(f"kept.{name} = given.{name}" for name in map(quoted, key))
        changes = ", ".join(f"{quoted(name)} = given.{quoted(name)}" for name in fields if name not in key)
        run(f"CREATE TEMPORARY TABLE {_STAGING} AS SELECT {columns} FROM {table} LIMIT 0")
        self.append(records, _STAGING)
        if changes:
            run(f"UPDATE {table} AS kept SET {changes} FROM {_STAGING} AS given WHERE {same_key}")
        inserted = run(
            f"INSERT INTO {table} ({columns}) SELECT given.* FROM {_STAGING} AS given"
            f" LEFT JOIN {table} AS kept ON {same_key} WHERE kept.{quoted(key[0])} IS NULL"
        ).rowcount
        run(f"DROP TABLE {_STAGING}")
        return inserted

    def _fields_of(self, record: Record) -> tuple[str, ...]:
        return tuple(name for name in self._types if name in record)


def _listed(fields: Iterable[str]) -> str:
    return ", ".join(map(quoted, fields))
