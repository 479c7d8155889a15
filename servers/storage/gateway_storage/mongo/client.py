"""The connection to MongoDB, and its values as Extended JSON."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pymongo
from bson import json_util
from bson.errors import BSONError
from pymongo import errors
from pymongo.collection import Collection

from gateway_common.errors import ToolError
from gateway_storage.deadline import Deadline
from gateway_storage.records import Record
from gateway_storage.settings import Address, Settings, malformed_url

_DEFAULT_DATABASE = "gateway"
_NOT_LET_IN = {13, 18}  # Unauthorized, AuthenticationFailed.
_GRACE_SECONDS = 2  # Lets the server's own time limit come first.


class Mongo:
    def __init__(self, address: Address, settings: Settings) -> None:
        self._address = address
        login = {"username": address.user, "password": address.plain_password}
        options: dict[str, Any] = {
            "serverSelectionTimeoutMS": settings.connect_timeout * 1000,
            "connectTimeoutMS": settings.connect_timeout * 1000,
            "socketTimeoutMS": (settings.timeout + _GRACE_SECONDS) * 1000,
            "datetime_conversion": "DATETIME_AUTO",
            **{name: value for name, value in login.items() if value},
        }
        try:
            client = pymongo.MongoClient[Record](address.plain_url or address.host, address.port, **options)
            default = client.get_default_database(_DEFAULT_DATABASE)
            self._database = client[address.database] if address.database else default
        except (ValueError, errors.PyMongoError):
            raise malformed_url("MongoDB", "mongodb://USER:PASSWORD@HOST:27017/DATABASE") from None

    @property
    def location(self) -> str:
        host, port = min(self._database.client.topology_description.server_descriptions())
        return f"mongodb://{host}:{port}/{self._database.name}"

    @contextmanager
    def collection(self, name: str, deadline: Deadline) -> Iterator[Collection[Record]]:
        try:
            yield self._database[name]
        except errors.ExecutionTimeout:
            raise deadline.error() from None
        except (errors.ConnectionFailure, errors.ConfigurationError) as error:
            raise self._address.unavailable("MongoDB", str(error).partition(" (configured timeouts")[0]) from None
        except (errors.PyMongoError, BSONError, OverflowError) as error:
            if getattr(error, "code", None) in _NOT_LET_IN:
                raise self._address.unavailable("MongoDB", _reason(error)) from None
            advice = "Nothing was changed. Correct the arguments."
            raise ToolError("database_error", f"MongoDB refused: {_reason(error)}. {advice}") from None

    @staticmethod
    def from_json(document: Record) -> Record:
        try:
            if not isinstance(converted := json.loads(json.dumps(document), object_hook=_from_extended), dict):
                raise TypeError("it is a value, which needs a field's name before it")
            return converted
        except (BSONError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            advice = 'Write values as in {"$oid": "24 hex digits"} and {"$date": "2026-01-31T00:00:00Z"}.'
            raise ToolError("invalid_arguments", f"This is not Extended JSON: {error}. {advice}") from None

    @staticmethod
    def to_json(value: Any) -> Any:
        return json.loads(json_util.dumps(value, json_options=json_util.RELAXED_JSON_OPTIONS))


def _from_extended(fields: Record) -> Any:
    """The driver would take the operator `$regex` for a value, and drop the conditions beside it."""
    if "$regex" in fields and fields.keys() - {"$regex", "$options"}:
        return fields
    return json_util.object_hook(fields)


def _reason(error: Exception) -> str:
    details = getattr(error, "details", None) or {}
    first = (details.get("writeErrors") or [details])[0]
    return str(first.get("errmsg") or error)[:1000].rstrip(".")
