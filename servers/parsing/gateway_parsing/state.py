"""The server's settings, and what it holds while it runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from gateway_common.documents.reader import DocumentSettings
from gateway_common.reading.page import Parser
from gateway_common.web.fetch import Fetcher
from gateway_common.web.settings import WebSettings


class Settings(WebSettings, DocumentSettings):
    default_parser: Parser = "lexbor"
    allowed_dirs: list[Path] = Field(default_factory=lambda: [Path()])
    max_html_chars: int = Field(default=20_000_000, gt=0)


@dataclass(frozen=True)
class State:
    settings: Settings
    fetcher: Fetcher


@asynccontextmanager
async def lifespan(settings: Settings) -> AsyncIterator[State]:
    async with Fetcher(settings) as fetcher:
        yield State(settings, fetcher)
