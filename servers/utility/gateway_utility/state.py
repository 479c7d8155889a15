"""The server's settings, and what it holds while it runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from pydantic import Field

from gateway_common.web.fetch import Fetcher
from gateway_common.web.settings import WebSettings
from gateway_utility.ecb import Ecb


class Settings(WebSettings):
    regex_timeout: float = Field(default=2, gt=0, le=15)
    rates_url: str | None = None
    offline: bool = False


@dataclass(frozen=True)
class State:
    settings: Settings
    ecb: Ecb


@asynccontextmanager
async def lifespan(settings: Settings) -> AsyncIterator[State]:
    async with Fetcher(settings) as fetcher:
        yield State(settings, Ecb(None if settings.offline else fetcher, settings.rates_url))
