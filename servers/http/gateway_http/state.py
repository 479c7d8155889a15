"""The server's settings, and what it holds while it runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from gateway_common.web.fetch import Fetcher
from gateway_http.client import Client
from gateway_http.pool import Pool
from gateway_http.sessions import Sessions
from gateway_http.settings import Settings


@dataclass(frozen=True)
class State:
    settings: Settings
    client: Client
    pool: Pool
    sessions: Sessions


@asynccontextmanager
async def lifespan(settings: Settings) -> AsyncIterator[State]:
    pool = Pool(settings.proxies, settings.proxy_cooldown)
    async with Fetcher(settings) as fetcher:
        yield State(settings, Client(fetcher, pool, settings), pool, Sessions())
