"""How a thread learns that its caller has stopped waiting."""

import time

from gateway_common.errors import ToolError


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    def cancel(self) -> None:
        self._end = time.monotonic()

    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def passed(self) -> bool:
        return not self.remaining()

    def check(self) -> None:
        if self.passed():
            raise self.error()

    def error(self) -> ToolError:
        advice = "Ask for less, or raise timeout in this server's config."
        return ToolError("timeout", f"Stopped after {self.seconds:g} seconds, and nothing was changed. {advice}")
