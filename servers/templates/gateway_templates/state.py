"""The server's settings, and what it holds while it runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from anyio import to_thread
from pydantic import BaseModel, Field

from gateway_common.browser import Browser, BrowserSettings
from gateway_common.config import data_dir
from gateway_common.errors import ToolError
from gateway_common.reading.fetching import fetch_page
from gateway_common.reading.page import Page
from gateway_common.templates.store import Store
from gateway_common.templates.template import Template
from gateway_common.web.fetch import Fetcher
from gateway_common.web.logins import Login
from gateway_templates.fallback.breakers import Breakers
from gateway_templates.fallback.replays import Replays
from gateway_templates.memory import Memory
from gateway_templates.repair.samples import LastRead


class PrimaryBreaker(BaseModel, frozen=True):
    failure_threshold: int = Field(default=5, gt=0)
    reset_timeout: float = Field(default=30, gt=0)


class FallbackBreaker(BaseModel, frozen=True):
    failure_threshold: int = Field(default=3, gt=0)
    reset_timeout: float = Field(default=60, gt=0)


class Settings(BrowserSettings):
    templates_dir: Path | None = None
    max_html_chars: int = Field(default=20_000_000, gt=0)
    primary_breaker: PrimaryBreaker = PrimaryBreaker()
    fallback_breaker: FallbackBreaker = FallbackBreaker()
    idempotency_ttl: float = Field(default=86_400, gt=0)


@dataclass(frozen=True)
class State:
    settings: Settings
    store: Store
    memory: Memory
    fetcher: Fetcher
    browser: Browser
    primary: Breakers
    fallback: Breakers
    replays: Replays

    async def fetch(self, url: str, login: Login | None) -> Page:
        fetched = await fetch_page(self.fetcher, url, login)
        return replace(self.page(fetched.html, fetched.url), warnings=fetched.warnings)

    async def remember(self, template: Template, read: LastRead) -> list[str]:
        """Keep samples for a later repair. Gives warnings."""
        return await to_thread.run_sync(self.memory.add, template.template_id, read)

    def page(self, html: str, url: str | None) -> Page:
        if len(html) > (limit := self.settings.max_html_chars):
            advice = "Raise max_html_chars in this server's config, or send less."
            raise ToolError("too_large", f"The page is longer than {limit:,} characters. {advice}")
        return Page(html, url or None)


@asynccontextmanager
async def lifespan(settings: Settings) -> AsyncIterator[State]:
    data = data_dir("templates")
    async with Fetcher(settings) as fetcher, Browser(settings) as browser:
        yield State(
            settings,
            Store(settings.templates_dir or data / "templates"),
            Memory(data / "last-read"),
            fetcher,
            browser,
            primary=Breakers("Fetching by HTTP", **settings.primary_breaker.model_dump()),
            fallback=Breakers("The fallback", **settings.fallback_breaker.model_dump()),
            replays=Replays(data / "idempotency", settings.idempotency_ttl),
        )
