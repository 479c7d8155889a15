"""Turns a page into a title and text. Worker processes load this module, so its imports are light."""

from dataclasses import dataclass

from gateway_common.errors import ToolError
from gateway_common.reading.article import find_main_text
from gateway_common.reading.page import Page


@dataclass(frozen=True)
class Content:
    title: str
    text: str
    warnings: tuple[str, ...] = ()


def from_html(page: Page) -> Content:
    title, text = find_main_text(page)
    if not text:
        advice = "If its scripts write the text, open it with the browser server."
        raise ToolError("extraction_failed", f"The page has no text. {' '.join(page.warnings) or advice}")
    return Content(title, text, page.warnings)
