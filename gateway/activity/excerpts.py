"""The start of a call's arguments or result: copied while the call ends, and cleared of secrets later."""

from __future__ import annotations

from typing import Any

from gateway.protocol.codec import Json, as_object
from gateway.protocol.content import blocks_of

ARGUMENT_CHARS = 4000
RESULT_CHARS = 2000
# A text is copied this far beyond its cut, so that a secret which lies across the cut is still recognised.
OVERHANG = 4096
_MAX_DEPTH = 32
_CHARS_FOR_A_VALUE = 8


class Overhanging(str):
    """A text that was cut. Its last `OVERHANG` characters are not to be kept."""

    __slots__ = ()


class Excerpt:
    """Its cost does not grow with the value, and it shares nothing that the caller could change afterwards."""

    __slots__ = ("_left", "is_cut", "value")

    def __init__(self, value: Any, chars: int) -> None:
        self._left = chars
        self.is_cut = False
        self.value = self._copy(value, 0)

    def _copy(self, value: Any, depth: int) -> Any:
        self._left -= _CHARS_FOR_A_VALUE
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, dict) and depth < _MAX_DEPTH:
            members = {}
            for key, item in value.items():
                if self._is_spent():
                    break
                name = self._text(str(key))
                members[name] = self._copy(item, depth + 1)
            return members
        if isinstance(value, list | tuple) and depth < _MAX_DEPTH:
            items = []
            for item in value:
                if self._is_spent():
                    break
                items.append(self._copy(item, depth + 1))
            return items
        if value is None or isinstance(value, float) or (isinstance(value, int) and value.bit_length() < 256):
            return value
        self.is_cut = True
        return "…"

    def _text(self, text: str) -> str:
        end = max(self._left, 0) + OVERHANG
        self._left -= len(text)
        if len(text) <= end:
            return text
        self.is_cut = True
        return Overhanging(text[:end])

    def _is_spent(self) -> bool:
        if self._left > 0:
            return False
        self.is_cut = True
        return True


def result_excerpt(result: Json) -> Excerpt:
    """Its text, with a word for each image or other block, or else its structured content."""
    parts, left = [], RESULT_CHARS + OVERHANG + 1
    for block in blocks_of(result):
        text = block.get("text")
        parts.append(text[:left] if isinstance(text, str) else f"[{str(block.get('type'))[:40]}]")
        if (left := left - len(parts[-1])) <= 0:
            break
    return Excerpt("\n".join(parts) if parts else result.get("structuredContent", ""), RESULT_CHARS)


def result_chars(result: Json) -> int:
    """The length of its texts and encoded files, which is about what it takes of a model's context."""
    chars = 0
    for block in blocks_of(result):
        holder = as_object(block.get("resource")) or block
        payload = holder.get("text") or holder.get("data") or holder.get("blob")
        chars += len(payload) if isinstance(payload, str) else 0
    return chars
