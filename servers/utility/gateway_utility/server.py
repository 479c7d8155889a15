"""The utility server: its toolsets, in the order in which they are listed."""

from gateway_common.server import serve
from gateway_utility.state import Settings, lifespan
from gateway_utility.tools import dates, money, patterns, validation

TOOLSETS = [patterns.tools, dates.tools, money.tools, validation.tools]


def main() -> None:
    serve("utility", TOOLSETS, settings=Settings, lifespan=lifespan)
