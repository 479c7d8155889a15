"""Text files as editors and spreadsheets save them."""

import codecs

from gateway_common.text import is_binary
from gateway_common.web.charset import decode

_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def unicode_encoding(content: bytes) -> str | None:
    """The encoding, if it is one of Unicode's. Any other can only be guessed."""
    encoding = next((name for mark, name in _MARKS.items() if content.startswith(mark)), "utf-8")
    try:
        content.decode(encoding)
    except ValueError:
        return None
    return encoding


def as_text(content: bytes) -> str | None:
    """None for a binary file."""
    if encoding := unicode_encoding(content):
        text = content.decode(encoding)
        return None if "\0" in text else text
    return None if is_binary(content) else decode(content)
