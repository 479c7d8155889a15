"""A cap on the size of one result."""

from gateway_common.errors import ToolError

MAX_TEXT_CHARS = 50_000_000


class Budget:
    """Nested matches and spanning cells repeat their text, so a result can far outgrow its page."""

    def __init__(self, advice: str = "Use a narrower selector, or a limit.") -> None:
        self._advice = advice
        self._left = MAX_TEXT_CHARS

    def spend(self, chars: int) -> None:
        self._left -= chars
        if self._left < 0:
            raise ToolError("too_large", f"The result is over {MAX_TEXT_CHARS:,} characters. {self._advice}")
