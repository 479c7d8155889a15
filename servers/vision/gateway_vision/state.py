"""What the server holds while it runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from gateway_common.browser import Browser
from gateway_common.screenshots import Screenshots
from gateway_common.web.fetch import Fetcher
from gateway_vision.page.guard import NamesOnlyGuard
from gateway_vision.provider.client import Provider
from gateway_vision.settings import Settings


@dataclass(frozen=True)
class State:
    settings: Settings
    provider: Provider
    browser: Browser
    screenshots: Screenshots


@asynccontextmanager
async def lifespan(settings: Settings) -> AsyncIterator[State]:
    guard = None if settings.allow_ip_urls else NamesOnlyGuard(settings)
    async with Fetcher(settings) as fetcher, Browser(settings, guard) as browser:
        yield State(settings, Provider(settings, fetcher), browser, Screenshots(settings))
