"""Fetches a URL and reads it by what it holds, whatever its label."""

import codecs
import re
from dataclasses import dataclass

import anyio

from gateway_common.cpu import run_cpu
from gateway_common.errors import ToolError
from gateway_common.web.fetch import Fetcher, Response
from gateway_search.pages.extraction import Content, Forward, from_html, from_pdf

_ACCEPT = {"Accept": "text/html,application/xhtml+xml,application/pdf,text/plain;q=0.9,*/*;q=0.5"}
_MARKUP = re.compile(r"\s*(?:<(?:!--|\?xml)[^>]*>\s*)*<(!doctype html|html|head|body)\b", re.IGNORECASE)
_MAX_FORWARDS = 3
_KEPT_SECONDS = 600
_KEPT_CHARS = 20_000_000
_KEPT_PAGES = 64


@dataclass(frozen=True)
class Reading:
    final_url: str
    content: Content
    read_at: float


class Reader:
    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self._recent: dict[tuple[str | None, str], Reading] = {}

    async def read(self, url: str, caller: str | None, *, continuing: bool = False) -> Reading:
        """A reading that is `continuing` uses the caller's recent copy, so that its offset means the same."""
        kept = self._recent.get((caller, url))
        if continuing and kept and anyio.current_time() - kept.read_at < _KEPT_SECONDS:
            return kept
        reading = await self._fetch(url)
        self._recent.pop((caller, url), None)
        self._recent[caller, url] = reading
        while (
            len(self._recent) > _KEPT_PAGES or sum(len(one.content.text) for one in self._recent.values()) > _KEPT_CHARS
        ):
            del self._recent[next(iter(self._recent))]
        return reading

    async def _fetch(self, url: str) -> Reading:
        for _ in range(_MAX_FORWARDS + 1):
            response = await self._fetcher.get_page(url, headers=_ACCEPT)
            content = await _content(response)
            if isinstance(content, Content):
                return Reading(response.url, content, anyio.current_time())
            url = content.url
        raise ToolError("fetch_failed", f"The page was sent on over {_MAX_FORWARDS} times, likely in a loop. Check it.")


async def _content(response: Response) -> Content | Forward:
    kind, head = response.media_type, response.body[:1024]
    if head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"%PDF-") or (
        kind == "application/pdf" and b"%PDF-" in head
    ):
        return await run_cpu(from_pdf, response.body)
    is_media = kind.startswith(("image/", "audio/", "video/", "font/"))
    text = "" if is_media else await response.text()
    if is_media or "\0" in text[:1024]:
        raise ToolError("extraction_failed", f"The URL is a binary file ({kind or 'no type'}), not a page or a PDF.")
    if "html" in kind or _MARKUP.match(text) or not text.strip():
        return await run_cpu(from_html, text, response.url)
    return Content("", text.strip())
