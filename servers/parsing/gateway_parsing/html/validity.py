"""The parse errors that the HTML standard defines."""

import re

from typing_extensions import TypedDict

from gateway_common.reading.page import Page, is_document
from gateway_common.reading.text import one_line

MAX_LISTED = 100

_CONTEXTS = {"td": "tr", "th": "tr", "tr": "tbody", "tbody": "table", "thead": "table"}
_FIRST_TAG = re.compile(r"\s*<(\w+)")


class Problem(TypedDict):
    line: int
    column: int
    code: str
    message: str


class Validity(TypedDict):
    valid: bool
    error_count: int
    errors: list[Problem]


def check(page: Page) -> Validity:
    import html5lib  # type: ignore[import-untyped]

    html = page.source()
    parser = html5lib.HTMLParser()
    if is_document(html):
        parser.parse(html)
    else:
        first = _FIRST_TAG.match(html)
        parser.parseFragment(html, container=_CONTEXTS.get(first[1].lower() if first else "", "div"))

    def message(code: str, details: dict[str, object]) -> str:
        try:
            return one_line(html5lib.constants.E[code] % details)
        except (KeyError, TypeError):  # html5lib lacks the text or the details of a few.
            return code.replace("-", " ").capitalize()

    problems = [
        Problem(line=line, column=column, code=code, message=message(code, details))
        for (line, column), code, details in parser.errors[:MAX_LISTED]
    ]
    return Validity(valid=not problems, error_count=len(parser.errors), errors=problems)
