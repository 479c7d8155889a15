"""Turns a body into a title and text. Worker processes load this module, so its imports are light."""

import re
from contextlib import closing, suppress
from dataclasses import dataclass

from gateway_common.errors import ToolError

MAX_PDF_PAGES = 2000
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufffe\uffff]")


@dataclass(frozen=True)
class Content:
    title: str
    text: str


def from_html(html: str, url: str) -> Content:
    from selectolax.lexbor import LexborHTMLParser
    from trafilatura import extract

    # Lexbor mends broken markup as a browser does, where trafilatura's own parser would drop it.
    page = LexborHTMLParser(html)
    heading = page.css_first("title:not(svg *)") or page.css_first("h1")
    title = " ".join(_CONTROLS.sub("", heading.text()).split()) if heading else ""
    page.strip_tags(["noscript"])
    text = None
    with suppress(Exception):  # It meets pages of every kind, and the whole body is better than nothing.
        text = extract(_CONTROLS.sub("", page.html or ""), url, include_comments=False)
    if not text:
        page.strip_tags(["script", "style", "template", "svg"])
        text = " ".join(page.body.text(separator=" ").split()) if page.body else ""
    if not text:
        advice = "If its scripts write the text, open it with the browser server."
        raise ToolError("extraction_failed", f"The page has no text. {advice}")
    return Content(title, _CONTROLS.sub("", text))


def from_pdf(data: bytes) -> Content:
    import pypdfium2  # type: ignore[import-untyped]

    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            if len(document) > MAX_PDF_PAGES:
                raise ToolError("too_large", f"The PDF has over {MAX_PDF_PAGES:,} pages. Use a shorter one.")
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
