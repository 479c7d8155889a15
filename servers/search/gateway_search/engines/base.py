"""What engines share: their address, their requests, and the failures that mean the same for all."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import httpx

from gateway_common.browser import Browser
from gateway_common.errors import ToolError
from gateway_common.web.fetch import Fetcher, Response
from gateway_common.web.politeness import retry_after
from gateway_search.outcomes import Hit, PassedOver, Query
from gateway_search.settings import EngineName, Settings

_CHROME = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Safari/537.36"
)
_MAX_REPLY_BYTES = 5_000_000
USUAL_PAUSE = 60


class Engine(ABC):
    name: ClassVar[EngineName]
    origin: ClassVar[str] = ""
    path: ClassVar[str]
    needs: ClassVar[tuple[str, ...]] = ()
    """The settings that it cannot work without."""
    has_images: ClassVar[bool] = True
    max_query_chars: ClassVar[int] = 2000
    max_query_words: ClassVar[int] = 1000
    usual_delay: ClassVar[float] = 0
    """Seconds between requests to the public service."""

    def __init__(self, settings: Settings, fetcher: Fetcher, browser: Browser) -> None:
        self.settings = settings
        self.own = settings.of(self.name)
        self.fetcher = fetcher
        self.browser = browser

    @abstractmethod
    async def search(self, query: Query) -> list[Hit]:
        """An empty list means that the engine itself said so. Anything less sure raises PassedOver."""

    @property
    def key(self) -> str:
        return self.own.api_key.get_secret_value().strip() if self.own.api_key else ""

    @property
    def delay(self) -> float:
        return self.own.delay if self.own.delay is not None else 0 if self.own.base_url else self.usual_delay

    @property
    def user_agent(self) -> str:
        return self.settings.browser_user_agent or _CHROME

    def url(self, path: str | None = None) -> str:
        """A base_url may be the site's root, the whole endpoint, or anything between."""
        base = httpx.URL(self.own.base_url or self.origin)
        root, segments = base.path.rstrip("/"), self.path.rstrip("/").split("/")
        starts = ("/".join(segments[:count]) for count in range(len(segments), 0, -1))
        overlap = next(start for start in starts if root.endswith(start))
        return str(base.copy_with(path=root.removesuffix(overlap) + (path or self.path)))

    async def send(
        self, url: str, query: Query, fields: Mapping[str, Any], headers: Mapping[str, str], method: str = "GET"
    ) -> Response:
        given = {name: value for name, value in fields.items() if value is not None}
        # An engine is no page, so the guard's rules for pages do not apply. A public one is still proxied.
        proxy = self.settings.proxy.get_secret_value() if self.settings.proxy and not self.own.base_url else None
        try:
            return await self.fetcher.request(
                method,
                url,
                params=given if method == "GET" else None,
                data=given if method == "POST" else None,
                headers=headers,
                timeout=query.seconds,
                max_bytes=_MAX_REPLY_BYTES,
                trusted=True,
                proxy=proxy,
            )
        except ToolError as error:
            raise unreachable(error) from None

    def browser_headers(self, query: Query) -> dict[str, str]:
        return {"User-Agent": self.user_agent, "Accept": "text/html,*/*;q=0.8", "Accept-Language": languages_of(query)}

    def warn_of_region(self, query: Query) -> None:
        query.warnings.append(f"{self.name} has no region for {query.country}, so it searched everywhere.")

    def blocked(self, detail: str) -> PassedOver:
        return PassedOver("blocked", detail, self.settings.cooldown_s)


def languages_of(query: Query) -> str:
    """The value for Accept-Language."""
    return f"{query.language}-{query.country},{query.language};q=0.9" if query.region else "en-US,en;q=0.9"


def check_status(status: int, asked_pause: str | None = None, rate_advice: str = "") -> None:
    if status == 429:
        pause = retry_after(asked_pause)
        detail = f"It answered HTTP 429. {rate_advice}".strip()
        raise PassedOver("rate_limited", detail, USUAL_PAUSE if pause is None else pause)
    if not 200 <= status < 300:
        raise PassedOver("error", f"It answered HTTP {status}.")


def json_object(response: Response) -> dict[str, Any]:
    """Empty where the body is anything else."""
    try:
        return as_object(json.loads(response.body))
    except (ValueError, RecursionError):
        return {}


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def objects_in(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value, list):
        raise unknown_markup()
    return [as_object(item) for item in value]


def unreachable(error: ToolError) -> PassedOver:
    return PassedOver("timeout" if error.code == "timeout" else "error", error.message)


def unknown_markup() -> PassedOver:
    return PassedOver("unknown_markup", "Its reply has a form that this version does not know.")
