"""What the server holds while it runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from gateway_common.browser import Browser
from gateway_common.web.fetch import Fetcher
from gateway_search.chain import Chain
from gateway_search.engines.bing import Bing
from gateway_search.engines.brave import Brave
from gateway_search.engines.duckduckgo import DuckDuckGo
from gateway_search.engines.google import Google
from gateway_search.engines.searxng import Searxng
from gateway_search.pages.reader import Reader
from gateway_search.settings import Settings


@dataclass(frozen=True)
class State:
    settings: Settings
    chain: Chain
    reader: Reader


@asynccontextmanager
async def lifespan(settings: Settings) -> AsyncIterator[State]:
    async with Fetcher(settings) as fetcher, Browser(settings) as browser:
        engines = [kind(settings, fetcher, browser) for kind in (DuckDuckGo, Bing, Searxng, Brave, Google)]
        yield State(settings, Chain(settings, engines), Reader(fetcher, settings))
