"""What the tools need of an SQL database."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Literal, Protocol

from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_storage.deadline import Deadline
from gateway_storage.sql.syntax import Params, Syntax

ValueKind = Literal["unknown", "boolean", "integer", "real", "text", "json"]
Numbers = Literal["exact", "floats", "integers and floats"]


class Column(TypedDict):
    name: str
    type: str
    nullable: bool
    primary_key: bool


class Table(TypedDict):
    name: str
    type: str
    columns: list[Column]


class Cursor(Protocol):
    @property
    def description(self) -> Sequence[Sequence[Any]] | None: ...
    @property
    def rowcount(self) -> int: ...
    def fetchall(self) -> list[Any]: ...
    def __iter__(self) -> Iterator[Any]: ...


class Session(ABC):
    """A connection that lasts for one call, so that no setting, lock or transaction reaches the next."""

    syntax: ClassVar[Syntax]
    types: ClassVar[dict[ValueKind, str]]
    location: str

    @abstractmethod
    def query(self, sql: str, params: Params) -> AbstractContextManager[Cursor]:
        """Run one statement of a caller's, with no power to write."""

    @abstractmethod
    def execute(self, sql: str, params: Params) -> tuple[Cursor, int]:
        """Run a caller's statements, all or none. Gives the last one's rows and the number of rows changed."""

    @abstractmethod
    def tables(self) -> list[Table]: ...

    @abstractmethod
    def transaction(self, table: str) -> AbstractContextManager[None]:
        """Also keeps other saves off the table."""

    @abstractmethod
    def run(self, sql: str, params: Sequence[Any] = ()) -> Cursor:
        """Run a statement of this server's own."""

    @abstractmethod
    def insert(self, table: str, columns: str, rows: Iterable[Sequence[Any]]) -> None: ...

    @abstractmethod
    def table_name(self, name: str) -> str:
        """A caller's name for a table as SQL, which is the form that the other methods take."""

    @abstractmethod
    def column_key(self, name: str) -> str:
        """Equal for two names that the database takes for one column."""

    @abstractmethod
    def column_types(self, table: str) -> dict[str, str]:
        """By `column_key`, in lower case. Empty if there is no such table."""

    @abstractmethod
    def add_columns(self, table: str, kinds: dict[str, ValueKind], *, create: bool) -> None: ...

    @abstractmethod
    def adapt_column(self, table: str, column: str, column_type: str, kind: ValueKind) -> None:
        """Change a column's type for new values, if this server chose it and no old value suffers."""

    @abstractmethod
    def numbers_in(self, column_type: str) -> Numbers | None:
        """How such a column keeps what looks like a number. None if it does not take it for one."""

    @abstractmethod
    def cell(self, value: Any, column_type: str) -> Any:
        """A record's value, ready to be bound."""


class Database(Protocol):
    def session(self, deadline: Deadline, *, read_only: bool = False) -> AbstractContextManager[Session]: ...


def refused_write(what: str = "This statement") -> ToolError:
    return ToolError("read_only", f"{what} could change something, and a query only reads. Execute it instead.")


def left_open() -> ToolError:
    advice = "Each call is a transaction of its own: send all the statements in one."
    return ToolError("sql_error", f"The transaction was left open, so it was rolled back. {advice}")


def require_one_transaction(statements: Sequence[Sequence[str]]) -> None:
    """Each statement is given as its words. After a COMMIT, a failure could no longer undo what came before."""
    for words in [each for each in statements if each[0] != "pragma"][:-1]:
        if words[0] in ("commit", "end", "rollback", "abort") and "to" not in words:
            problem = f"Statements follow {words[0].upper()}, but a call is one transaction, so none was run."
            raise ToolError("invalid_arguments", f"{problem} Remove it, or send the rest in another call.")


def sql_error(product: str, reason: str) -> ToolError:
    advice = "Nothing was changed. Check the SQL or the records against the list of tables."
    return ToolError("sql_error", f"{product} said: {reason.strip().rstrip('.')[:1000]}. {advice}")
