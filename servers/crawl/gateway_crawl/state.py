"""What the server holds while it runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from gateway_common.browser import Browser
from gateway_common.web.fetch import Fetcher
from gateway_crawl.settings import Settings


@dataclass(frozen=True)
class State:
    settings: Settings
    fetcher: Fetcher
    browser: Browser


@asynccontextmanager
async def lifespan(settings: Settings) -> AsyncIterator[State]:
    async with Fetcher(settings) as fetcher, Browser(settings, fetcher=fetcher) as browser:
        yield State(settings, fetcher, browser)
