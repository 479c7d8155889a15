"""The tools that read PDFs and other documents."""

from base64 import b64decode
from typing import Annotated

import anyio.to_thread
from pydantic import Field
from typing_extensions import TypedDict

from gateway_common.documents.formats import has_pdf_header
from gateway_common.documents.reader import PdfOptions, page_text, read_document, read_pdf
from gateway_common.errors import ToolError
from gateway_common.filenames import allowed_file
from gateway_common.tools import Call, Example, Toolset
from gateway_common.web.logins import SessionName, find_login
from gateway_parsing.state import Settings, State

tools = Toolset("extraction")

Url = Annotated[str | None, "The file's URL. Give one of url, path and base64."]
FilePath = Annotated[str | None, "A file inside one of this server's allowed_dirs."]
Base64 = Annotated[str | None, "The file's bytes in Base64."]
Pages = Annotated[str | None, "The pages of a PDF to read, such as '1-3,7'. Default: all."]
Password = Annotated[str | None, "For an encrypted PDF."]
Lang = Annotated[str | None, "The language of scanned pages, as a Tesseract code such as deu or eng+fra."]


class Extracted(TypedDict):
    markdown: str
    warnings: list[str]
    format: str
    title: str | None
    page_count: int | None
    total_chars: int
    next_offset: int | None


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
    warnings: list[str]


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=300,
    cpu_intensive=True,
    examples=[Example({"url": "https://example.com/report.pdf"}, {"format": "pdf", "page_count": 1, "warnings": []})],
)
async def extract_document(
    call: Call[State],
    *,
    url: Url = None,
    path: FilePath = None,
    base64: Base64 = None,
    pages: Pages = None,
    password: Password = None,
    lang: Lang = None,
    max_chars: Annotated[int, Field(ge=1), "The most Markdown to return."] = 1_000_000,
    offset: Annotated[int, Field(ge=0), "Where to start. Pass the last call's next_offset to read on."] = 0,
    session: SessionName = None,
) -> Extracted:
    """Convert a document to Markdown: a PDF, Word (docx), Excel spreadsheet (xlsx), PowerPoint slides (pptx),
    OpenDocument, RTF or EPUB file. Scanned PDF pages are read by OCR. warnings says what was left out."""
    data = await _load(call, url, path, base64, session)
    document = await read_document(data, call.state.settings, PdfOptions(pages, password, lang))
    total, end = len(document.markdown), offset + max_chars
    if end < total:
        document.warnings.append(f"The Markdown was cut at {end:,} of {total:,} characters. Go on with offset={end}.")
    return Extracted(
        markdown=document.markdown[offset:end],
        warnings=document.warnings,
        format=document.format,
        title=document.title,
        page_count=document.page_count,
        total_chars=total,
        next_offset=end if end < total else None,
    )


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=300,
    cpu_intensive=True,
    examples=[
        Example(
            {"url": "https://example.com/report.pdf"},
            {"page_count": 1, "scanned": False, "pages": [{"page": 1, "text": "Annual report", "scanned": False}]},
        )
    ],
)
async def extract_pdf(
    call: Call[State],
    *,
    url: Url = None,
    path: FilePath = None,
    base64: Base64 = None,
    pages: Pages = None,
    password: Password = None,
    lang: Lang = None,
    session: SessionName = None,
) -> Pdf:
    """Extract the plain text of a PDF document, page by page, with the values of its form fields. A page that is only
    a scanned image is flagged as scanned, and read by OCR."""
    data = await _load(call, url, path, base64, session)
    if not has_pdf_header(data):
        raise ToolError("not_pdf", "This is not a PDF. Use extract_document or, for a web page, extract_article.")
    try:
        pdf = await read_pdf(
            data, call.state.settings, PdfOptions(pages, password, lang, markdown=False, max_pages=None)
        )
    except ToolError as error:
        raise ToolError("not_pdf" if error.code == "damaged_document" else error.code, error.message) from None
    return Pdf(
        title=pdf.title,
        author=pdf.author,
        page_count=pdf.page_count,
        scanned=any(page.scanned for page in pdf.pages),
        pages=[PdfPage(page=page.number, text=page_text(page), scanned=page.scanned) for page in pdf.pages],
        warnings=pdf.warnings,
    )


async def _load(call: Call[State], url: str | None, path: str | None, base64: str | None, session: str | None) -> bytes:
    if sum(map(bool, (url, path, base64))) != 1:
        raise ToolError("invalid_arguments", "Give exactly one of url, path and base64.")
    if url:
        return (await call.state.fetcher.get_page(url, login=await find_login(call.caller, session))).body
    if path:
        return await anyio.to_thread.run_sync(_read_file, path, call.state.settings)
    return _decode(base64 or "")


def _decode(text: str) -> bytes:
    try:
        return b64decode(text.rpartition(",")[2] + "==")  # It may be a data: URL, or lack its padding.
    except ValueError:
        raise ToolError("invalid_arguments", "base64 is not valid Base64. Encode the file again.") from None


def _read_file(written: str, settings: Settings) -> bytes:
    path = allowed_file(written, settings.allowed_dirs)
    try:
        if path.stat().st_size > settings.max_body_bytes:
            advice = "Raise max_body_bytes in this server's config."
            raise ToolError("too_large", f"The file is over {settings.max_body_bytes:,} bytes. {advice}")
        return path.read_bytes()
    except OSError as error:
        raise ToolError("invalid_path", f"The file cannot be read: {error}. Check the path.") from None
