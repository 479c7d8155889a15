"""Reads a document in worker processes, and its scanned pages by OCR."""

from dataclasses import dataclass

import anyio
from pydantic import Field

from gateway_common.config import ServerSettings
from gateway_common.cpu import WORKERS, run_cpu
from gateway_common.documents.formats import has_pdf_header, is_document, unsupported
from gateway_common.documents.office import convert
from gateway_common.documents.pdf import Page, Pdf, name_pages, read_pages, render_page
from gateway_common.errors import ToolError
from gateway_common.tesseract import Tesseract

MAX_PAGES = 2000


class DocumentSettings(ServerSettings):
    max_unpacked_bytes: int = Field(default=200_000_000, gt=0)
    tesseract_path: str | None = None
    ocr_lang: str = "eng"
    ocr_seconds: float = Field(default=20, ge=0)


@dataclass(frozen=True)
class PdfOptions:
    pages: str | None = None
    """Such as `1-3,7`."""
    password: str | None = None
    lang: str | None = None
    """For OCR, in place of the setting."""
    markdown: bool = True
    """Whether to look for headings and tables, and to mark where each page starts."""
    max_pages: int | None = MAX_PAGES


@dataclass(frozen=True)
class Document:
    format: str
    title: str | None
    markdown: str
    """Empty if there is no text, and then a warning says why."""
    warnings: list[str]
    page_count: int | None = None


async def read_document(data: bytes, settings: DocumentSettings, options: PdfOptions | None = None) -> Document:
    """Raises `not_document`, `damaged_document`, `password_required`, `too_large` or the errors of `run_cpu`."""
    options = options or PdfOptions()
    if has_pdf_header(data):
        pdf = await read_pdf(data, settings, options)
        document = Document("pdf", pdf.title, _joined(pdf, options.markdown), pdf.warnings, pdf.page_count)
    elif is_document(data):
        found = await run_cpu(convert, data, settings.max_unpacked_bytes)
        document = Document(found.format, found.title, found.markdown, found.warnings)
        if options.pages:
            document.warnings.append("Only a PDF has fixed pages, so all of this document was read.")
    else:
        raise unsupported()
    if not document.markdown and not document.warnings:
        document.warnings.append(
            f"The {'PDF' if document.format == 'pdf' else 'document'} has no text. Check the file."
        )
    return document


async def read_pdf(data: bytes, settings: DocumentSettings, options: PdfOptions) -> Pdf:
    pdf = await run_cpu(read_pages, data, options.pages, options.password, options.max_pages, options.markdown)
    if scans := [page for page in pdf.pages if page.scanned]:
        pdf.warnings.extend(await _read_scans(data, scans, settings, options))
    return pdf


def page_text(page: Page) -> str:
    return "\n\n".join(filter(None, [page.text, page.entries]))


def _joined(pdf: Pdf, marks_pages: bool) -> str:
    mark = "<!-- page {} -->\n\n" if marks_pages and pdf.page_count > 1 else ""
    return "\n\n".join(mark.format(page.number) + text for page in pdf.pages if (text := page_text(page)))


async def _read_scans(data: bytes, scans: list[Page], settings: DocumentSettings, options: PdfOptions) -> list[str]:
    """Gives the scanned pages their text, for as long as `ocr_seconds` allows. Returns the warnings."""
    waiting, found = iter(scans), dict[int, str]()
    reason = "OCR ran out of time. Ask parsing.extract_document for just those pages, or raise ocr_seconds."

    async def work(tesseract: Tesseract) -> None:
        nonlocal reason
        for page in waiting:
            try:
                picture = await run_cpu(render_page, data, options.password, page.number)
                found[page.number] = text = await tesseract.read(picture, may_be_turned=True)
                page.text = "\n".join([*(line for line in page.text.splitlines() if line not in text), text]).strip()
            except ToolError as error:
                reason = error.message

    try:
        tesseract = await Tesseract.find(settings.tesseract_path, options.lang or settings.ocr_lang)
    except ToolError as error:
        reason = error.message
    else:
        # A caller that has a deadline should get the other pages in time.
        left = anyio.current_effective_deadline() - anyio.current_time()
        with anyio.move_on_after(min(settings.ocr_seconds, left / 2)):
            async with anyio.create_task_group() as tasks:
                for _ in range(WORKERS):
                    tasks.start_soon(work, tesseract)
    told = []
    if read := sorted(number for number, text in found.items() if text):
        told.append(f"The scan on {name_pages(read)} was read by OCR, which can misread. Check what matters.")
    if blank := sorted(number for number, text in found.items() if not text):
        told.append(f"OCR found no text in the picture on {name_pages(blank)}. Look at it in a PDF viewer.")
    if unread := [page.number for page in scans if page.number not in found]:
        told.append(f"The scan on {name_pages(unread)} was not read: {reason}")
    return told
