"""What outlives a call: kept on this machine, or in Redis for all replicas."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec

from gateway.errors import ConfigError
from gateway.settings.config import Config
from gateway.stores.approvals import Approvals
from gateway.stores.cache import CacheStore, LocalCache
from gateway.stores.rates import LocalRates, RateStore
from gateway.stores.results import LocalResults, ResultStore
from gateway.stores.signing_key import LocalKey, SigningKey
from gateway.stores.tokens import LocalTokens, TokenStore


@dataclass(frozen=True)
class Stores:
    cache: CacheStore
    results: ResultStore
    rates: RateStore
    tokens: TokenStore
    signing_key: SigningKey
    approvals: Approvals
    are_shared: bool

    @classmethod
    def open(cls, config: Config) -> Stores:
        home, url = config.source.home, config.settings.redis_url
        approvals = Approvals(home.approvals)
        if not url:
            tokens = LocalTokens(home.data / "tokens.jsonl")
            local = LocalCache(home.cache), LocalResults(home.cache), LocalRates(), tokens, LocalKey()
            return cls(*local, approvals, are_shared=False)
        if not find_spec("redis"):
            raise ConfigError("'redisUrl' needs an extra. Install the gateway again as mcp-tool-gateway[redis].")
        from gateway.stores import redis

        server = redis.Server(url)
        parts = redis.Cache(server), redis.Results(server), redis.Rates(server), redis.Tokens(server), redis.Key(server)
        return cls(*parts, approvals, are_shared=True)

    async def close(self) -> None:
        await self.cache.close()
        await self.results.close()
