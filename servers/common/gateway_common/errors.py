"""The failure that a tool reports to its caller."""

from typing import Any


class ToolError(Exception):
    """A failure with a stable `code`, and a `message` that says what happened and what to do.

    `details` join the failure's structured content, so they must fit the tool's output schema.
    """

    def __init__(self, code: str, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(code, message, details)  # All three, so that it can be pickled back from a worker.
        self.code = code
        self.message = message
        self.details = details or {}

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"
