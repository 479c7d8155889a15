"""The tool that reads PDFs."""

from base64 import b64decode
from pathlib import Path
from typing import Annotated

import anyio.to_thread

from gateway_common.cpu import run_cpu
from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset
from gateway_parsing.pdf import Pdf, read_pdf
from gateway_parsing.state import Settings, State

tools = Toolset("extraction")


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
    url: Annotated[str | None, "The PDF's URL. Give one of url, path and base64."] = None,
    path: Annotated[str | None, "A file inside one of this server's allowed_dirs."] = None,
    base64: Annotated[str | None, "The PDF's bytes in Base64."] = None,
    pages: Annotated[str | None, "The pages to read, such as '1-3,7'. Default: all."] = None,
    password: Annotated[str | None, "For an encrypted PDF."] = None,
) -> Pdf:
    """Extract the text of a PDF document, page by page. A page that is only a scanned image is flagged as scanned,
    and needs OCR."""
    if sum(map(bool, (url, path, base64))) != 1:
        raise ToolError("invalid_arguments", "Give exactly one of url, path and base64.")
    if url:
        data = (await call.state.fetcher.get_page(url)).body
    elif path:
        data = await anyio.to_thread.run_sync(_read_file, path, call.state.settings)
    else:
        data = _decode(base64 or "")
    return await run_cpu(read_pdf, data, pages, password)


def _decode(text: str) -> bytes:
    try:
        return b64decode(text.rpartition(",")[2] + "==")  # It may be a data: URL, or lack its padding.
    except ValueError:
        raise ToolError("invalid_arguments", "base64 is not valid Base64. Encode the file again.") from None


def _read_file(written: str, settings: Settings) -> bytes:
    try:
        path = Path(written).expanduser().resolve()
        if not any(path.is_relative_to(folder.expanduser().resolve()) for folder in settings.allowed_dirs):
            raise ToolError("invalid_path", f"{path} is outside allowed_dirs. Add its folder in this server's config.")
        if not path.is_file():
            raise ToolError("invalid_path", f"There is no file at {path}. Check the path.")
        if path.stat().st_size > settings.max_body_bytes:
            advice = "Raise max_body_bytes in this server's config."
            raise ToolError("too_large", f"The file is over {settings.max_body_bytes:,} bytes. {advice}")
        return path.read_bytes()
    except (OSError, ValueError, RuntimeError) as error:
        raise ToolError("invalid_path", f"The file cannot be read: {error}. Check the path.") from None
