"""SQLite, which needs no set-up."""

import itertools
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, ClassVar

from gateway_common.errors import ToolError
from gateway_storage.deadline import Deadline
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
    sql_error,
)
from gateway_storage.sql.syntax import SQLITE, Params, quoted
from gateway_storage.values import from_json, json_text, read_json, read_text

_LONGEST_VALUE = 200_000_000
_STEPS_BETWEEN_CHECKS = 10_000
_UNAVAILABLE = {sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_FULL}
_PRAGMAS_THAT_LOOK_UP = re.compile(r"(?:table|index|foreign_key)_(?:x?info|list|check)|(?:integrity|quick)_check", re.I)
# A transaction ignores or refuses these. With foreign keys left on, rebuilding a table would empty its dependants.
_PRAGMAS_BEFORE_A_TRANSACTION = {"foreign_keys", "journal_mode", "synchronous"}
_TEXT_TYPE = re.compile(r"(?!.*int).*(?:char|clob|text)")  # SQLite's own rule.

sqlite3.register_converter("JSON", read_json)
sqlite3.register_converter("BOOLEAN", lambda stored: {b"0": False, b"1": True}.get(stored, read_json(stored)))
for _declared in ("DATE", "TIMESTAMP"):  # Python's own converters fail on most ways to write a date.
    sqlite3.converters.pop(_declared, None)


class Sqlite:
    def __init__(self, path: Path) -> None:
        self._path = path.expanduser().resolve()

    @contextmanager
    def session(self, deadline: Deadline, *, read_only: bool = False) -> Iterator[Session]:
        try:
            with closing(self._connect(deadline, read_only)) as connection:
                yield _Session(connection, str(self._path))
        except (sqlite3.Error, OSError) as error:
            raise self._translated(error, deadline, read_only) from None

    def _connect(self, deadline: Deadline, read_only: bool) -> sqlite3.Connection:
        if not self._path.exists():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            sqlite3.connect(self._path).close()
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode={'ro' if read_only else 'rw'}",
            uri=True,
            timeout=deadline.remaining(),
            isolation_level=None,
            detect_types=sqlite3.PARSE_DECLTYPES,
        )
        connection.text_factory = read_text
        connection.execute("PRAGMA query_only = ON" if read_only else "PRAGMA foreign_keys = ON")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
        connection.set_authorizer(_authorize_reading if read_only else _authorize_writing)
        connection.set_progress_handler(deadline.passed, _STEPS_BETWEEN_CHECKS)
        return connection

    def _translated(self, error: Exception, deadline: Deadline, read_only: bool) -> ToolError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_INTERRUPT:
            return deadline.error()
        if code == sqlite3.SQLITE_BUSY:
            return ToolError("timeout", f"Another program keeps {self._path} locked. Try again when it has finished.")
        if read_only and code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_AUTH):
            return refused_write()
        if code == sqlite3.SQLITE_AUTH:
            return ToolError("outside_root", "SQL may not open other files. Use the tools for files.")
        if code in _UNAVAILABLE or isinstance(error, OSError):
            advice = "Check the file, or set sqlite in this server's config."
            return ToolError("database_unavailable", f"SQLite cannot use {self._path}: {error}. {advice}")
        return sql_error("SQLite", str(error))


def _authorize_writing(action: int, subject: str | None, *_: str | None) -> int:
    # VACUUM attaches the nameless file, and VACUUM INTO a named one.
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH and subject != "" else sqlite3.SQLITE_OK


def _authorize_reading(action: int, subject: str | None, argument: str | None, *_: str | None) -> int:
    sets = action == sqlite3.SQLITE_PRAGMA and argument and not _PRAGMAS_THAT_LOOK_UP.fullmatch(str(subject))
    return sqlite3.SQLITE_DENY if sets or action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


class _Fetched(list[Any]):
    """A statement's rows, read to their end, since SQLite commits no sooner."""

    def __init__(self, cursor: sqlite3.Cursor) -> None:
        super().__init__(cursor)
        self.description, self.rowcount = cursor.description, cursor.rowcount

    def fetchall(self) -> list[Any]:
        return self


