"""One connection to PostgreSQL."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

import psycopg
from psycopg.pq import ExecStatus, TransactionStatus

from gateway_common.errors import ToolError
from gateway_storage.sql.session import (
    Column,
    Cursor,
    Numbers,
    Session,
    Table,
    ValueKind,
    left_open,
    refused_write,
    require_one_transaction,
)
from gateway_storage.sql.syntax import POSTGRES, Params, quoted
from gateway_storage.values import from_json, json_text

_LONGEST_NAME = 63
_OUR_COLUMN = "Added by save_records"
_INTEGERS = ("smallint", "integer", "bigint")
# These act outside the transaction, so a read-only one does not stop them.
_SIDE_EFFECTS = re.compile(
    r"dblink\w*|lo_export|query_to_xml\w*|ts_stat|pg_(?:(?:terminate|cancel)_backend|reload_conf|rotate_logfile|promote"
    r"|switch_wal|stat\w*_reset\w*|backup_\w+|wal_replay_\w+|create_\w+|\w+_replication_slot|replication_\w+"
    r"|logical_\w+|file_(?:write|rename|unlink))"
)
_COLUMNS = """
    SELECT CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text ELSE n.nspname || '.' || c.relname END,
        CASE WHEN c.relkind IN ('v', 'm') THEN 'view' ELSE 'table' END,
        a.attname, format_type(a.atttypid, a.atttypmod), NOT a.attnotnull,
        EXISTS (SELECT FROM pg_index i WHERE i.indrelid = c.oid AND i.indisprimary AND a.attnum = ANY (i.indkey))
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT c.relispartition
        AND n.nspname !~ '^(pg_|information_schema$)' AND has_schema_privilege(n.oid, 'USAGE')
    ORDER BY 1, a.attnum"""
_ATTRIBUTES = "FROM pg_attribute WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped"


class PostgresSession(Session):
    syntax = POSTGRES
    types: ClassVar[dict[ValueKind, str]] = {
        "unknown": "text",
        "boolean": "boolean",
        "integer": "bigint",
        "real": "double precision",
        "text": "text",
        "json": "jsonb",
    }

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection
        self.location = f"postgresql://{connection.info.host}:{connection.info.port}/{connection.info.dbname}"

    @contextmanager
    def query(self, sql: str, params: Params) -> Iterator[Cursor]:
        if name := next(filter(_SIDE_EFFECTS.fullmatch, POSTGRES.functions(sql)), None):
            raise refused_write(f"{name}()")
        sql, values = self._bind(sql, params)
        self.run("BEGIN READ ONLY")  # Never committed.
        # Both ways use the extended protocol, in which the server itself refuses a second statement.
        if POSTGRES.words(sql)[0] in ("explain", "show"):
            yield self._connection.execute(sql, values, binary=True)
            return
        with psycopg.RawServerCursor(self._connection, "rows") as cursor:  # So that only the rows shown are fetched.
            yield cursor.execute(sql, values)

    def execute(self, sql: str, params: Params) -> tuple[Cursor, int]:
        if "atomic" not in POSTGRES.words(sql):  # Such a function's body has statements, and an END, of its own.
            require_one_transaction([POSTGRES.words(statement) for statement in POSTGRES.statements(sql)])
        cursor = self._connection.execute(*self._bind(sql, params))
        if self._connection.info.transaction_status != TransactionStatus.IDLE:
            raise left_open()
        changed = sum(max(0, each.rowcount) for each in cursor.results() if _changes_rows(each.statusmessage))
        return cursor, changed

    def tables(self) -> list[Table]:
        return [
            Table(
                name=name,
                type=kind,
                columns=[Column(name=row[2], type=row[3], nullable=row[4], primary_key=row[5]) for row in rows],
            )
            for (name, kind), rows in itertools.groupby(self.run(_COLUMNS), key=lambda row: row[:2])
        ]

    @contextmanager
    def transaction(self, table: str) -> Iterator[None]:
        with self._connection.transaction():
            self.run("SELECT pg_advisory_xact_lock(hashtext(%s))", [table])  # The table may not exist yet.
            yield

    def run(self, sql: str, params: Sequence[Any] = ()) -> Cursor:
        return self._connection.execute(*POSTGRES.bind(sql, list(params)))

    def insert(self, table: str, columns: str, rows: Iterable[Sequence[Any]]) -> None:
        if rows := list(rows):
            marks = ", ".join(f"${number + 1}" for number in range(len(rows[0])))
            self._connection.cursor().executemany(f"INSERT INTO {table} ({columns}) VALUES ({marks})", rows)

    def table_name(self, name: str) -> str:
        """`CREATE TABLE Products` makes `products`, which is then the table that is meant."""
        exact, lowered = (
            ".".join(quoted(self.column_key(part)) for part in each.split(".", 1)) for each in (name, name.lower())
        )
        return lowered if exact != lowered and not self.column_types(exact) and self.column_types(lowered) else exact

    def column_key(self, name: str) -> str:
        if len(name.encode()) > _LONGEST_NAME:
            problem = f"PostgreSQL would cut the name {name[:100]!r} to {_LONGEST_NAME} bytes, so nothing was saved."
            raise ToolError("invalid_records", f"{problem} Shorten it.")
        return name

    def column_types(self, table: str) -> dict[str, str]:
        return dict(self.run(f"SELECT attname, format_type(atttypid, NULL) {_ATTRIBUTES}", [table]).fetchall())

    def add_columns(self, table: str, kinds: dict[str, ValueKind], *, create: bool) -> None:
        if create:
            self.run(f"CREATE TABLE {table} ()")
        for name, kind in kinds.items():
            self.run(f"ALTER TABLE {table} ADD COLUMN {quoted(name)} {self.types[kind]}")
            self.run(f"COMMENT ON COLUMN {table}.{quoted(name)} IS '{_OUR_COLUMN}'")

    def adapt_column(self, table: str, column: str, column_type: str, kind: ValueKind) -> None:
        name, wanted = quoted(column), self.types[kind]
        if (column_type, kind) == (self.types["integer"], "real"):
            suffers = f"{name} NOT BETWEEN {-(2**53)} AND {2**53}"
        elif column_type == self.types["unknown"] != wanted:  # It may have had only nulls to go by.
            suffers = f"{name} IS NOT NULL"
        else:
            return
        ours = f"SELECT 1 {_ATTRIBUTES} AND attname = %s AND col_description(attrelid, attnum) = %s"
        if (
            self.run(ours, [table, column, _OUR_COLUMN]).fetchall()
            and not self.run(f"SELECT 1 FROM {table} WHERE {suffers} LIMIT 1").fetchall()
        ):
            # A view of the column forbids the change. The values may fit all the same.
            with suppress(psycopg.errors.FeatureNotSupported), self._connection.transaction():
                self.run(f"ALTER TABLE {table} ALTER COLUMN {name} TYPE {wanted} USING {name}::{wanted}")

    def numbers_in(self, column_type: str) -> Numbers | None:
        if column_type in (*_INTEGERS, "numeric"):
            return "exact"
        return "floats" if column_type in ("real", "double precision") else None

    def cell(self, value: Any, column_type: str) -> Any:
        """Text, for the column's own type to read: that refuses 9.99 for an integer, where a cast would round it."""
        if value is None or (isinstance(value, list) and column_type.endswith("[]")):
            return value
        if column_type == "bytea" and isinstance(data := from_json(value), bytes):
            return data
        if isinstance(value, float) and value.is_integer() and column_type in _INTEGERS:
            value = int(value)
        return value if isinstance(value, str) and not column_type.startswith("json") else json_text(value)

    def _bind(self, sql: str, params: Params) -> tuple[str, list[Any]]:
        sql, params = POSTGRES.bind(sql, params)
        if isinstance(params, dict) and params:
            raise ToolError("invalid_arguments", "params is an object, so write each placeholder as %(name)s.")
        values = [from_json(value) for value in params]
        arrays = self._array_parameters(sql) if any(isinstance(value, list) for value in values) else set()
        return sql, [
            json_text(value) if isinstance(value, dict | list) and index not in arrays else value
            for index, value in enumerate(values)
        ]

    def _array_parameters(self, sql: str) -> set[int]:
        """A list may be meant as an array or as JSON, and only the server can tell."""
        raw = self._connection.pgconn
        if raw.prepare(b"", sql.encode()).status != ExecStatus.COMMAND_OK:
            return set()
        described = raw.describe_prepared(b"")
        wanted = [described.param_type(index) for index in range(described.nparams)]
        arrays = self.run("SELECT oid FROM pg_type WHERE typcategory = 'A' AND oid = ANY (%s::oid[])", [wanted])
        oids = {oid for (oid,) in arrays}
        return {index for index, oid in enumerate(wanted) if oid in oids}


def _changes_rows(status: str | None) -> bool:
    return (status or "").startswith(("INSERT", "UPDATE", "DELETE", "MERGE"))
