"""Tools for prices and exchange rates."""

import datetime
from decimal import Decimal
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from gateway_common import prices
from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset
from gateway_utility.rates import Rates
from gateway_utility.state import State

tools = Toolset("utility")

_DECIMALS = 6


class Price(TypedDict):
    amount: float | None
    currency: str | None
    currency_code: str | None


class Conversion(TypedDict):
    amount: float
    currency: str
    rate: float
    date: str
    offline: bool


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=1,
    examples=[
        Example({"text": "1.299,00 €"}, {"amount": 1299.0, "currency": "€", "currency_code": "EUR"}),
        Example({"text": "-$5.00"}, {"amount": -5.0, "currency": "$", "currency_code": None}),
    ],
)
async def parse_price(
    text: Annotated[str, Field(max_length=10_000), "A short text with a price, such as '$1,299.99' or '12,50 zł'."],
    currency_hint: Annotated[
        str | None, Field(max_length=1000), "An ISO code or nearby text, for a currency that is missing or unclear."
    ] = None,
) -> Price:
    """Extract the amount and currency from a price string in any locale's format. Gives the currency as written, and
    its ISO code where that is certain. The amount is null if there is no price."""
    price = prices.parse_price(text, currency_hint)
    amount = None if price.amount is None else float(price.amount)
    return Price(amount=amount, currency=price.currency, currency_code=price.code)


@tools.tool(
    read_only=True,
    open_world=True,
    time_ms=300,
    examples=[
        Example(
            {"amount": 100, "from_currency": "EUR", "to_currency": "USD", "date": "2024-01-02"},
            {"amount": 109.56, "currency": "USD", "rate": 1.0956, "date": "2024-01-02", "offline": False},
        )
    ],
)
async def convert_currency(
    call: Call[State],
    amount: Annotated[float, Field(ge=-1e21, le=1e21), "The sum of money to convert."],
    from_currency: Annotated[str, "The ISO code of its currency, such as USD."],
    to_currency: Annotated[str, "The ISO code of the currency wanted."],
    date: Annotated[datetime.date | None, "A past day as YYYY-MM-DD. Default: the latest rates."] = None,
) -> Conversion:
    """Convert money between about 30 currencies at the European Central Bank's reference exchange rates. Gives the
    converted amount, the rate and its date. offline is true if the bank was not reached and saved rates were used."""
    if date and date > datetime.date.today() + datetime.timedelta(days=1):  # Somewhere it is tomorrow already.
        raise ToolError("no_rate", f"{date} is in the future. Leave out date for the latest rates.")
    source, target = _code(from_currency), _code(to_currency)
    quote = await call.state.ecb.quote(date)
    rate = _per_euro(quote.rates, target) / _per_euro(quote.rates, source)
    return Conversion(
        amount=round(float(Decimal(str(amount)) * rate), _DECIMALS),
        currency=target,
        rate=float(f"{rate:.10g}"),
        date=quote.rates.day.isoformat(),
        offline=quote.is_fallback,
    )


def _code(written: str) -> str:
    if code := prices.iso_code(written.strip()):
        return code
    raise ToolError("unknown_currency", f"{written[:20]!r} does not name one currency. Give an ISO code, such as USD.")


def _per_euro(rates: Rates, code: str) -> Decimal:
    if code not in rates.per_euro:
        known = ", ".join(sorted(rates.per_euro))
        raise ToolError("no_rate", f"The ECB has no rate for {code} on {rates.day}. Use one of {known}.")
    return rates.per_euro[code]
