"""Turns the bytes of people's files into text, and values into text that hides nothing."""

import codecs
import json
from typing import NamedTuple

# Below this, chardet is guessing from a few letters, and Windows-1252 is the likelier.
_SURE = 0.5
# What chardet calls a file that names its own encoding.
_DECLARING = ("text/html", "text/xml")
_BAD_BYTE = "\N{REPLACEMENT CHARACTER}"
_INVISIBLE = r"[\p{Other}\p{Separator}\p{Default_Ignorable_Code_Point}\N{BRAILLE PATTERN BLANK}]"


class Decoded(NamedTuple):
    text: str
    encoding: str
    doubt: str | None
    """Why the text may not be what its author wrote, as words that follow the file's name."""


def decode(data: bytes) -> Decoded:
    encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    text = data.decode(encoding, "replace")
    # What is mostly UTF-8 never goes to chardet, which is slow to load and takes one stray byte for another encoding.
    if b"\0" in data[:2] or len(text) - len(text.encode("ascii", "ignore")) < 2 * text.count(_BAD_BYTE):
        import chardet

        found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
        encoding = found["encoding"].lower() if found["encoding"] and found["confidence"] >= _SURE else "windows-1252"
        if not encoding.startswith("utf") and found["mime_type"] not in _DECLARING:
            return Decoded(data.decode(encoding, "replace"), encoding, f"is not UTF-8, and is read as {encoding}")
    try:
        return Decoded(data.decode(encoding), encoding, None)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        return Decoded(data.decode(encoding, "replace"), encoding, f"has a byte in line {line} that is not {encoding}")


def well_formed(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def visible_json(value: object) -> str:
    """JSON for a person to judge: characters that are invisible, pass for a space or reorder others are spelt out."""
    import regex

    text = json.dumps(value, indent=2, ensure_ascii=False)
    hidden = regex.findall(_INVISIBLE, "".join(set(text) - {"\n", " "}))
    return text.translate({ord(char): json.dumps(char)[1:-1].replace("\x7f", r"\u007f") for char in hidden})
