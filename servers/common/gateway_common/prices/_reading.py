"""Finds the numbers in a text, pairs them with currency marks, and picks the one that is the price."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from gateway_common.prices._currencies import MARK, has_three_decimals, is_word, iso_code

_NUMBER = re.compile(
    r"""
    (?<!\d) (?:
        (?P<whole>
            [1-9]\d? (?:,\d\d){1,5} ,\d{3} (?!\d)                                  # Lakhs: 1,23,456
          | (?!0) \d{1,3} (?P<gap>\ ?[.,]\ ?|[ '’]) \d{3} (?:(?P=gap)\d{3}){0,6} (?![\d%])
          | \d+
        )
        (?: [.,] (?P<fraction>\d+)
          | (?:\ ?[.,]\ ?|\ ?€\ ?(?=\d\d(?![.,]\d|\ ?€))) (?P<cents>\d\d) (?!\d|[.,]\d|\ ?%|\ (?!euro)[a-z]{4})
        )?
      | (?<![\w.]) (?: \. | (?<![^\ $€£(−-]) , ) (?P<bare>\d\d?) (?![.,]?\d)
    )
    """,
    re.VERBOSE,
)
_SCALE_WORDS = {
    3: "k thousand", 4: "万 萬 만", 5: "lakh lakhs", 6: "m million mio", 7: "crore crores", 8: "億 亿 억",
    9: "b bn billion mrd", 12: "trillion",
}  # fmt: skip
_POWERS = {word: power for power, words in _SCALE_WORDS.items() for word in words.split()}
_SCALE = re.compile(
    r"(?:k|K|m|M|B| ?(?i:thousand|million|billion|trillion|mio\.?|mrd\.?|bn|lakhs?|crores?))(?![\w²³])"
    r"| ?[万萬만億亿억](?! ?\d)"
)
_ENDS_IN_SCALE = re.compile(r"\d ?(?:[mb]n?|[mb]illion|trillion|mio|mrd|crores?)\b", re.IGNORECASE)
_NO_CENTS = re.compile(r"(?:[.,:] ?[-–—]{1,2}|[.,](?= ))? ?")
_BEFORE_NUMBER = re.compile(r"[.:]? ?[-−–]?")
_MINUS = re.compile(r"(?:(?:^|[ (:=])[-–]|− ?)$")
_LETTER_MARK = re.compile(r"(R) ?[\d .,]+|[\d .,]+ (L)")  # The rand and the lek or leu, when nothing else is said.
_MONTHS = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
_DATE = re.compile(
    rf"(?:\d\d? )?(?:{_MONTHS}|nov(?:ember)?|dec(?:ember)?)[.,]? (?:\d\d?,? )?\d{{4}}"
    r"|\d{1,4}([-/.])\d\d?\1(?:\d\d|\d{4})",
    re.IGNORECASE,
)
_FORMER_LABEL = re.compile(
    r"(?:\b(?:was|rrp|msrp|m\.?r\.?p|uvp|statt|vorher|avant|antes|было|compare at|originally|reg"
    r"|(?:regular|list|original|old|retail) price)|^de|参考価格|通常価格|定価|原价|정가)\W{0,3}$",
    re.IGNORECASE,
)
_SAVING_BEFORE = re.compile(r"\bsave\W{0,3}$", re.IGNORECASE)
_SAVING_AFTER = re.compile(r" off\b", re.IGNORECASE)
_FREE = re.compile(r"\bfree\b(?! (?:shipping|delivery|returns))", re.IGNORECASE)
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202b\u202c\u2060\ufeff"))
_SAME_AS = _INVISIBLE | str.maketrans("٫٬，．", ".,,.")
_REACH = 12  # Characters on each side of a number in which its mark can stand.
_LABEL_REACH = 24
_MOST_DIGITS = 30


@dataclass(frozen=True)
class Price:
    amount: Decimal | None
    currency: str | None
    """As written, such as `$` or `EUR`."""
    code: str | None = None
    """The ISO 4217 code, where the text or the hint leaves no doubt."""
    text: str = ""
    """The part of the text that was read, with its spaces normalised."""


@dataclass(frozen=True)
class _Found:
    price: Price
    superseded: bool
    """Labelled as a former price or a saving."""


def parse_price(text: str, currency_hint: str | None = None) -> Price:
    """Read the price in a short text: the first number with a currency beside it, or else the first number.

    `currency_hint` is an ISO code or nearby text. It supplies a missing currency and settles a shared mark.
    """
    text, hint = _tidy(text), _tidy(currency_hint or "")
    found = list(_scan(text, hint))
    marked = [each for each in found if each.price.currency]
    if marked:
        return min(marked, key=lambda each: (each.superseded, is_large_sum(each.price))).price
    currency = _loose_mark(text) or _loose_mark(hint)
    if found and not _DATE.fullmatch(text):
        if not currency and (letter := _LETTER_MARK.fullmatch(text)):
            currency = letter[1] or letter[2]
        return replace(found[0].price, currency=currency, code=iso_code(currency, hint))
    return Price(Decimal(0) if _FREE.search(text) else None, currency, iso_code(currency, hint))


def find_prices(text: str, currency_hint: str | None = None) -> list[Price]:
    """Every number that has a currency beside it, in order."""
    return [each.price for each in _scan(_tidy(text), currency_hint or "") if each.price.currency]


def is_large_sum(price: Price) -> bool:
    """Whether it is written like `$5 million`, which in a sentence is more often a turnover or a fund than a price."""
    return bool(price.amount and price.amount >= 10**6 and _ENDS_IN_SCALE.search(price.text))


def labels_former_price(text: str) -> bool:
    """Whether a text ends in words such as `Was` or `List price:`."""
    return bool(_FORMER_LABEL.search(text, max(0, len(text) - _LABEL_REACH)))


def _tidy(text: str) -> str:
    return " ".join(text.translate(_SAME_AS).split())


def _scan(text: str, hint: str) -> Iterator[_Found]:
    taken = 0  # A mark belongs to one number.
    for number in _NUMBER.finditer(text):
        if text[number.end() : number.end() + 2].lstrip().startswith("%") or len(number[0]) > _MOST_DIGITS:
            continue
        before = _marks_before(text, number.start(), taken)
        scale = _SCALE.match(text, number.end())
        end = scale.end() if scale else number.end()
        after = _mark_after(text, end, has_one=bool(before))
        marks = [mark[0] for mark in (*before, after) if mark] or (["€"] if "€" in number[0] else [])
        currency = _most_telling(marks)
        start = before[0].start() if before else number.start()
        code = iso_code(currency, hint) or iso_code(text[start : number.start()].replace(" ", ""))
        if currency == "$" and not code:
            code = iso_code(text[max(0, start - 3) : start].strip() + "$") if text[start - 1 : start] == " " else None
        amount = _amount(number, decimal_first=bool(scale and currency) or has_three_decimals(code or hint.upper()))
        if scale and currency:
            amount *= 10 ** _POWERS[scale[0].lower().strip(" .")]
        lead = text[max(0, start - _REACH) : start]
        is_range = bool(taken) and not text[taken:start].strip(" -–")
        if not is_range and (_MINUS.search(lead) or (before and text[number.start() - 1] in "-−–")):
            amount = -amount
        taken = after.end() if after else end
        is_saving = bool(_SAVING_BEFORE.search(lead) or _SAVING_AFTER.match(text, taken))
        is_former = labels_former_price(text[max(0, start - _LABEL_REACH - 1) : start])
        yield _Found(Price(amount, currency, code, text[start:taken]), is_saving or is_former)


def _marks_before(text: str, position: int, earliest: int) -> list[re.Match[str]]:
    """The marks that lead up to a number: one, or two as in `NZD $`."""
    marks: list[re.Match[str]] = []
    for mark in reversed(list(MARK.finditer(text, max(earliest, position - _REACH), position))):
        if not _BEFORE_NUMBER.fullmatch(text, mark.end(), position) or (marks and is_word(mark[0])):
            break
        marks.insert(0, mark)
        position = mark.start()
    return marks[-2:]


def _mark_after(text: str, position: int, *, has_one: bool) -> re.Match[str] | None:
    gap = _NO_CENTS.match(text, position)
    mark = MARK.match(text, gap.end() if gap else position)
    if not mark:
        return None
    following = text[mark.end() : mark.end() + 2]
    if has_one:  # Only a code adds anything, as in `$5 CAD`.
        is_code = iso_code(mark[0]) == mark[0] and not is_word(mark[0])
        return mark if is_code and not following.strip()[:1].isdigit() else None
    opens_the_next = text[mark.start() - 1] == " " and following[:1].isdigit()  # "2 $5.00"
    return None if opens_the_next else mark


def _most_telling(marks: list[str]) -> str | None:
    """The first mark that names one currency, so `NZD` and not `$`."""
    return min(marks, key=lambda mark: iso_code(mark) is None, default=None)


def _loose_mark(text: str) -> str | None:
    """A currency anywhere in a text that may say other things too."""
    if marked := find_prices(text):
        return marked[0].currency
    return _most_telling([mark for mark in MARK.findall(text) if not is_word(mark) or mark == text.rstrip(".")])


def _amount(number: re.Match[str], *, decimal_first: bool) -> Decimal:
    """Three digits after one separator are thousands, unless `decimal_first`, as for a dinar or `$1.250M`."""
    groups = re.findall(r"\d+", number["whole"] or "0")
    fraction = number["fraction"] or number["cents"] or number["bare"]
    if decimal_first and not fraction and len(groups) == 2 and number["gap"] == ".":
        fraction = groups.pop()
    return Decimal("".join(groups) + (f".{fraction}" if fraction else ""))
