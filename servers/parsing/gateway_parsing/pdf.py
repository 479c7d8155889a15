"""The text of a PDF, page by page."""

import re
from typing import Any

from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.reading.budget import Budget
from gateway_common.reading.text import one_line, without_controls

_RANGE = re.compile(r"\s*(\d{1,9})\s*(?:(-)\s*(\d{1,9})?)?\s*")
_STAMP_CHARS = 50  # A scanner may add a page number or a date as real text.


class PdfPage(TypedDict):
    page: int
    text: str
    scanned: bool


class Pdf(TypedDict):
    title: str | None
    author: str | None
    page_count: int
    scanned: bool
    pages: list[PdfPage]


def read_pdf(data: bytes, pages: str | None, password: str | None) -> Pdf:
    import pypdfium2 as pdfium  # type: ignore[import-untyped]

    if b"%PDF-" not in data[:1024]:
        raise ToolError("not_pdf", "This is not a PDF. For a web page, use extract_text or extract_article.")
    try:
        with pdfium.PdfDocument(data, password=password) as document:
            budget = Budget("Ask for fewer pages.")
            found = []
            for number in _numbers(pages, len(document)):
                found.append(_read_page(document[number - 1], number))
                budget.spend(len(found[-1]["text"]))
            about = document.get_metadata_dict()
            return Pdf(
                title=one_line(about.get("Title")) or None,
                author=one_line(about.get("Author")) or None,
                page_count=len(document),
                scanned=any(page["scanned"] for page in found),
                pages=found,
            )
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise ToolError("password_required", "The PDF is encrypted. Give its correct password.") from None
        raise ToolError("not_pdf", "The PDF is damaged or cut short. Get it again.") from None


def _numbers(pages: str | None, count: int) -> list[int]:
    numbers: set[int] = set()
    for part in (pages or "1-").split(","):
        written = _RANGE.fullmatch(part)
        first = int(written[1]) if written else 0
        last = min(int(written[3] or count), count) if written and written[2] else first
        if not 1 <= first <= last <= count:
            raise ToolError("invalid_arguments", f"The PDF has pages 1 to {count}. Write pages as in '1-3,7'.")
        numbers.update(range(first, last + 1))
    return sorted(numbers)


def _read_page(page: Any, number: int) -> PdfPage:
    import pypdfium2 as pdfium

    raw = page.get_textpage().get_text_range()
    text = without_controls(raw.replace("\r\n", "\n").replace("\ufffe", "")).strip()  # U+FFFE marks a hyphenation.
    is_scan = False
    if len(text) < _STAMP_CHARS:
        boxes = [image.get_bounds() for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])]
        covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
        is_scan = bool(boxes) and (not text or covered > page.get_width() * page.get_height() / 2)
    page.close()
    return PdfPage(page=number, text=text, scanned=is_scan)
