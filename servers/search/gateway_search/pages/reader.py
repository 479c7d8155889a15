"""Fetches a URL and reads it by what it holds, whatever its label."""

from dataclasses import dataclass

import anyio

from gateway_common.cpu import run_cpu
from gateway_common.documents.formats import is_document
from gateway_common.documents.reader import DocumentSettings, PdfOptions, read_document
from gateway_common.errors import ToolError
from gateway_common.reading.fetching import Fetched, fetch
from gateway_common.web.fetch import Fetcher
from gateway_common.web.logins import Login
from gateway_search.pages.extraction import Content, from_html

_ACCEPT = "text/html,application/xhtml+xml,application/pdf,text/plain;q=0.9,*/*;q=0.5"
_KEPT_SECONDS = 600
_KEPT_CHARS = 20_000_000
_KEPT_PAGES = 64


@dataclass(frozen=True)
class Reading:
    final_url: str
    content: Content
    read_at: float


class Reader:
    def __init__(self, fetcher: Fetcher, settings: DocumentSettings) -> None:
        self._fetcher = fetcher
        self._settings = settings
        self._recent: dict[tuple[str | None, str | None, str], Reading] = {}

    async def read(
        self, url: str, caller: str | None, login: Login | None = None, *, continuing: bool = False
    ) -> Reading:
        """A reading that is `continuing` uses the caller's recent copy, so that its offset means the same."""
        key = caller, login.name if login else None, url
        kept = self._recent.get(key)
        if continuing and kept and anyio.current_time() - kept.read_at < _KEPT_SECONDS:
            return kept
        fetched = await fetch(self._fetcher, url, _ACCEPT, login)
        reading = Reading(fetched.response.url, await _content(fetched, self._settings), anyio.current_time())
        self._recent.pop(key, None)
        self._recent[key] = reading
        while (
            len(self._recent) > _KEPT_PAGES or sum(len(one.content.text) for one in self._recent.values()) > _KEPT_CHARS
        ):
            del self._recent[next(iter(self._recent))]
        return reading


async def _content(fetched: Fetched, settings: DocumentSettings) -> Content:
    if fetched.page is not None:
        if fetched.is_markup or not fetched.page.html.strip():
            return await run_cpu(from_html, fetched.page)
        return Content("", fetched.page.html.strip())
    if is_document(fetched.response.body, fetched.response.media_type):
        return await _from_document(fetched.response.body, settings)
    kind = fetched.response.media_type or "no type"
    raise ToolError("extraction_failed", f"The URL is a binary file ({kind}), not a page or a document.")


async def _from_document(data: bytes, settings: DocumentSettings) -> Content:
    try:
        document = await read_document(data, settings, PdfOptions(markdown=False))
    except ToolError as error:
        is_unreadable = error.code in ("not_document", "damaged_document", "password_required")
        raise ToolError("extraction_failed" if is_unreadable else error.code, error.message) from None
    if not document.markdown:
        raise ToolError("extraction_failed", " ".join(document.warnings))
    return Content(document.title or "", document.markdown, tuple(document.warnings))
