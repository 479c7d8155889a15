"""Turns a body into a title and text. Worker processes load this module, so its imports are light."""

from contextlib import closing, suppress
from dataclasses import dataclass

from gateway_common.errors import ToolError
from gateway_common.reading.article import find_main_text
from gateway_common.reading.page import Page
from gateway_common.reading.text import without_controls

MAX_PDF_PAGES = 2000


@dataclass(frozen=True)
class Content:
    title: str
    text: str
    warnings: tuple[str, ...] = ()


def from_html(page: Page) -> Content:
    title, text = find_main_text(page)
    if not text:
        advice = "If its scripts write the text, open it with the browser server."
        raise ToolError("extraction_failed", f"The page has no text. {' '.join(page.warnings) or advice}")
    return Content(title, text, page.warnings)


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
    if not (text := without_controls("\n\n".join(filter(None, pages)))):
        raise ToolError("extraction_failed", "The PDF has no text, so it is likely a scan. It needs OCR.")
    return Content(" ".join(title.split()), text)