class _Session(Session):
    syntax = SQLITE
    types: ClassVar[dict[ValueKind, str]] = {
        "unknown": "",
        "boolean": "BOOLEAN",
        "integer": "INTEGER",
        "real": "REAL",
        "text": "TEXT",
        "json": "JSON TEXT",  # The second word stops SQLite from turning what looks like a number into one.
    }

    def __init__(self, connection: sqlite3.Connection, location: str) -> None:
        self._connection = connection
        self.location = location

    @contextmanager
    def query(self, sql: str, params: Params) -> Iterator[Cursor]:
        with closing(self._run_given(sql, params)) as cursor:
            yield cursor

    def execute(self, sql: str, params: Params) -> tuple[Cursor, int]:
        statements = [""]
        for part in SQLITE.statements(sql):  # A trigger's body has semicolons of its own.
            if sqlite3.complete_statement(statements[-1]):
                statements.append("")
            statements[-1] += part
        words = [SQLITE.words(statement) for statement in statements]
        require_one_transaction(words)
        early = len(list(itertools.takewhile(_precedes_a_transaction, words)))
        cursors = [_Fetched(self._run_given(statement, params)) for statement in statements[:early]]
        verbs = [each[0] for each in words[early:]]
        on_its_own = verbs in ([], ["vacuum"], ["pragma"]) or verbs[0] == "begin"
        with nullcontext() if on_its_own else self.transaction(""):
            cursors += [_Fetched(self._run_given(statement, params)) for statement in statements[early:]]
        if self._connection.in_transaction:
            raise left_open()
        counts = [cursor.rowcount for cursor in cursors if cursor.rowcount >= 0]
        return cursors[-1], sum(counts) if counts else self._connection.total_changes

    def tables(self) -> list[Table]:
        listed = "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        tables = [Table(name=name, type=kind, columns=[]) for name, kind in sorted(self.run(listed).fetchall())]
        for table in tables:
            try:
                table["columns"] = self._columns(quoted(table["name"]))
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:  # As from a view of a table that was dropped.
                    raise
        return tables

    @contextmanager
    def transaction(self, table: str) -> Iterator[None]:
        self.run("BEGIN IMMEDIATE")
        yield  # After an error, closing the connection rolls back.
        self._connection.commit()

    def run(self, sql: str, params: Sequence[Any] = ()) -> Cursor:
        return self._connection.execute(*SQLITE.bind(sql, list(params)))

    def insert(self, table: str, columns: str, rows: Iterable[Sequence[Any]]) -> None:
        if rows := list(rows):
            marks = ", ".join("?" * len(rows[0]))
            self._connection.executemany(f"INSERT INTO {table} ({columns}) VALUES ({marks})", rows)

    def table_name(self, name: str) -> str:
        return quoted(name)

    def column_key(self, name: str) -> str:
        return name.encode().lower().decode()  # SQLite folds the case of ASCII letters only.

    def column_types(self, table: str) -> dict[str, str]:
        return {self.column_key(column["name"]): column["type"].lower() for column in self._columns(table)}

    def add_columns(self, table: str, kinds: dict[str, ValueKind], *, create: bool) -> None:
        definitions = [f"{quoted(name)} {self.types[kind]}" for name, kind in kinds.items()]
        if create:
            self.run(f"CREATE TABLE {table} ({', '.join(definitions)})")
        for definition in () if create else definitions:
            self.run(f"ALTER TABLE {table} ADD COLUMN {definition}")

    def adapt_column(self, table: str, column: str, column_type: str, kind: ValueKind) -> None:
        """SQLite's columns take any kind of value."""

    def numbers_in(self, column_type: str) -> Numbers | None:
        if "int" in column_type:
            return "integers and floats"
        if not column_type or re.search("char|clob|text|blob|^json", column_type):
            return None
        return "floats" if re.search("real|floa|doub", column_type) else "integers and floats"

    def cell(self, value: Any, column_type: str) -> Any:
        if value is None:
            return None
        # In a text column, SQLite itself would write true as 1, and only 15 digits of a fraction.
        if column_type.startswith("json") or (not isinstance(value, str) and _TEXT_TYPE.match(column_type)):
            return json_text(value)
        return _bindable(from_json(value) if column_type == "blob" else value)

    def _columns(self, table: str) -> list[Column]:
        return [
            Column(name=name, type=kind, nullable=not (required or position), primary_key=position > 0)
            for _, name, kind, required, _, position in self.run(f"PRAGMA table_info({table})")
        ]

    def _run_given(self, sql: str, params: Params) -> sqlite3.Cursor:
        sql, params = SQLITE.bind(sql, params)
        if isinstance(params, dict):
            return self._connection.execute(sql, {name: _bindable(from_json(value)) for name, value in params.items()})
        return self._connection.execute(sql, [_bindable(from_json(value)) for value in params])


def _precedes_a_transaction(words: list[str]) -> bool:
    return words[0] == "pragma" and not _PRAGMAS_BEFORE_A_TRANSACTION.isdisjoint(words)


def _bindable(value: Any) -> Any:
    too_big = isinstance(value, int) and not -(2**63) <= value < 2**63
    return json_text(value) if too_big or isinstance(value, dict | list) else value
