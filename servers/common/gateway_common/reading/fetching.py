"""Fetches a page as a reader gets it: unpacked, past any forward, and with a word on what stands in its way."""

import re
from dataclasses import dataclass, replace

from gateway_common.cpu import run_cpu
from gateway_common.documents.formats import ZIP, is_document
from gateway_common.errors import ToolError
from gateway_common.reading.notices import find_notices
from gateway_common.reading.page import Page, may_be_xml
from gateway_common.web.body import unpacked
from gateway_common.web.fetch import Fetcher, Response
from gateway_common.web.logins import Login

_ACCEPT = "text/html,application/xhtml+xml,*/*;q=0.8"
_MARKUP = re.compile(r"\s*(?:<(?:!--|\?xml)[^>]*>\s*)*<(!doctype html|html|head|body)\b", re.IGNORECASE)
_MAX_FORWARDS = 3


@dataclass(frozen=True)
class Fetched:
    response: Response
    page: Page | None
    """None for a file that is not text, such as a PDF or an image."""
    is_markup: bool = False


async def fetch_page(fetcher: Fetcher, url: str, login: Login | None = None) -> Page:
    """For a tool that reads only HTML and XML."""
    if (page := (await fetch(fetcher, url, login=login)).page) is None:
        advice = "Give an HTML page, or use parsing.extract_document for a document."
        raise ToolError("not_html", f"This is a binary file, such as a PDF or an image. {advice}")
    return page


async def fetch(fetcher: Fetcher, url: str, accept: str = _ACCEPT, login: Login | None = None) -> Fetched:
    """Goes by what the body holds, whatever its label."""
    asked = url
    for _ in range(_MAX_FORWARDS + 1):
        response = await fetcher.get_page(url, headers={"Accept": accept}, login=login)
        fetched = await open_body(response, fetcher.max_body_bytes)
        if fetched.page is None or not fetched.is_markup:
            return fetched
        notices = await run_cpu(find_notices, fetched.page, asked)
        if notices.forward is None:
            return replace(fetched, page=replace(fetched.page, warnings=notices.warnings))
        url = notices.forward
    raise ToolError("fetch_failed", f"The page was sent on over {_MAX_FORWARDS} times, likely in a loop. Check it.")


async def open_body(response: Response, max_bytes: int) -> Fetched:
    """Unpack a response, and tell whether it holds markup, plain text or a file."""
    response = replace(response, body=await unpacked(response.body, max_bytes))
    if _is_file(response) or "\0" in (text := await response.text())[:1024]:
        return Fetched(response, None)
    is_markup = "html" in response.media_type or bool(_MARKUP.match(text)) or may_be_xml(text)
    return Fetched(response, Page(text, response.url), is_markup)


def _is_file(response: Response) -> bool:
    kind = response.media_type
    is_media = kind.startswith(("image/", "audio/", "video/", "font/")) and not kind.endswith("+xml")
    return is_media or response.body.startswith(ZIP) or is_document(response.body, kind)
