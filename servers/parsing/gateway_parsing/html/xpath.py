"""What an XPath finds, in the shape of the other tools' results."""

import math

from gateway_common.reading.budget import Budget
from gateway_common.reading.page import Page
from gateway_common.reading.text import text_of
from gateway_common.reading.xpath import Text, XPath
from gateway_parsing.html.elements import Element, flat_element

Found = list[Element | str] | str | bool | int | float | None


def query(page: Page, expression: str, limit: int | None) -> Found:
    root = page.parse().root
    assert root is not None
    xpath = XPath(page, root)
    found = xpath.evaluate(expression, root)
    if isinstance(found, float):
        return None if not math.isfinite(found) else int(found) if found.is_integer() else found
    if not isinstance(found, list):
        return found
    budget = Budget()
    matches: list[Element | str] = []
    for match in found[:limit]:
        budget.spend(len(text := match.text if isinstance(match, Text) else text_of(match)))
        if isinstance(match, Text):
            matches.append(text)
        else:
            tag, attributes = xpath.as_written(match)
            matches.append(flat_element(tag, text, attributes))
    return matches
