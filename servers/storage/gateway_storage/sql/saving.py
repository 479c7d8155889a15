"""Saves records in a table, which is created or given more columns as they need."""

import itertools
from collections.abc import Iterable
from typing import Any

from gateway_common.errors import ToolError
from gateway_storage.deadline import Deadline
from gateway_storage.records import Batch, Outcome, Record, Updates
from gateway_storage.sql.columns import fit_table
from gateway_storage.sql.session import Database, Session
from gateway_storage.sql.syntax import quoted
from gateway_storage.upserts import EMPTY_TEXTS, refuse_wipe

_STAGING = "save_records_staging"
_FEW_RECORDS = 1000  # More are grouped by their fields, since each change of fields costs a round trip.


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
            updates = Updates()
            if batch.mode == "upsert" and batch.records:
                updates = writer.upsert(batch)
            else:
                writer.append(batch.records)
            deadline.check()
        return Outcome(session.location, updates)


class _Writer:
    """Writes only the fields that a record has, so that the other columns keep their values or take their defaults."""

    def __init__(self, session: Session, table: str, types: dict[str, str], deadline: Deadline) -> None:
        self._session, self._table, self._types, self._deadline = session, table, types, deadline
        self._staged = {name: f"field_{place}" for place, name in enumerate(types)}

    def append(self, records: list[Record]) -> None:
        for fields, alike in itertools.groupby(records, key=self._fields_of):
            self._deadline.check()
            self._session.insert(self._table, _listed(fields), (self._cells(record, fields) for record in alike))

    def upsert(self, batch: Batch) -> Updates:
        """By joins with a staging table, because ON CONFLICT needs a unique index that the table may not have.

        A join may scan the whole table, so all the records share one, whichever fields each has.
        """
        if not self._session.run(f"SELECT 1 FROM {self._table} LIMIT 1").fetchall():
            self._add(batch.records)
            return Updates()
        self._stage(batch.records)
        same_key = " AND ".join(f"kept.{quoted(name)} = given.{self._staged[name]}" for name in batch.key)
        before = after = self._matches(same_key)
        refuse_wipe(batch, [(old, batch.records[place]) for place in before for old in before[place]], self._count)
        if before and (changes := self._assignments(batch.key)):
            self._session.run(f"UPDATE {self._table} AS kept SET {changes} FROM {_STAGING} AS given WHERE {same_key}")
            after = self._matches(same_key)  # Only the database knows that "19.90" is the 19.9 that it held.
        self._add([record for place, record in enumerate(batch.records) if place not in before])
        self._session.run(f"DROP TABLE {_STAGING}")
        changed = sum(not _same_rows(olds, after.get(place, [])) for place, olds in before.items())
        return Updates(len(before), changed)

    def _add(self, new: list[Record]) -> None:
        self.append(sorted(new, key=self._fields_of) if len(new) > _FEW_RECORDS else new)

    def _stage(self, records: list[Record]) -> None:
        """`place` is a record's index, and `present` has a 1 for each field that it has and a 0 for the others."""
        columns = ", ".join(f"{quoted(name)} AS {staged}" for name, staged in self._staged.items())
        self._session.run(
            f"CREATE TEMPORARY TABLE {_STAGING} AS"
            f" SELECT 0 AS place, CAST('' AS text) AS present, {columns} FROM {self._table} LIMIT 0"
        )
        rows = (
            [place, "".join("01"[name in record] for name in self._types), *self._cells(record, self._types)]
            for place, record in enumerate(records)
        )
        self._session.insert(_STAGING, _listed(["place", "present", *self._staged.values()]), rows)
        self._session.run(f"ANALYZE {_STAGING}")  # So that the planner indexes the smaller table.

    def _matches(self, same_key: str) -> dict[int, list[Record]]:
        """The stored rows that each record matches, by its place."""
        columns = ", ".join(f"kept.{quoted(name)}" for name in self._types)
        found: dict[int, list[Record]] = {}
        joined = f"SELECT given.place, {columns} FROM {self._table} AS kept JOIN {_STAGING} AS given ON {same_key}"
        for place, *values in self._session.run(joined):
            found.setdefault(place, []).append(dict(zip(self._types, values, strict=True)))
        return found

    def _assignments(self, key: tuple[str, ...]) -> str:
        return ", ".join(
            f"{quoted(name)} = CASE substr(given.present, {place}, 1)"
            f" WHEN '1' THEN given.{staged} ELSE kept.{quoted(name)} END"
            for place, (name, staged) in enumerate(self._staged.items(), 1)
            if name not in key
        )

    def _count(self, field: str) -> int:
        empty = ", ".join(f"'{text}'" for text in EMPTY_TEXTS)
        counted = f"SELECT count(*) FROM {self._table} WHERE trim(CAST({quoted(field)} AS text)) NOT IN ({empty})"
        return int(self._session.run(counted).fetchall()[0][0])

    def _cells(self, record: Record, fields: Iterable[str]) -> list[Any]:
        return [self._session.cell(record.get(name), self._types[name]) for name in fields]

    def _fields_of(self, record: Record) -> tuple[str, ...]:
        return tuple(name for name in self._types if name in record)


def _same_rows(before: list[Record], after: list[Record]) -> bool:
    """Rows that share a key may come back in another order."""
    return before == after or (len(before) > 1 and sorted(map(repr, before)) == sorted(map(repr, after)))


def _listed(fields: Iterable[str]) -> str:
    return ", ".join(map(quoted, fields))
