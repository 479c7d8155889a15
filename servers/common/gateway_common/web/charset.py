"""Turns the bytes of a page into text, even where its header or meta tag is wrong."""

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import webencodings  # type: ignore[import-untyped]

_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# Browsers read these labels as the wider Windows or national encodings.
_SUPERSETS = {"shift_jis": "cp932", "euc_kr": "cp949", "gbk": "gb18030", "big5": "big5hkscs"}
_HEADER_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w.:-]+)", re.IGNORECASE)
_MARKUP_CHARSET = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(?:meta\b[^<>]*?charset|\?xml\b[^<>]*?encoding)\s*=\s*[\"']?\s*([\w.:-]+)",
    re.IGNORECASE | re.DOTALL,
)
_HEAD_BYTES = 64 * 1024
_GUESSED_BYTES = 2_000_000
_REPLACEMENT = "\ufffd"


def find_codec(label: str) -> str | None:
    """Python's name for the codec that a browser uses for `label`. Python's own spellings work too."""
    with suppress(LookupError, ValueError):
        encoding = webencodings.lookup(label) or webencodings.lookup(codecs.lookup(label).name.replace("_", "-"))
        name = codecs.lookup(encoding.codec_info.name if encoding else label).name
        if encoding or name in _SUPERSETS.values():
            return _SUPERSETS.get(name, name)
    return None


def decode(body: bytes, content_type: str = "", fallbacks: Sequence[str] = ()) -> str:
    """Decode by the first that fits: a byte-order mark, UTF-8, the header, the markup, `fallbacks`, a guess."""
    for mark, name in _BYTE_ORDER_MARKS.items():
        if body.startswith(mark):
            return body.decode(name, "replace")
    # Text in another encoding is almost never valid UTF-8, so the bytes outrank any label. ASCII proves nothing:
    # ISO-2022-JP and UTF-16 can look like it.
    if not body.isascii() and b"\0" not in body[:64] and (text := _decode_if_fitting(body, "utf-8")) is not None:
        return text
    for label in (*_declared(body, content_type), *fallbacks):
        codec = find_codec(label)
        if codec is None or (codec.startswith("utf-16") and b"\0" not in body[:_HEAD_BYTES]):
            continue
        if (text := _decode_if_fitting(body, codec)) is not None:
            return text
    return body.decode(_guess(body), "replace")


def _declared(body: bytes, content_type: str) -> Iterator[str]:
    yield from _HEADER_CHARSET.findall(content_type)[:1]
    yield from [label.decode() for label in _MARKUP_CHARSET.findall(body[:_HEAD_BYTES]) if label][:3]


def _decode_if_fitting(body: bytes, codec: str) -> str | None:
    """Forgive a few bad bytes, as where a site cut a teaser in the middle of a character."""
    with suppress(UnicodeDecodeError):
        return body.decode(codec)
    text = body.decode(codec, "replace")
    bad = text.count(_REPLACEMENT)
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    return text if good >= 2 * bad else None


def _guess(body: bytes) -> str:
    runs = re.findall(rb"[\x80-\xff]+", body[:_GUESSED_BYTES])
    if len(runs) < 20 and all(len(run) < 3 for run in runs):
        return "cp1252"  # A few lone bytes are too little to go on, and this is the browsers' default.
    from charset_normalizer import from_bytes  # Slow to load, and seldom needed.

    # Markup would drown the evidence, so the detector sees only the runs of text that hold some.
    sample = b" ".join(run for run in re.split(rb"[<>\n]", body[:_GUESSED_BYTES]) if not run.isascii())[:_HEAD_BYTES]
    candidates = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8_r", "euc_jp"]
    matches = from_bytes(sample, cp_isolation=[*candidates, *_SUPERSETS.values()])
    best = matches.best()
    if best is None:
        return "cp1252"
    # The Latin encodings are hard to tell apart; a near tie goes to the commonest.
    tied = (match for match in matches if match.chaos <= best.chaos and match.coherence >= best.coherence - 0.1)
    return "cp1252" if any("cp1252" in match.could_be_from_charset for match in tied) else best.encoding
