"""The server's back ends. Each is set up, and its driver imported, at first use."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import anyio
import anyio.to_thread

from gateway_common.config import data_dir
from gateway_common.errors import ToolError
from gateway_storage.deadline import Deadline
from gateway_storage.files.root import Root
from gateway_storage.kv import KeyValues, SqliteKeyValues
from gateway_storage.settings import Settings
from gateway_storage.sql.session import Database
from gateway_storage.sql.sqlite import Sqlite

if TYPE_CHECKING:
    from gateway_storage.mongo.client import Mongo

Result = TypeVar("Result")

_GRACE_SECONDS = 5  # Lets a database's own timeout, after which nothing has changed, come first.


class State:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    async def run(self, work: Callable[[Deadline], Result]) -> Result:
        """Do blocking work in a thread. Its deadline passes early if the call is cancelled."""
        deadline = Deadline(self.settings.timeout)
        try:
            with anyio.move_on_after(deadline.seconds + _GRACE_SECONDS):
                return await anyio.to_thread.run_sync(work, deadline, abandon_on_cancel=True)
        finally:
            deadline.cancel()
        advice = "A write may or may not have happened: check before you repeat it."
        raise ToolError("timeout", f"No answer came in {deadline.seconds:g} seconds. {advice}")

    @cached_property
    def root(self) -> Root:
        return Root(self.settings.root or data_dir("storage") / "files")

    @cached_property
    def sql(self) -> Database:
        if self.settings.postgresql is None:
            return Sqlite(self.settings.sqlite or data_dir("storage") / "storage.sqlite3")
        try:
            from gateway_storage.sql.postgres import Postgres
        except ImportError as error:  # Where psycopg has no wheel with libpq inside, it looks for the system's.
            advice = "Install PostgreSQL's client tools and put their folder on the PATH, or use SQLite."
            raise ToolError("needs_setup", f"PostgreSQL's library libpq was not found. {advice}") from error

        return Postgres(self.settings.postgresql, self.settings.connect_timeout)

    @cached_property
    def key_values(self) -> KeyValues:
        if self.settings.redis is None:
            return SqliteKeyValues(Sqlite(data_dir("storage") / "kv.sqlite3"), self.settings.timeout)
        from gateway_storage.kv_redis import RedisKeyValues

        return RedisKeyValues(self.settings.redis, self.settings)

    @cached_property
    def mongo(self) -> Mongo:
        if self.settings.mongodb is None:
            advice = 'Add "mongodb": "mongodb://localhost/DATABASE" to this server\'s config.'
            raise ToolError("needs_setup", f"MongoDB is not configured. {advice}")
        from gateway_storage.mongo.client import Mongo

        return Mongo(self.settings.mongodb, self.settings)
