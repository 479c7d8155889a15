"""What an engine is asked, and how that can end."""

import html
import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from typing_extensions import TypedDict

from gateway_common.text import well_formed

SafeSearch = Literal["off", "moderate", "strict"]
TimeRange = Literal["day", "week", "month", "year"]
Status = Literal[
    "ok",
    "no_results",
    "blocked",
    "unknown_markup",
    "unrelated",
    "rate_limited",
    "cooling_down",
    "timeout",
    "refused",
    "error",
    "not_configured",
    "unsupported",
    "no_browser",
]

_HIGHLIGHT = re.compile(r"</?(?:strong|b|em)>")


@dataclass(frozen=True)
class Query:
    text: str
    limit: int
    seconds: float
    images: bool = False
    region: str | None = None
    """Such as en-US."""
    safe_search: SafeSearch = "moderate"
    time_range: TimeRange | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def language(self) -> str | None:
        return self.region and self.region[:2].lower()

    @property
    def country(self) -> str | None:
        return self.region and self.region[3:].upper()


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    """The page, for an image too."""
    snippet: str = ""
    image_url: str | None = None
    thumbnail_url: str | None = None


class Attempt(TypedDict):
    engine: str
    status: Status
    detail: str


class PassedOver(Exception):
    """An engine gave no answer to trust. `pause` is how many seconds it should be left alone."""

    def __init__(self, status: Status, detail: str, pause: float = 0) -> None:
        super().__init__(detail)
        self.status: Status = status
        self.detail = detail
        self.pause = pause


def one_line(text: object) -> str:
    return well_formed(" ".join(text.split())) if isinstance(text, str) else ""


def without_highlights(text: object) -> str:
    return one_line(html.unescape(_HIGHLIGHT.sub("", one_line(text))))


def web_url(url: object) -> str:
    """The URL if it is http(s), else nothing."""
    text = one_line(url)
    text = f"https:{text}" if text.startswith("//") else text
    try:
        parts = urlsplit(text)
    except ValueError:
        return ""
    return text if parts.scheme in ("http", "https") and parts.hostname else ""


def path_at(domain: str, url: str) -> str | None:
    """The URL's path, if it is at that domain."""
    parts = urlsplit(url)
    return parts.path if f".{parts.hostname}".endswith(f".{domain}") else None
