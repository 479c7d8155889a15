"""Arguments that several tools take."""

from typing import Annotated

from pydantic import Field

SessionName = Annotated[
    str | None,
    Field(max_length=200),
    "A name for a separate page and cookies. Its login is saved, and serves other tools' session too.",
]
Selector = Annotated[
    str,
    Field(min_length=1),
    "A CSS selector, an XPath, text=Words, or a reference such as e12 from snapshot. In a frame: iframe >> SELECTOR.",
]
Timeout = Annotated[int, Field(ge=1, le=60_000), "Milliseconds to wait."]
