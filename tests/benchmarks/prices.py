"""Accuracy on price strings: `.venv/bin/python tests/benchmarks/prices.py CASES`.

CASES holds one {"text", "currency_hint", "amount", "currency"} a line. A case is right if both of the last two are.
"""

import argparse
import json
from decimal import Decimal
from pathlib import Path

from price_parser import Price

from gateway_common.prices import parse_price


def misses(cases, read):
    for case in cases:
        price = read(case["text"], case["currency_hint"])
        if (price.amount, price.currency) != (case["amount"] and Decimal(case["amount"]), case["currency"]):
            yield f"{case['text']!r}: {price.amount} {price.currency}, labelled {case['amount']} {case['currency']}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    cases = [json.loads(line) for line in parser.parse_args().cases.read_bytes().splitlines()]
    for name, read in (("gateway", parse_price), ("price-parser", Price.fromstring)):
        wrong = list(misses(cases, read))
        print(f"{name}: {1 - len(wrong) / len(cases):.3f} of {len(cases)}", *wrong, sep="\n  ")
