"""Turns the bytes of a page or a file into text, even where its header or meta tag is wrong."""

from collections.abc import Sequence

from frostwork.encoding import autodetect_encoding
from w3lib import encoding

_BAD_BYTE = "\N{REPLACEMENT CHARACTER}"
# With fewer letters than this to go on, the guess is told to expect Western Europe, or "£5" would become "Ł5".
_FEW_LETTERS = 20
_WESTERN_SITE = "https://example.uk"


def decode(body: bytes, content_type: str = "", fallbacks: Sequence[str] = ()) -> str:
    """As a browser does, except that the bytes decide whether it is UTF-8: many servers say so of everything."""
    text = body.decode("utf-8-sig", "replace")
    is_wide, bad = "\0" in text[:64], text.count(_BAD_BYTE)
    # Other encodings seldom form valid UTF-8, but UTF-16 and ISO-2022-JP can pass for ASCII. A few bad bytes are
    # where a site cut a teaser, and every detector would take those for another encoding.
    if len(text) - len(text.encode("ascii", "ignore")) >= 3 * bad and not is_wide and "\x1b$" not in text:
        return text
    labels = [encoding.http_content_type_encoding(content_type), encoding.html_body_declared_encoding(body)]
    configured = filter(None, map(encoding.resolve_encoding, fallbacks))
    labels += [each for each in configured if _BAD_BYTE not in encoding.to_unicode(body, each)]
    label = next((each for each in labels if each and (is_wide or not each.startswith("utf"))), None)
    # The space keeps a last letter from passing for a cut UTF-8 character.
    label = label or autodetect_encoding(body + b" ", url=_WESTERN_SITE if bad < _FEW_LETTERS else None)
    return encoding.html_to_unicode(f"text/html; charset={label}", body)[1]
