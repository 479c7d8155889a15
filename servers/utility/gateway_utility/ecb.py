"""Gets exchange rates from the European Central Bank, or else from the newest copy at hand."""

import logging
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import anyio
import anyio.to_thread

from gateway_common.config import data_dir
from gateway_common.errors import ToolError
from gateway_common.files import write_atomically
from gateway_common.web.fetch import Fetcher
from gateway_utility.rates import UNREADABLE, Rates, read_bundled, read_daily, read_history

_FOLDER = "https://www.ecb.europa.eu/stats/eurofxref"
_DAILY, _HISTORY = "eurofxref-daily.xml", "eurofxref-hist.zip"
_FETCH_SECONDS = 8  # Short, since there is a fallback.
_FRESH_SECONDS = 3600
_SECONDS_BEFORE_RETRY = 60

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Quote:
    rates: Rates
    is_fallback: bool
    """The bank was not reached, so it may have published rates nearer to the day that was asked for."""


class Ecb:
    def __init__(self, fetcher: Fetcher | None, mirror: str | None) -> None:
        self._fetcher = fetcher
        self._mirror = mirror
        self._downloads: dict[str, tuple[float, bytes | None]] = {}
        self._lock = anyio.Lock()

    async def quote(self, day: date | None) -> Quote:
        newest = await anyio.to_thread.run_sync(read_bundled, date.max)
        assert newest is not None
        if day is not None and day <= newest.day:
            if (past := await anyio.to_thread.run_sync(read_bundled, day)) is None:
                raise ToolError("no_rate", "The ECB's rates begin on 1999-01-04. Give a later date.")
            return Quote(past, is_fallback=False)

        def read(body: bytes) -> Rates | None:
            return read_daily(body) if day is None else read_history(body, day)

        name = _DAILY if day is None else _HISTORY
        if (body := await self._download(name, read)) and (rates := await anyio.to_thread.run_sync(read, body)):
            return Quote(rates, is_fallback=False)
        with suppress(OSError, *UNREADABLE):
            if (saved := read((data_dir("utility") / name).read_bytes())) and saved.day > newest.day:
                return Quote(saved, is_fallback=True)
        return Quote(newest, is_fallback=True)

    async def _download(self, name: str, check: Callable[[bytes], object]) -> bytes | None:
        """The file, or None if it cannot be had. Either outcome is remembered for a while."""
        if self._fetcher is None:
            return None
        async with self._lock:
            expiry, body = self._downloads.get(name, (-math.inf, None))
            if anyio.current_time() < expiry:
                return body
            url = f"{(self._mirror or _FOLDER).rstrip('/')}/{name}"
            try:
                page = await self._fetcher.get_page(url, trusted=bool(self._mirror), timeout=_FETCH_SECONDS, retries=0)
                await anyio.to_thread.run_sync(check, page.body)
            except (ToolError, *UNREADABLE) as error:
                logger.warning("Using saved rates, since %s is not available: %s", name, error)
                self._downloads[name] = anyio.current_time() + _SECONDS_BEFORE_RETRY, None
                return None
            self._downloads[name] = anyio.current_time() + _FRESH_SECONDS, page.body
            _save(name, page.body)
            return page.body


def _save(name: str, body: bytes) -> None:
    with suppress(OSError):  # A read-only disk costs only the fallback's freshness.
        write_atomically(data_dir("utility") / name, body, private=True)
