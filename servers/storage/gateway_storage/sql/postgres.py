"""PostgreSQL, through psycopg."""

import math
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from typing import Any

import psycopg
from psycopg import errors
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader

from gateway_common.errors import ToolError
from gateway_storage.deadline import Deadline
from gateway_storage.settings import Address, malformed_url
from gateway_storage.sql.postgres_session import PostgresSession
from gateway_storage.sql.session import Session, refused_write, sql_error
from gateway_storage.values import read_json

_SET_UP = """SELECT set_config('statement_timeout', $1, false), set_config('datestyle', 'ISO', false),
    set_config('intervalstyle', 'iso_8601', false), set_config('standard_conforming_strings', 'on', false)"""


class _TimestampLoader(Loader):
    """Keeps as text what Python's dates cannot hold, such as `infinity`."""

    def load(self, data: Buffer) -> datetime | str:
        text = bytes(data).decode()
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return text


class Postgres:
    def __init__(self, address: Address, connect_timeout: float) -> None:
        self._address = address
        try:
            # SQLAlchemy's URLs name a driver, as in postgresql+psycopg://.
            from_url = conninfo_to_dict(re.sub(r"^(postgres\w*)\+\w+:", r"\1:", address.plain_url))
        except psycopg.Error:
            raise malformed_url("PostgreSQL", "postgresql://USER:PASSWORD@HOST:5432/DATABASE") from None
        parts = {
            "host": address.host,
            "port": address.port,
            "dbname": address.database,
            "user": address.user,
            "password": address.plain_password,
        }
        self._options: dict[str, Any] = {
            "application_name": "mcp-tool-gateway",
            "connect_timeout": math.ceil(connect_timeout),
            **{name: value for name, value in parts.items() if value},
            **from_url,
            "client_encoding": "utf8",
        }

    @contextmanager
    def session(self, deadline: Deadline, *, read_only: bool = False) -> Iterator[Session]:
        try:
            connection = psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **self._options)
        except psycopg.Error as error:
            raise self._address.unavailable("PostgreSQL", error) from None
        with closing(connection):
            try:
                _prepare(connection, deadline)
                yield PostgresSession(connection)
            except psycopg.Error as error:
                if connection.broken:
                    raise self._address.unavailable("PostgreSQL", error) from None
                raise _translated(error, deadline, read_only) from None


def _prepare(connection: psycopg.Connection[Any], deadline: Deadline) -> None:
    connection.prepare_threshold = None  # Named statements break behind a connection pooler.
    for name in ("date", "time", "timetz", "interval"):
        connection.adapters.register_loader(name, TextLoader)
    for name in ("timestamp", "timestamptz"):
        connection.adapters.register_loader(name, _TimestampLoader)
    set_json_loads(read_json, connection)
    connection.execute(_SET_UP, [str(max(1, round(deadline.remaining() * 1000)))])


def _translated(error: psycopg.Error, deadline: Deadline, read_only: bool) -> ToolError:
    if isinstance(error, errors.QueryCanceled):
        return deadline.error()
    # A cursor cannot be declared for a statement that writes, and PostgreSQL says that first.
    if read_only and (isinstance(error, errors.ReadOnlySqlTransaction) or _is_about_declaring(error)):
        return refused_write()
    notes = (error.diag.message_primary or str(error), error.diag.message_detail, error.diag.message_hint)
    return sql_error("PostgreSQL", ". ".join(note.rstrip(".") for note in notes if note))


def _is_about_declaring(error: psycopg.Error) -> bool:
    return bool(
        re.search(
            r'DECLARE CURSOR|SELECT \.\.\. INTO|"(?i:insert|update|delete|merge|into)"', str(error.diag.message_primary)
        )
    )
