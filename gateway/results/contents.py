"""What a tool result holds, seen as one value and as one text."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

from gateway.errors import CallError, Code
from gateway.protocol.codec import Json, as_object, dumps_text
from gateway.protocol.content import blocks_of, is_note, parsed, unwrapped


def words_in(block: Json) -> str | None:
    """The text of a block. None for images, audio, links and the gateway's notes, which are never stored."""
    if is_note(block):
        return None
    holder = {"text": block, "resource": as_object(block.get("resource"))}.get(str(block.get("type")), {})
    return text if isinstance(text := holder.get("text"), str) else None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else dumps_text(value)


@dataclass(frozen=True)
class Contents:
    written: str
    structured: Any = None

    @classmethod
    def of(cls, result: Json, *queries: str | None) -> Contents:
        """Each query picks from what the one before it found."""
        texts = [text for block in blocks_of(result) if (text := words_in(block)) is not None]
        return reduce(cls.select, filter(None, queries), cls("\n".join(texts), result.get("structuredContent")))

    @cached_property
    def size(self) -> int:
        """What the result would cost a client, which shows one of its two forms."""
        return max(len(self.written), 0 if self.structured is None else len(dumps_text(self.structured)))

    @cached_property
    def value(self) -> Any:
        return parsed(self.written) if self.structured is None else unwrapped(self.structured)

    @cached_property
    def text(self) -> str:
        """The text as the tool wrote it, unless that only wraps or sums up the structured content."""
        if self.structured is None:
            return self.written
        if isinstance(self.value, str) and parsed(self.written) == self.structured:
            return self.value
        encoded = as_text(self.value)
        return self.written if 2 * len(self.written) >= len(encoded) else encoded

    def select(self, query: str) -> Contents:
        """The part that a JMESPath picks."""
        from gateway.queries import Query

        try:
            compiled = Query(query)
            found = compiled.search(self.value)
            # Some models go by the structured content that they saw, with its wrapper.
            found = compiled.search(self.structured) if found is None else found
        except ValueError as error:
            raise CallError(Code.INVALID_ARGUMENTS, f"The JMESPath cannot be used: {str(error)[:300]}") from None
        if found is None:
            keys = f" Its keys are: {', '.join(list(self.value)[:30])}." if isinstance(self.value, dict) else ""
            raise CallError(Code.INVALID_ARGUMENTS, f"The JMESPath {query!r} finds nothing in that result.{keys}")
        return Contents(as_text(found), {"result": found})
