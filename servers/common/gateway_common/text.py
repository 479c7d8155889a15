"""Tells text from what only looks like it."""

import re

_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def is_binary(content: bytes, forgiven: int = 0) -> bool:
    """Whether this is a PDF, or has more control characters than are `forgiven`."""
    return content.startswith(b"%PDF-") or any(count >= forgiven for count, _ in enumerate(_CONTROLS.finditer(content)))


def well_formed(text: str, errors: str = "replace") -> str:
    """JavaScript leaves half an emoji where it cuts a text. JSON can carry that, but UTF-8 cannot."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", errors)
