"""Reads prices as shops write them."""

from gateway_common.prices._currencies import iso_code
from gateway_common.prices._reading import Price, find_prices, labels_former_price, parse_price

__all__ = ["Price", "find_prices", "iso_code", "labels_former_price", "parse_price"]
