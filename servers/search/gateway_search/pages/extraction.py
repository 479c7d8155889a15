"""Turns a body into a title and text. Worker processes load this module, so its imports are light."""

from __future__ import annotations

import re
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urldefrag, urljoin

from gateway_common.errors import ToolError

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

MAX_PDF_PAGES = 2000
_NOTICE_CHARS = 500  # "This page has moved" or "Turn on JavaScript" is shorter.
_REFRESH = re.compile(r"""\s*[0-5](?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufffe\uffff]")


@dataclass(frozen=True)
class Content:
    title: str
    text: str


@dataclass(frozen=True)
class Forward:
    """A page that only sends its reader on."""

    url: str


def from_html(html: str, url: str) -> Content | Forward:
    from selectolax.lexbor import LexborHTMLParser
    from trafilatura import extract

    # Lexbor mends broken markup as a browser does, where trafilatura's own parser would drop it.
    page = LexborHTMLParser(html)
    heading = page.css_first("title:not(svg *)") or page.css_first("h1")
    title = " ".join(_CONTROLS.sub("", heading.text()).split()) if heading else ""
    is_shell = len(_plain_text(page)) < _NOTICE_CHARS
    if is_shell and (target := _refresh_target(page, url)):
        return Forward(target)
    if is_shell and any(len(" ".join(one.text().split())) > _NOTICE_CHARS for one in page.css("noscript")):
        page.unwrap_tags(["noscript"])  # Some forums put their posts there, for readers that run no scripts.
    else:
        page.strip_tags(["noscript"])
    text = None
    with suppress(Exception):  # It meets pages of every kind, and the whole body is better than nothing.
        text = extract(_CONTROLS.sub("", page.html or ""), url, include_comments=False)
    if not (text := text or _plain_text(page)):
        advice = "If its scripts write the text, open it with the browser server."
        raise ToolError("extraction_failed", f"The page has no text. {advice}")
    return Content(title, _CONTROLS.sub("", text))


def _plain_text(page: LexborHTMLParser) -> str:
    copy = page.clone()
    copy.strip_tags(["script", "noscript", "style", "template", "svg"])
    return " ".join(copy.body.text(separator=" ").split()) if copy.body else ""


def _refresh_target(page: LexborHTMLParser, url: str) -> str | None:
    tag = page.css_first("meta[http-equiv=refresh i]:not(noscript *)")
    if found := tag and _REFRESH.match(tag.attrs.get("content") or ""):
        with suppress(ValueError):
            target = urljoin(url, found[1].strip())
            if target.startswith(("http://", "https://")) and urldefrag(target).url != urldefrag(url).url:
                return target
    return None


def from_pdf(data: bytes) -> Content:
    import pypdfium2  # type: ignore[import-untyped]

    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            if len(document) > MAX_PDF_PAGES:
                raise ToolError("too_large", f"The PDF has over {MAX_PDF_PAGES:,} pages. Use a shorter one.")
            title = ""
            with suppress(UnicodeError):
                title = document.get_metadata_value("Title")
            pages = []
            for page in document:
                with closing(page):
                    pages.append(page.get_textpage().get_text_bounded().replace("\r\n", "\n").strip())
    except pypdfium2.PdfiumError as error:
        problem = "needs a password" if "password" in str(error).lower() else "is damaged"
        raise ToolError("extraction_failed", f"The PDF {problem}. Look for another copy.") from None
    if not (text := _CONTROLS.sub("", "\n\n".join(filter(None, pages)))):
        raise ToolError("extraction_failed", "The PDF has no text, so it is likely a scan. It needs OCR.")
    return Content(" ".join(title.split()), text)
