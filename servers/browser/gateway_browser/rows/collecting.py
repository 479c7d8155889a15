"""Scrolls through a list a screen at a time, and keeps each row once."""

import re
from collections import Counter
from typing import Any

import anyio

from gateway_browser.rows.joining import Row, new_rows
from gateway_browser.rows.view import RowList, View
from gateway_common.browser.activity import Activity
from gateway_common.tools import Progress

MAX_SECONDS = 240
_STEP = 0.75  # Of a screen, so that each view overlaps the last.
_REQUEST_SECONDS = 5
_POLL_SECONDS = 0.03
_FRUITLESS_WAITS = 3
_MIN_LOOKS = 4  # On a busy machine, a single look may take all the time that there is.
_PLACEHOLDER = re.compile(r"(?:loading|please wait)?[\s.…]*", re.IGNORECASE)


class Collector:
    """One pass through a list, which may take several calls."""

    def __init__(self, rows: RowList, activity: Activity) -> None:
        self._list = rows
        self._activity = activity
        self._view: View | None = None
        self._before: list[Row] = []
        self._waiting: list[Row] = []
        self._columns: dict[str, str] = {}
        self._indexes: set[int] = set()
        self._total = self._disagreements = self._fruitless_waits = 0
        self._is_exhausted = False

    @property
    def reached_end(self) -> bool:
        return self._is_exhausted and not self._waiting

    async def collect(self, max_rows: int, patience: float, progress: Progress) -> list[dict[str, Any]]:
        """The next rows. `patience` is how many seconds the page gets to draw or load more."""
        give_up = anyio.current_time() + MAX_SECONDS
        self._is_exhausted = False
        while len(self._waiting) <= max_rows and not self._is_exhausted and anyio.current_time() < give_up:
            await self._advance(patience)
            await progress(self._total, message=f"{self._total:,} rows")
        taken, self._waiting = self._waiting[:max_rows], self._waiting[max_rows:]
        names = self._names()
        return [{names.get(key, key): value for key, value in row.cells.items()} for row in taken]

    def warnings(self, rows: list[dict[str, Any]]) -> list[str]:
        told = []
        if not self.reached_end:
            told.append("There are more rows. Call again with resume to go on.")
        elif self._view and not self._view.at_bottom:
            told.append("The list stopped scrolling before its end, so rows may be missing. Take a snapshot.")
        elif self._view and self._view.declared > self._total:
            advice = "It may have further pages, or need a longer wait_ms."
            told.append(f"The grid says that it has {self._view.declared:,} rows, not {self._total:,}. {advice}")
        columns = self._view.declared_columns if self._view else 0
        if columns > len(self._columns) > 0:
            told.append(f"The grid has {columns} columns, but showed {len(self._columns)}.")
        elif columns and (short := sum(len(row) < len(self._columns) for row in rows)):
            told.append(f"{short:,} rows lack some columns. Their cells are merged, or need a longer wait_ms.")
        if self._disagreements:
            told.append("Rows changed or moved while they were read, so some may be missing or repeated.")
        if blank := sum(map(_is_placeholder, rows)):
            told.append(f"{blank:,} rows were empty or still loading. Check fields, or raise wait_ms.")
        return told

    async def _advance(self, patience: float) -> None:
        last = self._view
        self._activity.reset()
        if last and last.at_bottom:
            view = await self._grown(last, patience)
        else:
            view = await self._drawn(last.top + max(1, last.visible * _STEP) if last else 0, patience)
        new, agree = new_rows(self._before, view.rows)
        new = [row for row in new if row.index not in self._indexes]  # A pinned row is in every view.
        self._indexes.update(row.index for row in new if row.index)
        self._columns |= view.columns
        self._disagreements += not agree
        self._total += len(new)
        self._waiting += new
        self._view, self._before = view, view.rows or self._before
        self._is_exhausted = bool(last and not new and view.top <= last.top and view.height <= last.height)

    async def _drawn(self, top: float | None, patience: float) -> View:
        """The view at `top`, once the page has drawn it."""
        # A list with gaps or empty rows never looks finished, and is not waited for at length each time.
        is_hasty = self._fruitless_waits >= _FRUITLESS_WAITS
        give_up = anyio.current_time() + patience / (5 if is_hasty else 1)
        view, looks = await self._list.view(top), 0
        while True:
            looks += 1
            if self._activity.is_busy():
                await self._activity.quiet(_REQUEST_SECONDS)
                self._activity.reset()
                view = await self._list.view()
            earlier, view = view, await self._list.view()
            if view.rows == earlier.rows and self._looks_finished(view):
                self._fruitless_waits = 0
                return view
            if anyio.current_time() > give_up and (is_hasty or looks >= _MIN_LOOKS):
                self._fruitless_waits += 1
                return view
            await anyio.sleep(_POLL_SECONDS)

    async def _grown(self, last: View, patience: float) -> View:
        """The view at the bottom, once more has loaded or the time is up."""
        give_up = anyio.current_time() + patience
        while (await self._list.view()).height == last.height and anyio.current_time() < give_up:
            await anyio.sleep(_POLL_SECONDS)
        await self._activity.quiet(_REQUEST_SECONDS)
        return await self._drawn(None, patience / 5)

    def _looks_finished(self, view: View) -> bool:
        if not view.rows or any(_is_placeholder(row.cells) for row in view.rows):
            return False
        if view.declared_columns and any(len(row.cells) < len(self._columns | view.columns) for row in view.rows):
            return False
        last = view.rows[-1]
        fills_view = last.y + 1.5 * last.height >= view.top + view.visible or (view.at_bottom and view.top == 0)
        return fills_view and new_rows(self._before, view.rows)[1]

    def _names(self) -> dict[str, str]:
        """Each column's heading, made unique, or its number if it has none."""
        names, seen = {}, Counter[str]()
        for key in sorted(self._columns, key=int):
            seen[name := self._columns[key] or f"column_{key}"] += 1
            names[key] = name if seen[name] == 1 else f"{name}_{seen[name]}"
        return names


def _is_placeholder(cells: dict[str, Any]) -> bool:
    return all(value is None or _PLACEHOLDER.fullmatch(str(value)) for value in cells.values())
