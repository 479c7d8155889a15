"""Tells a document by its bytes, since servers and people mislabel files."""

import codecs
import re

from gateway_common.errors import ToolError

ZIP = b"PK\x03\x04"
COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
"""The container of Office 97 to 2003, and of any newer Office file that has a password."""

_RTF = b"{\\rtf"
_FIRST_PARTS = re.compile(rb"mimetype|\[Content_Types]\.xml|_rels/|(?:word|xl|ppt|docProps)/")
_SIGNATURE_WITHIN = 1024  # PDF viewers allow this much before the header.


def is_document(data: bytes, media_type: str = "") -> bool:
    """Whether the bytes are, or were before they were damaged, a document. It is quick enough for the event loop."""
    if data.startswith(ZIP):
        return bool(_FIRST_PARTS.match(data, 30)) or b"[Content_Types].xml" in data or b"META-INF/container.xml" in data
    if media_type == "application/pdf" and has_pdf_header(data):
        return True
    start = data[:_SIGNATURE_WITHIN].removeprefix(codecs.BOM_UTF8).lstrip()
    return start.startswith((b"%PDF-", COMPOUND_FILE, _RTF))


def has_pdf_header(data: bytes) -> bool:
    """An archive whose first file is a PDF has the header too."""
    return b"%PDF-" in data[:_SIGNATURE_WITHIN] and not data.startswith((ZIP, COMPOUND_FILE, _RTF))


def unsupported() -> ToolError:
    problem = "This is not a PDF, Word, Excel, PowerPoint, OpenDocument or EPUB file."
    return ToolError("not_document", f"{problem} If it is a web page, such as a login form, read it as one.")


def damaged(kind: str = "document") -> ToolError:
    return ToolError("damaged_document", f"The {kind} is damaged or cut short. Get it again.")
