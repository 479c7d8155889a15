"""Turns every format but PDF into Markdown. It runs in a worker process."""

import re
from dataclasses import dataclass

from gateway_common.documents.archive import Archive
from gateway_common.documents.formats import COMPOUND_FILE, ZIP, damaged, unsupported
from gateway_common.errors import ToolError
from gateway_common.reading.budget import Budget
from gateway_common.reading.text import without_controls

_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
_ANCHOR = re.compile(r'<a id="[^"]*"></a>')


@dataclass(frozen=True)
class Converted:
    format: str
    title: str | None
    markdown: str
    warnings: list[str]


def convert(data: bytes, max_unpacked_bytes: int) -> Converted:
    if data.startswith(COMPOUND_FILE) and _ENCRYPTED_STREAM in data:
        raise _encrypted()
    if not data.startswith(ZIP):
        kind, markdown = _markdown(data)
        return Converted(kind, None, markdown, [])
    archive = Archive(data, max_unpacked_bytes)
    kind, markdown = _markdown(archive.prepared())
    return Converted(
        kind, archive.title(), "\n\n".join(filter(None, [markdown, *archive.margins()])), archive.warnings()
    )


def _markdown(data: bytes) -> tuple[str, str]:
    try:
        import anydoc
    except ImportError:
        raise ToolError("needs_setup", "On this platform only PDFs can be read. Save the document as one.") from None
    if (kind := anydoc.format_from_bytes(data)) is None:
        raise unsupported() if data.startswith(ZIP) else damaged()
    try:
        markdown = anydoc.to_markdown_bytes(data, kind, ocr="reject")  # The other choice would upload the file.
    except anydoc.EncryptedError:
        raise _encrypted() from None
    except anydoc.ResourceLimitError as error:
        raise ToolError("too_large", f"The document is too large or complex ({error}). Split it.") from None
    except anydoc.UnsupportedError as error:
        raise ToolError("not_document", f"It cannot be read ({error}). Save it in a newer format.") from None
    except anydoc.ConvertError:
        raise damaged() from None
    Budget("Split the document.").spend(len(markdown))
    is_old_excel = kind == "xlsx" and data.startswith(COMPOUND_FILE)
    return "xls" if is_old_excel else kind, _ANCHOR.sub("", without_controls(markdown)).strip()


def _encrypted() -> ToolError:
    return ToolError("password_required", "The document is encrypted. Open it, and save a copy without the password.")
