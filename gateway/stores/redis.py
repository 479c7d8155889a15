"""The stores in Redis. A change of any layout here needs a new version in `_PREFIX`, and a migration of the tokens."""

from __future__ import annotations

import contextlib
import logging
import math
import secrets
import time
from typing import Any

import redis.asyncio
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from gateway.errors import ConfigError, StoreUnavailable
from gateway.settings.models import Rate
from gateway.stores import cache, results
from gateway.stores.rates import LocalRates
from gateway.stores.signing_key import LocalKey
from gateway.stores.tokens import Token

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 2.0
# After a time-out, calls do not each wait for another.
REST_SECONDS = 2.0
_PREFIX = "gateway:v1:"

# KEYS: the value, the queue of sizes and keys, their total. ARGV: the value, its seconds, the most bytes.
_PUT_BOUNDED = """
local size = #ARGV[1] + 200
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
redis.call('RPUSH', KEYS[2], size .. ' ' .. KEYS[1])
local total = redis.call('INCRBY', KEYS[3], size)
while total > tonumber(ARGV[3]) do
    local oldest = redis.call('LPOP', KEYS[2])
    if not oldest then return redis.call('DEL', KEYS[3]) end
    local bytes, key = string.match(oldest, '^(%d+) (.*)$')
    redis.call('DEL', key)
    total = redis.call('DECRBY', KEYS[3], bytes)
end
"""
_GET_CACHED = """
local generation = redis.call('GET', KEYS[1]) or '0'
return {generation, redis.call('GET', ARGV[1] .. generation)}
"""
# By the clock of Redis, on which all replicas agree. ARGV: calls, milliseconds, a unique name for this call.
_TAKE = """
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - ARGV[2])
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[1]) then
    return redis.call('ZRANGE', KEYS[1], -ARGV[1], -ARGV[1], 'WITHSCORES')[2] + ARGV[2] - now
end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
return 0
"""
_ADD_TOKEN = """
for _, token in ipairs(redis.call('HVALS', KEYS[1])) do
    if cjson.decode(token).name == ARGV[1] then return 0 end
end
return redis.call('HSET', KEYS[1], ARGV[2], ARGV[3])
"""


class Server:
    def __init__(self, url: str) -> None:
        # The one retry replaces a connection that a restart of Redis has broken.
        retry = Retry(NoBackoff(), 1, supported_errors=(redis.ConnectionError,))
        timeouts: dict[str, Any] = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
        try:
            pool = redis.asyncio.BlockingConnectionPool.from_url(url, retry=retry, timeout=TIMEOUT_SECONDS, **timeouts)
        except ValueError:
            raise ConfigError("'redisUrl' must be like redis://:PASSWORD@HOST:6379/0, or rediss:// for TLS.") from None
        self._client = redis.asyncio.Redis.from_pool(pool)
        self._problem: str | None = None
        self._rest_until = 0.0

    async def run(self, *command: Any) -> Any:
        if time.monotonic() < self._rest_until:
            raise StoreUnavailable(self._problem)
        try:
            reply = await self._client.execute_command(*command)  # type: ignore[no-untyped-call]
        except (redis.RedisError, OSError) as error:
            was_up, self._problem = self._problem is None, f"Redis ('redisUrl') cannot be used: {error}"
            self._rest_until = time.monotonic() + REST_SECONDS * isinstance(error, redis.TimeoutError)
            if was_up:
                logger.warning("%s", self._problem)
            raise StoreUnavailable(self._problem) from None
        self._problem = None
        return reply

    async def put_bounded(self, kind: str, name: str, value: bytes, seconds: float, max_bytes: int) -> None:
        keys = f"{_PREFIX}{kind}:{name}", f"{_PREFIX}{kind}-queue", f"{_PREFIX}{kind}-bytes"
        await self.run("EVAL", _PUT_BOUNDED, 3, *keys, value, math.ceil(seconds), max_bytes)

    async def clear(self, kind: str) -> int:
        removed, cursor = 0, None
        await self.run("UNLINK", f"{_PREFIX}{kind}-queue", f"{_PREFIX}{kind}-bytes")
        while cursor != 0:
            cursor, keys = await self.run("SCAN", cursor or 0, "MATCH", f"{_PREFIX}{kind}:*", "COUNT", 1000)
            removed += await self.run("UNLINK", *keys) if keys else 0
        return removed

    async def close(self) -> None:
        await self._client.aclose()


