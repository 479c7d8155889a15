"""Results that were JSON text, as their tools wrote them, for a step that takes one as text again."""

from __future__ import annotations

from typing import Any

from gateway.results.contents import as_text


class Spellings:
    """Each item of a loop has its own, so that they go when the item's results do."""

    def __init__(self, outer: Spellings | None = None) -> None:
        self._outer = outer
        # The value is held too, or another could get its id.
        self._by_id: dict[int, tuple[Any, str]] = {}

    def add(self, value: Any, text: str) -> None:
        self._by_id[id(value)] = value, text

    def text_of(self, value: Any) -> str:
        if id(value) in self._by_id:
            return self._by_id[id(value)][1]
        return self._outer.text_of(value) if self._outer else as_text(value)

    def keep_only(self, value: Any) -> None:
        """Forget all results that are no part of `value`."""
        parts, seen = [value] if self._by_id else [], set()
        for part in parts:  # The list grows while it is walked.
            if isinstance(part, dict | list) and id(part) not in seen:
                seen.add(id(part))
                parts += part.values() if isinstance(part, dict) else part
        self._by_id = {key: entry for key, entry in self._by_id.items() if key in seen}

    def pass_outwards(self) -> None:
        if self._outer:
            self._outer._by_id |= self._by_id
