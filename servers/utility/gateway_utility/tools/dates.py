"""Tools for dates and time zones."""

from typing import Annotated

from pydantic import Field

from gateway_common.cpu import run_cpu
from gateway_common.reading.dates import Hints, Order, ParsedDate, parse
from gateway_common.tools import Example, Toolset

tools = Toolset("utility")

Written = Annotated[str, Field(max_length=500), "A date, such as '3 March 2026 5pm', '2 days ago' or a Unix time."]
DateOrder = Annotated[Order | None, "How to read a date such as 03/04/2026. Default: MDY, or DMY with dots."]
Language = Annotated[str | None, "The text's language, such as de or en-GB. Default: any of 21 common ones."]


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=20,
    examples=[
        Example(
            {"text": "03/04/2026"},
            {"iso": "2026-03-04", "ambiguous": True, "date_order": "MDY", "alternative": "2026-04-03"},
        )
    ],
)
async def parse_date(
    text: Written,
    date_order: DateOrder = None,
    language: Language = None,
    tz: Annotated[str | None, "The time zone of a time that names none, and of 'today'."] = None,
    relative_to: Annotated[str | None, "The ISO 8601 moment that 'yesterday' counts from. Default: now."] = None,
) -> ParsedDate:
    """Parse a date or time written in natural language or any common format into ISO 8601. For an ambiguous date it
    says which reading it took, and gives the alternative."""
    return await run_cpu(parse, text, Hints(date_order, language, tz, relative_to))


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=20,
    examples=[Example({"date": "2026-07-01T12:00:00Z", "tz": "Europe/Paris"}, {"iso": "2026-07-01T14:00:00+02:00"})],
)
async def normalize_timezone(
    date: Written,
    tz: Annotated[str, Field(min_length=1), "The zone to convert to, such as Europe/Paris, UTC or +05:30."],
    from_tz: Annotated[str | None, "The zone of a date that names none. Default: UTC."] = None,
    date_order: DateOrder = None,
    language: Language = None,
) -> ParsedDate:
    """Convert a date and time to another time zone, with daylight saving time. Gives ISO 8601 with the offset, and a
    note on anything that was assumed."""
    return await run_cpu(parse, date, Hints(date_order, language, from_tz), tz)
