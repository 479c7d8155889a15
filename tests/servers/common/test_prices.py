from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway_common.prices import find_prices, parse_price


@pytest.mark.parametrize(
    ("text", "amount", "currency", "code"),
    [
        ("$49.99", "49.99", "$", None),
        ("1.234,56 €", "1234.56", "€", "EUR"),
        ("CHF 1'250.–", "1250", "CHF", "CHF"),
        ("349,- Kč", "349", "Kč", "CZK"),
        ("₹1,23,456.50", "123456.50", "₹", "INR"),
        ("Rs. 499", "499", "Rs", None),
        ("42€90", "42.90", "€", "EUR"),
        ("42€ 90", "42.90", "€", "EUR"),
        ("42 € 39 €", "42", "€", "EUR"),
        ("$.75", "0.75", "$", None),
        ("€0.125", "0.125", "€", "EUR"),
        ("KD 1.250", "1.25", "KD", "KWD"),
        ("税込1,980円です", "1980", "円", "JPY"),
        ("١٢٫٥٠ ر.س.\u200f", "12.5", "ر.س.", "SAR"),
        ("US $12.50", "12.5", "$", "USD"),
        ("$5 CAD", "5", "CAD", "CAD"),
        ("AUD $5", "5", "AUD", "AUD"),
        ("$5 ALL SIZES", "5", "$", None),
        ("-$5.00", "-5", "$", None),
        ("$-5.00", "-5", "$", None),
        ("Discount: −3,50 €", "-3.5", "€", "EUR"),
        ("-12.5", "-12.5", None, None),
        ("Mug - $5.00", "5", "$", None),
        ("$5-$10", "5", "$", None),
        ("$1.2M", "1200000", "$", None),
        ("£3 billion", "3000000000", "£", "GBP"),
        ("2,5 Mio. €", "2500000", "€", "EUR"),
        ("$5 M", "5", "$", None),
        ("-20% 16,00 €", "16", "€", "EUR"),
        ("2 for $7", "7", "$", None),
        ("Size 2 $5.00", "5", "$", None),
        ("$5, 10 items left", "5", "$", None),
        ("RRP £30, ours £24", "24", "£", "GBP"),
        ("Regular price $60 Sale price $45", "45", "$", None),
        ("De R$ 60,00 por R$ 45,00", "45", "R$", "BRL"),
        ("$5 off, now $45", "45", "$", None),
        ("1.5万円", "15000", "円", "JPY"),
        ("₹2.5 lakh", "250000", "₹", "INR"),
        ("Was £30", "30", "£", "GBP"),
        ("Kleid 39,90", "39.9", None, None),
        ("Free", "0", None, None),
        ("Free shipping", None, None, None),
        ("2026-03-04", None, None, None),
        ("", None, None, None),
    ],
)
def test_a_price_is_read_as_a_shopper_would(text, amount, currency, code):
    price = parse_price(text)
    assert (price.amount, price.currency, price.code) == (amount and Decimal(amount), currency, code)


@pytest.mark.parametrize(
    ("text", "hint", "currency", "code"),
    [
        ("5", "SEK", "SEK", "SEK"),
        ("5", "TRY", "TRY", "TRY"),
        ("5", "TRY IT ON", None, None),
        ("5", "Price in €", "€", "EUR"),
        ("$5", "cad", "$", "CAD"),
        ("¥5", "JPY", "¥", "JPY"),
        ("5 kr", "NOK", "kr", "NOK"),
        ("$5", "EUR", "$", None),
        ("€5", "USD", "€", "EUR"),
    ],
)
def test_a_hint_fills_gaps_and_never_overrules_the_text(text, hint, currency, code):
    price = parse_price(text, hint)
    assert (price.currency, price.code) == (currency, code)


def test_every_marked_number_is_found_in_order():
    found = find_prices("Model 7: 10 € -20 €, 3 left,\n or $ 9.50")
    assert [(price.text, price.amount) for price in found] == [("10 €", 10), ("20 €", 20), ("$ 9.50", Decimal("9.5"))]


@settings(derandomize=True, deadline=None)
@given(
    st.decimals(min_value=-(10**9), max_value=10**9, places=2),
    st.sampled_from([",.", ".,", " ,", "\u202f,", "'."]),
    st.sampled_from(["{sign}${number}", "{sign}{number}\xa0€", "Total: {sign}{number} PLN", "EUR {sign}{number}"]),
)
def test_an_amount_survives_any_local_notation(amount, separators, layout):
    number = f"{abs(amount):,.2f}".translate(str.maketrans(",.", separators))
    assert parse_price(layout.format(sign="-" if amount < 0 else "", number=number)).amount == amount


@settings(derandomize=True, deadline=None)
@given(st.text("0123456789.,' -€$%kM٣²R", max_size=40))
def test_any_text_gives_a_finite_amount_or_none(text):
    amount = parse_price(text).amount
    assert amount is None or amount.is_finite()
