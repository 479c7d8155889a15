"""Reads regions from a page or from an item of it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from selectolax.lexbor import LexborNode

from gateway_common.errors import ToolError
from gateway_common.reading.page import Page
from gateway_common.templates.page import Document, text_of
from gateway_common.templates.sale_prices import price_to_pay, without_former, without_struck_parts
from gateway_common.templates.selectors import Match, Selectors, Value
from gateway_common.templates.stand_ins import restore_elements
from gateway_common.templates.template import Region
from gateway_common.templates.transformations import FilteredOut, parse_transformation

Status = Literal["ok", "no_match", "failed"]
SelectorType = Literal["css", "xpath"]

_MAX_CHARACTERS = 50_000_000


@dataclass(frozen=True)
class Reading:
    status: Status
    value: Any = None
    problem: str = ""
    by_fallback: bool = False
    """The CSS selector found nothing, and the XPath served."""

    @property
    def has_value(self) -> bool:
        """An element that waits for a script to fill it matches, but is empty."""
        return any(each not in (None, "") for each in (self.value if isinstance(self.value, list) else [self.value]))


class Reader:
    def __init__(self, page: Page) -> None:
        self.document = Document(page)
        restore_elements(self.document.tree)
        self.selectors = Selectors(self.document)
        self._too_slow: set[str] = set()
        self._characters = 0

    def items(self, root_selector: str) -> list[LexborNode]:
        is_xpath = root_selector.lstrip().startswith(("/", "./", "("))
        select = self.selectors.xpath if is_xpath else self.selectors.css
        return [match for match in select(root_selector, self.document.root) if isinstance(match, LexborNode)]

    def matches(self, region: Region, scope: LexborNode) -> list[Match]:
        """What the region's values are read from."""
        found: list[Match] = [*self.selectors.css(region.selector_css, scope)] if region.selector_css else []
        if not found and region.selector_xpath:
            found = self.selectors.xpath(region.selector_xpath, scope)
        return _wanted(found, region)

    def read(self, region: Region, scope: LexborNode) -> Reading:
        """A region's failure is its own: the others are still read."""
        try:
            if region.name in self._too_slow:  # Or each item of a batch would wait for it again.
                raise TimeoutError
            values, used = self.find(region, scope)
            if not values:
                tried = " or ".join(filter(None, (region.selector_css, region.selector_xpath)))
                having = f" with the attribute {region.attribute}" if region.attribute else ""
                return Reading("no_match", problem=f"Nothing{having} matches {tried}.")
            values = _transformed(values, region)
        except TimeoutError:
            self._too_slow.add(region.name)
            return Reading("failed", problem="A regular expression took too long. Simplify it.")
        except ValueError as error:
            return Reading("failed", problem=str(error))
        if not values:
            return Reading("no_match", problem="No match passed the Filter.")
        as_list = region.matches == "all" or len(values) > 1
        return Reading(
            "ok", values if as_list else values[0], by_fallback=used == "xpath" and bool(region.selector_css)
        )

    def find(self, region: Region, scope: LexborNode) -> tuple[list[Any], SelectorType]:
        """The values before any transformation, and the selector that was tried last."""
        values = self._values(self.selectors.css(region.selector_css, scope), region) if region.selector_css else []
        if values or not region.selector_xpath:
            return values, "css"
        return self._values(self.selectors.xpath(region.selector_xpath, scope), region), "xpath"

    def _values(self, matches: list[Any], region: Region) -> list[Any]:
        values = []
        for value in (self._value(match, region) for match in _wanted(matches, region)):
            self._characters += len(str(value))
            if self._characters > _MAX_CHARACTERS:
                problem = f"The matches hold over {_MAX_CHARACTERS:,} characters."
                raise ToolError("too_large", f"{problem} Narrow the selector of {region.name!r}.")
            if value is not None:
                values.append(value)
        return values

    def _value(self, match: Match, region: Region) -> Any:
        if isinstance(match, Value):
            return match.value
        if region.attribute:
            return self.document.attribute(match, region.attribute)
        if region.extract == "html":
            return self.document.inner_html(match)
        if _is_one_price(region):
            current = without_struck_parts(match)
            return price_to_pay(current, text_of(current, is_price=True))
        return text_of(match, is_price=any(parse_transformation(each).reads_price for each in region.transformations))


def _is_one_price(region: Region) -> bool:
    """A region that wants all matches, or picks from the text by itself, gets former prices too."""
    steps = region.transformations
    return region.matches != "all" and bool(steps) and parse_transformation(steps[0]).reads_price


def _wanted(matches: list[Match], region: Region) -> list[Match]:
    return without_former(matches) if _is_one_price(region) else matches


def _transformed(values: list[Any], region: Region) -> list[Any]:
    steps = [parse_transformation(written) for written in region.transformations]
    kept = []
    for value in values:
        with suppress(FilteredOut):
            for step in steps:
                value = step(value)
            kept.append(value)
        if kept and region.matches == "first":
            break
    return kept


def check_regions(regions: list[Region]) -> None:
    """Refuse what could not work on any page."""
    reader = Reader(Page("", None))
    for region in regions:
        try:
            _check(region, reader)
        except ToolError as error:
            raise ToolError(error.code, f"In the region {region.name!r}: {error.message}") from None


def _check(region: Region, reader: Reader) -> None:
    if not region.selector_css and not region.selector_xpath:
        raise ToolError("invalid_arguments", "There is no selector. Give selector_css, selector_xpath or both.")
    if region.attribute and region.extract == "html":
        raise ToolError("invalid_arguments", 'Both attribute and extract="html" are given. Keep one.')
    if region.selector_css:
        reader.selectors.css(region.selector_css, reader.document.root)
    if region.selector_xpath:
        reader.selectors.xpath(region.selector_xpath, reader.document.root)
    for written in region.transformations:
        parse_transformation(written)
