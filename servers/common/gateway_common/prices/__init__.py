"""Reads prices as shops write them."""

from gateway_common.prices._currencies import iso_code
from gateway_common.prices._reading import Price, find_prices, is_large_sum, labels_former_price, parse_price

__all__ = ["Price", "find_prices", "is_large_sum", "iso_code", "labels_former_price", "parse_price"]
