"""Works out which rows of a view are new, given the view before it.

Neither the element nor the text identifies a row: lists reuse their elements, and rows may look alike. Its place does,
until a list that estimates heights moves its rows. So the place is believed where the text bears it out, and otherwise
the nearest overlap of the two views is.
"""

from dataclasses import dataclass
from typing import Any

_SAME_PLACE = 2  # Pixels.


@dataclass(frozen=True)
class Row:
    index: int | None
    """The number that the grid gives it, if any."""
    x: float
    y: float
    """From the top of the whole list."""
    height: float
    cells: dict[str, Any]


def new_rows(before: list[Row], now: list[Row]) -> tuple[list[Row], bool]:
    """Also whether the two views agree. If they do not, the rows below the last known place are given."""
    if not before or not now:
        return now, True
    last, first = before[-1], now[0]
    if all(row.index for row in (*before, *now)):
        known = {row.index for row in before}
        return [row for row in now if row.index not in known], True
    is_apart = first.y >= last.y + last.height - _SAME_PLACE
    for start in sorted(range(len(before)), key=lambda start: _distance(before[start], first)):
        pairs = list(zip(before[start:], now, strict=False))
        same = sum(old.cells == new.cells for old, new in pairs)
        if _distance(before[start], first) < _SAME_PLACE and same * 2 > len(pairs):  # A few may be live values.
            return now[len(pairs) :], True
        if same == len(before) - start > is_apart:
            return now[same:], True
    return [row for row in now if row.y > last.y + last.height / 2], is_apart


def _distance(one: Row, other: Row) -> float:
    return abs(one.y - other.y) + abs(one.x - other.x)
