"""Values under keys, in Redis."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from gateway_common.errors import ToolError
from gateway_storage.settings import Address, Settings, malformed_url


class RedisKeyValues:
    def __init__(self, address: Address, settings: Settings) -> None:
        self._address = address
        options: dict[str, Any] = {
            "username": address.user,
            "password": address.plain_password,
            "socket_connect_timeout": settings.connect_timeout,
            "socket_timeout": settings.timeout,
            # The pool replaces a dead connection before it is used. A retry after that could publish twice.
            "retry": Retry(NoBackoff(), 0),
        }
        try:
            options["db"] = int(address.database or 0)
            if address.url:
                self._client = redis.Redis.from_url(address.plain_url, **options)
            else:
                self._client = redis.Redis(address.host or "localhost", address.port or 6379, **options)
        except ValueError:
            raise malformed_url("Redis", "redis://:PASSWORD@HOST:6379/0") from None

    def get(self, key: str) -> bytes | None:
        with self._errors():
            return cast("bytes | None", self._client.get(key))

    def set(self, key: str, value: bytes, ttl: float | None) -> None:
        with self._errors():
            self._client.set(key, value, px=math.ceil(ttl * 1000) if ttl else None)

    def delete(self, key: str) -> bool:
        with self._errors():
            return bool(self._client.delete(key))

    def publish(self, channel: str, message: str) -> int:
        with self._errors():
            return self._client.publish(channel, message)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (redis.ConnectionError, redis.TimeoutError) as error:
            raise self._address.unavailable("Redis", error) from None
        except redis.RedisError as error:
            raise ToolError("database_error", f"Redis refused: {error}. Check the key and the config.") from None