class Cache:
    """An entry's key ends in its server's generation, so a drop makes all earlier ones unreachable."""

    def __init__(self, server: Server) -> None:
        self._server = server

    async def get(self, server: str, key: str, ttl: float) -> cache.Lookup:
        generation, *found = await self._server.run(
            "EVAL", _GET_CACHED, 1, _generation(server), f"{_PREFIX}cache:{key}:"
        )
        return cache.Lookup(found[0] or None if found else None, int(generation))

    async def put(self, server: str, key: str, result: bytes, generation: int, ttl: float) -> None:
        await self._server.put_bounded("cache", f"{key}:{generation}", result, ttl, cache.MAX_BYTES)

    async def drop(self, server: str) -> None:
        await self._server.run("INCR", _generation(server))

    async def clear(self) -> int:
        return await self._server.clear("cache")

    async def close(self) -> None:
        await self._server.close()


def _generation(server: str) -> str:
    return f"{_PREFIX}generation:{server}"


class Results:
    def __init__(self, server: Server) -> None:
        self._server = server

    async def put(self, result_id: str, owner: str, result: bytes) -> None:
        await self._server.put_bounded(
            "result", _owned(result_id, owner), result, results.MAX_AGE_SECONDS, results.MAX_BYTES
        )

    async def get(self, result_id: str, owner: str) -> bytes | None:
        stored: bytes | None = await self._server.run("GET", f"{_PREFIX}result:{_owned(result_id, owner)}")
        return stored

    async def has(self, result_id: str, owner: str) -> bool:
        return bool(await self._server.run("EXISTS", f"{_PREFIX}result:{_owned(result_id, owner)}"))

    async def clear(self) -> int:
        return await self._server.clear("result")

    async def close(self) -> None:
        await self._server.close()


def _owned(result_id: str, owner: str) -> str:
    return f"{len(owner)}:{owner}:{result_id}"


class Rates:
    """Without Redis, each replica counts for itself."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._fallback = LocalRates()

    async def take(self, key: str, rate: Rate) -> float:
        arguments = f"{_PREFIX}rate:{key}", rate.calls, rate.seconds * 1000, secrets.token_hex(8)
        try:
            return float(await self._server.run("EVAL", _TAKE, 1, *arguments)) / 1000
        except StoreUnavailable:
            return await self._fallback.take(key, rate)


class Tokens:
    _KEY = f"{_PREFIX}tokens"

    def __init__(self, server: Server) -> None:
        self._server = server

    async def find(self, sha256: str) -> Token | None:
        stored = await self._server.run("HGET", self._KEY, sha256)
        return Token.model_validate_json(stored) if stored else None

    async def all(self) -> list[Token]:
        stored = await self._server.run("HVALS", self._KEY)
        return sorted(map(Token.model_validate_json, stored), key=lambda token: token.created)

    async def add(self, token: Token) -> bool:
        return bool(
            await self._server.run("EVAL", _ADD_TOKEN, 1, self._KEY, token.name, token.sha256, token.model_dump_json())
        )

    async def remove(self, name: str) -> None:
        for token in await self.all():
            if token.name == name:
                await self._server.run("HDEL", self._KEY, token.sha256)


class Key:
    """Without Redis, the key last seen there serves, or else one of this replica's own."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._own = LocalKey()
        self._shared: list[bytes] = []

    async def candidates(self) -> list[bytes]:
        with contextlib.suppress(StoreUnavailable):
            await self._server.run("SET", f"{_PREFIX}sealing-key", secrets.token_bytes(32), "NX")
            self._shared = list(filter(None, [await self._server.run("GET", f"{_PREFIX}sealing-key")]))
        return [*self._shared, *await self._own.candidates()]
