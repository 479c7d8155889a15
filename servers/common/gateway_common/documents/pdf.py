"""The text of a PDF, page by page. It runs in a worker process."""

import ctypes
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from gateway_common.documents.formats import damaged
from gateway_common.documents.pdf_layout import laid_out
from gateway_common.errors import ToolError
from gateway_common.reading.budget import Budget
from gateway_common.reading.text import one_line, without_controls

_RANGE = re.compile(r"\s*(\d{1,9})\s*(?:(-)\s*(\d{1,9})?)?\s*")
_LINE_END_HYPHEN = "\ufffe"  # PDFium's mark for one, after which it has joined the two lines.
_SPLIT_WORD = re.compile(rf"(?<![^\s(\"'“‘])([^\W\d_]{{2,40}}){_LINE_END_HYPHEN}([^\W\d_]{{2,40}})(?![\w/-])")
_STAMP_CHARS = 200  # A scanner or a registry may add a page number, a date or a heading as real text.
_OUTLINED_LETTERS = 100  # A page that has this many shapes and no text may have its letters drawn as shapes.
_LAYOUT_SECONDS = 8
_OCR_DPI = 300
_OCR_PIXELS = 4200  # On the longer side, which is that of a legal-size page.


@dataclass
class Page:
    number: int
    text: str
    scanned: bool
    entries: str
    """What people filled in or noted on the page, which is not part of its own text."""


@dataclass(frozen=True)
class Pdf:
    title: str | None
    author: str | None
    page_count: int
    pages: list[Page]
    warnings: list[str]


def read_pages(data: bytes, pages: str | None, password: str | None, max_pages: int | None, markdown: bool) -> Pdf:
    import pypdfium2 as pdfium  # type: ignore[import-untyped]

    with _opened(data, password) as document:
        numbers = _numbers(pages, len(document))
        if max_pages and len(numbers) > max_pages:
            advice = "Read it in parts, with the argument pages of parsing.extract_document."
            raise ToolError("too_large", f"The PDF has over {max_pages:,} pages. {advice}")
        budget, found, broken = Budget("Ask for fewer pages."), [], []
        for number in numbers:
            try:
                found.append(_read_page(document, number))
                budget.spend(len(found[-1].text) + len(found[-1].entries))
            except pdfium.PdfiumError:
                broken.append(number)
        if not found:
            raise damaged("PDF")
        stop = time.monotonic() + _LAYOUT_SECONDS
        for page in found if markdown else ():
            if page.text and not page.scanned and time.monotonic() < stop:
                page.text = laid_out(document, page.number, page.text)
        warnings = [f"The PDF is damaged, and lacks {name_pages(broken)}. Get it again."] if broken else []
        if document.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL:
            warnings.append("This is an XFA form, whose content only Adobe Reader shows. Print it to a new PDF there.")
        if attached := document.count_attachments():
            warnings.append(f"Files attached to the PDF ({attached}) were not read. Save them with a PDF viewer.")
        title, author = (_string(pdfium.raw.FPDF_GetMetaText, document, key) for key in (b"Title", b"Author"))
        return Pdf(title or None, author or None, len(document), found, warnings)


def render_page(data: bytes, password: str | None, number: int) -> bytes:
    """The page as a grey picture in the PGM format, which takes no imaging library to write."""
    with _opened(data, password) as document, closing(document[number - 1]) as page:
        bitmap = page.render(scale=min(_OCR_DPI / 72, _OCR_PIXELS / max(page.get_size())), grayscale=True)
        return b"P5 %d %d 255\n" % (bitmap.stride, bitmap.height) + bytes(bitmap.buffer)


def name_pages(numbers: list[int]) -> str:
    """`page 4`, or `pages 1-3,7` as the argument `pages` takes them."""
    among = set(numbers)
    firsts, lasts = ([each for each in numbers if each + step not in among] for step in (-1, 1))
    ranges = (f"{first}-{last}" if last > first else f"{first}" for first, last in zip(firsts, lasts, strict=True))
    return f"{'pages' if len(numbers) > 1 else 'page'} {','.join(ranges)}"


@contextmanager
def _opened(data: bytes, password: str | None) -> Iterator[Any]:
    import pypdfium2 as pdfium

    try:
        with pdfium.PdfDocument(data, password=password) as document:
            document.init_forms()
            yield document
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            advice = "Give its correct password to parsing.extract_document."
            raise ToolError("password_required", f"The PDF is encrypted. {advice}") from None
        if error.err_code == pdfium.raw.FPDF_ERR_SECURITY:
            raise ToolError(
                "password_required", "The PDF is locked by a certificate or DRM. Get an open copy."
            ) from None
        raise damaged("PDF") from None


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


def _read_page(document: Any, number: int) -> Page:
    with closing(document[number - 1]) as page:
        text = without_controls(_rejoined(page.get_textpage().get_text_range().replace("\r\n", "\n"))).strip()
        entries = "\n".join(dict.fromkeys(filter(None, _entries(document, page))))  # Radio buttons share a field.
        return Page(number, text, len(text) < _STAMP_CHARS and _is_picture(page, bool(text)), entries)


def _rejoined(text: str) -> str:
    """A hyphen at a line's end goes only where it splits a plain word. That of `AB-1200` belongs to it."""

    def join(word: re.Match[str]) -> str:
        is_split = word[1][1:].islower() and word[2].islower() and f"{word[1]}-{word[2]}" not in text
        return word[1] + word[2] if is_split else word[0]

    return _SPLIT_WORD.sub(join, text).replace(_LINE_END_HYPHEN, "-") if _LINE_END_HYPHEN in text else text


def _is_picture(page: Any, has_text: bool) -> bool:
    import pypdfium2 as pdfium

    parts = list(page.get_objects())
    areas = [_area(part) for part in parts if part.type == pdfium.raw.FPDF_PAGEOBJ_IMAGE]
    if has_text:
        return bool(sum(areas) > page.get_width() * page.get_height() / 2)
    return bool(areas) or len(parts) > _OUTLINED_LETTERS


def _area(image: Any) -> float:
    """On the page. An image's own bounds are in the units of the form that holds it, if one does."""
    left, bottom, right, top = image.get_bounds()
    area = float((right - left) * (top - bottom))
    while image := image.container:
        scale = image.get_matrix()
        area *= abs(scale.a * scale.d - scale.b * scale.c)
    return area


def _entries(document: Any, page: Any) -> Iterator[str]:
    from pypdfium2 import raw

    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET:
            yield _field(document.formenv, annotation)
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            note = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
            yield note and f"Note: {note}"
        raw.FPDFPage_CloseAnnot(annotation)


def _field(form: Any, widget: Any) -> str:
    from pypdfium2 import raw

    if form:
        readers = (
            raw.FPDFAnnot_GetFormFieldAlternateName,
            raw.FPDFAnnot_GetFormFieldName,
            raw.FPDFAnnot_GetFormFieldValue,
        )
        label, name, value = (_string(read, form, widget) for read in readers)
    else:  # A tool that merges PDFs may keep the fields and drop the form that lists them.
        label, name, value = (_string(raw.FPDFAnnot_GetStringValue, widget, key) for key in (b"TU", b"T", b"V"))
    shown = f"{label} ({name})" if label and label != name else name
    return value and f"{shown}: {value}"


def _string(function: Callable[..., int], *arguments: Any) -> str:
    """PDFium gives the length first, and then fills a buffer with UTF-16."""
    size = function(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    function(*arguments, buffer, size)
    return one_line(bytes(buffer).decode("utf-16-le", "ignore"))
