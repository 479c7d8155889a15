"""The marks that stand for currencies, and the ISO 4217 codes that they mean."""

import re

from price_parser._currencies import CURRENCIES
from price_parser.parser import OTHER_CURRENCY_SYMBOLS, SAFE_CURRENCY_SYMBOLS

# Marks that shops use for one currency. Shared ones, such as $, ¥, kr and Rs, are absent on purpose.
_OWN_MARKS = {
    "AED": "د.إ", "AMD": "֏ դր", "ARS": "AR$", "AUD": "A$ AU$", "AZN": "₼", "BAM": "KM", "BDT": "৳", "BGN": "лв",
    "BRL": "R$", "CAD": "CA$ CDN$", "CLP": "CL$", "CNY": "CN¥ RMB", "COP": "CO$", "CRC": "₡", "CZK": "Kč",
    "DOP": "RD$", "EUR": "€ euro евро", "GBP": "£ ￡", "GEL": "₾", "GHS": "GH₵ ₵", "HKD": "HK$", "HUF": "Ft",
    "IDR": "Rp", "ILS": "₪", "INR": "₹", "JMD": "J$", "JPY": "円 JP¥", "KES": "KSh", "KHR": "៛", "KRW": "₩ ￦ 원",
    "KWD": "KD د.ك", "KZT": "₸ тңг", "LAK": "₭", "MNT": "₮", "MXN": "MX$", "MYR": "RM", "NGN": "₦", "NZD": "NZ$",
    "PEN": "S/", "PHP": "₱", "PLN": "zł", "PYG": "₲", "RUB": "₽", "SAR": "ر.س", "SGD": "S$", "THB": "฿ บาท",
    "TRY": "₺ TL", "TTD": "TT$", "TWD": "NT$", "TZS": "TSh", "UAH": "₴ грн", "UGX": "USh", "USD": "US$",
    "UYU": "$U", "VND": "₫ đ VNĐ",
}  # fmt: skip
_SHARED_MARKS = ["元", "＄", "Kr", "dollars", "dollar", "Euro", "EURO", "Eur", "usd", "gbp", "chf", "Руб", "Грн"]
_ALSO_WRITTEN = {"$": "CLP COP MXN", "¥": "CNY JPY", "руб": "BYN RUB", "р": "BYN RUB", "rs": "INR LKR NPR PKR"}
_NEWER_CODES = {"BYN", "MRU", "SLE", "STN", "VES", "XCG", "ZMW", "ZWG"}
_CODES = (CURRENCIES.keys() | _NEWER_CODES) - {"XXX"}
_CODE_OF = {mark.casefold(): code for code, marks in _OWN_MARKS.items() for mark in marks.split()}

_LETTER = r"[^\W\d_\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]"  # Of scripts that put spaces between words.
_ROUBLE_ENDING = "(?:л[ьяеи]й?)"


def _any_of(marks: set[str]) -> str:
    """A mark that starts or ends with a letter must not be part of a word: "Kleid" holds no lei."""
    ordered = sorted(marks, key=lambda mark: (-len(mark), mark))
    ends = {True: f"(?!{_LETTER})", False: ""}
    patterns = {mark: re.escape(mark) + ends[bool(re.match(_LETTER, mark[-1]))] for mark in ordered}
    words = "|".join(pattern for mark, pattern in patterns.items() if re.match(_LETTER, mark))
    signs = "|".join(pattern for mark, pattern in patterns.items() if not re.match(_LETTER, mark))
    inflected = f"руб(?={_ROUBLE_ENDING})|euro(?=s)"
    return rf"(?<!{_LETTER})(?:{inflected}|{words})|{signs}"


_MARKS = {
    mark.strip(" \u200f")
    for marks in (
        SAFE_CURRENCY_SYMBOLS,
        OTHER_CURRENCY_SYMBOLS,
        _CODES,
        _SHARED_MARKS,
        *map(str.split, _OWN_MARKS.values()),
    )
    for mark in marks
}
MARK = re.compile(_any_of(_MARKS - {""}))


def is_word(mark: str) -> bool:
    """Whether a mark is also everyday text, and so counts only beside a number: "ALL SIZES", "TRY IT"."""
    return mark in {"ALL", "TOP", "TRY", "CUP", "PEN", "GEL", "MAD", "BOB", "SOS", "MOP", "RUB", "AMD", "PHP"} or (
        mark.isascii() and mark.isalpha() and len(mark) <= 2
    )


def iso_code(mark: str | None, hint: str | None = None) -> str | None:
    """The code that a mark certainly means. A `hint` that is a code settles a mark that its currency uses."""
    if not mark:
        return None
    if mark.upper() in _CODES:
        return mark.upper()
    plain = _plain(mark)
    hinted = (hint or "").strip().upper()
    if hinted in _CODES and (plain in _marks_of(hinted) or hinted in _ALSO_WRITTEN.get(plain, "").split()):
        return hinted
    return _CODE_OF.get(plain)


def has_three_decimals(code: str | None) -> bool:
    return code in CURRENCIES and CURRENCIES[code]["d"] == 3


def _plain(mark: str) -> str:
    return mark.casefold().rstrip(".\u200f").replace("￥", "¥").replace("＄", "$")


def _marks_of(code: str) -> set[str]:
    if code not in CURRENCIES:
        return set()
    facts = CURRENCIES[code]
    marks = {_plain(mark) for mark in (facts["s"], facts["sn"], *facts.get("sn2", ()))}
    return marks | {mark[-1] for mark in marks if mark[-1:] in ("$", "£")}
