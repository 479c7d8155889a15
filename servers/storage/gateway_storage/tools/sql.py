"""Tools for SQL."""

from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset
from gateway_storage.deadline import Deadline
from gateway_storage.settings import Settings
from gateway_storage.sql.session import Cursor, Session, Table, refused_write
from gateway_storage.sql.syntax import Params
from gateway_storage.state import State
from gateway_storage.values import take, to_json

tools = Toolset("database")

Values = Annotated[
    Params | None, 'Values for the placeholders: a list for %s, an object for %(name)s. Bytes are {"$base64": "..."}.'
]
Limit = Annotated[int | None, Field(ge=1), "The most to return. Default and ceiling: the max_rows setting, 1000."]

_READING = ("select", "with", "values", "table", "explain", "show", "pragma")


class Rows(TypedDict):
    columns: list[str]
    rows: list[dict[str, Any]]
    row_count: int
    truncated: bool


class Executed(TypedDict):
    rows_affected: int
    rows: list[dict[str, Any]]
    truncated: bool


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=10,
    examples=[
        Example(
            {"sql": "SELECT sku, price FROM products WHERE price < %s", "params": [30]},
            {"columns": ["sku", "price"], "rows": [{"sku": "K1", "price": 24.5}], "row_count": 1, "truncated": False},
        )
    ],
)
async def sql_query(
    call: Call[State], sql: Annotated[str, "One SELECT statement."], params: Values = None, limit: Limit = None
) -> Rows:
    """Run a read-only SQL SELECT query on the database (SQLite or PostgreSQL) and get its rows as objects. Decimals
    come as exact text and dates as ISO 8601."""

    def query(deadline: Deadline) -> Rows:
        with call.state.sql.session(deadline, read_only=True) as session:
            first, *others = _statements(session, sql)
            if others:
                raise refused_write("A second statement")
            if (verb := session.syntax.words(first)[0]) not in _READING:
                raise refused_write(f"A statement that starts with {verb.upper()[:30]} is not a SELECT. It")
            with session.query(first, params or []) as cursor:
                return _rows(cursor, call.state.settings, limit)

    return await call.state.run(query)


@tools.tool(
    read_only=False,
    open_world=False,
    time_ms=10,
    examples=[
        Example({"sql": "UPDATE products SET price = %s WHERE sku = %s", "params": [22, "K1"]}, {"rows_affected": 1})
    ],
)
async def sql_execute(
    call: Call[State],
    sql: Annotated[str, "One statement, or, without params, several that succeed or fail together."],
    params: Values = None,
) -> Executed:
    """Change the database (SQLite or PostgreSQL) with SQL such as INSERT, UPDATE, DELETE or CREATE TABLE, and commit.
    Gives the number of rows affected, and any rows from RETURNING."""

    def execute(deadline: Deadline) -> Executed:
        with call.state.sql.session(deadline) as session:
            if len(_statements(session, sql)) > 1 and params:
                raise ToolError("invalid_arguments", "params go with one statement. Send each in a call of its own.")
            cursor, changed = session.execute(sql, params or [])
            try:
                returned = _rows(cursor, call.state.settings)
            except ToolError:  # Too large to show, but committed, so this is no failure.
                return Executed(rows_affected=changed, rows=[], truncated=True)
            return Executed(rows_affected=changed, rows=returned["rows"], truncated=returned["truncated"])

    return await call.state.run(execute)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=10,
    examples=[Example({}, [{"name": "products", "type": "table", "columns": [{"name": "sku"}, {"name": "price"}]}])],
)
async def sql_list_tables(call: Call[State]) -> list[Table]:
    """Get the SQL database's schema: its tables and views, with each column's name and type."""

    def list_tables(deadline: Deadline) -> list[Table]:
        with call.state.sql.session(deadline, read_only=True) as session:
            return session.tables()

    return await call.state.run(list_tables)


def _statements(session: Session, sql: str) -> list[str]:
    if "\0" in sql:  # A driver would drop the rest, WHERE included.
        raise ToolError("invalid_arguments", "sql holds a NUL character. Remove it.")
    if statements := session.syntax.statements(sql.removeprefix("\ufeff")):
        return statements
    raise ToolError("invalid_arguments", "sql holds no statement. Give one.")


def _rows(cursor: Cursor, settings: Settings, limit: int | None = None) -> Rows:
    columns: list[str] = []
    for name, *_ in cursor.description or ():
        while name in columns:  # As in a join, where an object would keep only the last.
            name += "_"
        columns.append(name)
    objects = (dict(zip(columns, to_json(row), strict=True)) for row in (cursor if columns else ()))
    rows, truncated = take(objects, settings, limit)
    return Rows(columns=columns, rows=rows, row_count=len(rows), truncated=truncated)
