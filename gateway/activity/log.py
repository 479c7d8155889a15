"""Takes entries without making anybody wait, writes them in batches, and reads them back."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import itertools
import logging
import secrets
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from gateway.activity.config_changes import Document, changes
from gateway.activity.entries import EVERYTHING, SUCCESSES, Entry, Filter, Grouping, Kind, Page, Totals
from gateway.activity.excerpts import Excerpt
from gateway.context import OWNER, Caller
from gateway.errors import StoreUnavailable
from gateway.files import digest, stamp
from gateway.protocol.codec import dumps_text
from gateway.settings.config import Config

if TYPE_CHECKING:
    from gateway.activity.store import Store

logger = logging.getLogger(__name__)

GATHER_SECONDS = 0.1
RETRY_SECONDS = 2.0
# While the store cannot be written, this many entries wait in memory.
MAX_WAITING = 5000
# How long the counts of `successes` go without what other gateways have added.
RECOUNT_SECONDS = 300.0
MAX_NAME_CHARS = 200
MAX_DETAIL_CHARS = 1000


class Contents(NamedTuple):
    """What is kept of a call under `"activity": "arguments"`, and the config whose secrets it may hold."""

    arguments: Excerpt
    result: Excerpt
    config: Config


Waiting = list[tuple[Entry, Contents | None]]


class Activity:
    """Adding never fails and never waits. Reading raises `StoreUnavailable` if the file cannot be used."""

    def __init__(self, config: Callable[[], Config]) -> None:
        self.observers: list[Callable[[], None]] = []
        """Told when this gateway has written entries. Those of other gateways show only by reading."""
        self._config = config
        self._ids = map(f"{secrets.token_hex(5)}{{:07x}}".format, itertools.count())
        self._waiting: Waiting = []
        self._lost = 0
        self._problem: StoreUnavailable | None = None
        self._writer: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()
        self._successes: Counter[str] = Counter()
        self._recount_at = 0.0
        self._is_closed = False

    def new_id(self) -> str:
        return next(self._ids)

    def add(self, entry: Entry, contents: Contents | None = None) -> None:
        if self._problem and len(self._waiting) >= MAX_WAITING:
            self._lost += 1
        elif not self._is_closed:
            self._waiting.append((entry, contents))
            if _is_success(entry):
                self._successes[entry.tool] += 1
            if self._writer is None:
                self._writer = asyncio.create_task(self._keep_writing())

    def note(
        self,
        kind: Kind,
        detail: str,
        caller: Caller | None = None,
        *,
        server: str = "",
        outcome: str = "ok",
        seconds: float = 0,
        id: str | None = None,
        origin: tuple[str, str, str] = ("", "", OWNER),
    ) -> None:
        """Add what is not a call. `detail` says it in a few words, and must hold neither arguments nor secrets.

        Any `outcome` but `ok` counts as a failure. Notes with the same `id` count once, whichever gateways make them.
        Without a `caller`, `origin` is what `origin_of` would give.
        """
        if self._config().settings.activity != "off":
            began, details = time.time() - seconds, dumps_text({"detail": detail[:MAX_DETAIL_CHARS]})
            who = origin_of(caller) if caller else origin
            run = caller.run if caller else None
            self.add(Entry(id or self.new_id(), began, kind, *who, server, kind, outcome, seconds, 0, run, details))

    def note_config(self, before: Document, after: Document, caller: Caller | None = None) -> None:
        path = self._config().source.path
        for server, detail in changes(before, after):
            self.note("config", detail, caller, server=server, id=digest(path, stamp(path), detail)[:17])

    async def read(self, wanted: Filter = EVERYTHING, *, limit: int | None = None, after: int = 0) -> Page:
        """The newest `limit` entries, of those written since the page whose cursor is `after`."""
        await self.flush()
        return await self._store.read(wanted, limit, after)

    async def totals(self, by: Grouping, wanted: Filter = EVERYTHING) -> list[Totals]:
        """Of the calls alone. The group with the most comes first."""
        await self.flush()
        return await self._store.totals(wanted, by)

    async def names(self, wanted: Filter = EVERYTHING) -> list[tuple[str, str]]:
        """Each pair of a server and a client among the newer entries."""
        return await self._store.names(wanted)

    async def successes(self) -> Mapping[str, int]:
        """How often each tool, by its full name, was used successfully. Cheap enough for every search; never fails."""
        if time.monotonic() >= self._recount_at and self._config().settings.activity != "off":
            self._recount_at = time.monotonic() + RECOUNT_SECONDS
            with contextlib.suppress(StoreUnavailable, OSError):
                await self.flush()
                self._successes = Counter(await self._store.successes())
                self._successes.update(entry.tool for entry, _ in self._waiting if _is_success(entry))
        return self._successes

    async def clear(self) -> int:
        """Delete all entries, and give their number."""
        await self.flush()
        self._successes.clear()
        return await self._store.clear()

    async def flush(self) -> None:
        """Write what is waiting. If that fails, it goes on waiting."""
        async with self._writing:
            batch, self._waiting = self._waiting, []
            if not batch:
                return
            try:
                await self._store.add(functools.partial(_finished, batch))
            except StoreUnavailable as error:
                if not self._problem and not _is_busy(error):
                    logger.warning("Calls go on, but are missing from the activity until this is mended. %s", error)
                self._problem, batch = error, batch + self._waiting
                self._waiting, self._lost = batch[:MAX_WAITING], self._lost + len(batch[MAX_WAITING:])
                return
            except Exception:
                logger.exception("Writing the activity failed")
                return
            lost, self._lost, self._problem = self._lost, 0, None
        if lost:
            self.note("gap", f"{lost:,} entries are missing, since the store could not be written", outcome="error")
        for observer in list(self.observers):
            observer()

    async def close(self) -> None:
        give_up = time.monotonic() + RETRY_SECONDS
        await self.flush()
        while self._waiting and (not self._problem or _is_busy(self._problem)) and time.monotonic() < give_up:
            await asyncio.sleep(GATHER_SECONDS / 2)
            await self.flush()
        self._is_closed = True
        if self._waiting and self._problem and _is_busy(self._problem):
            logger.warning("%d entries are missing from the activity. %s", len(self._waiting), self._problem)
        self._waiting = []
        if self._writer:
            self._writer.cancel()
            await asyncio.wait([self._writer])
        if store := vars(self).pop("_store", None):
            store.close()

    @functools.cached_property
    def _store(self) -> Store:
        from gateway.activity.store import Store  # Not at launch.

        return Store(self._config().source.home.activity)

    async def _keep_writing(self) -> None:
        try:
            while self._waiting:
                await asyncio.sleep(RETRY_SECONDS if self._problem and not _is_busy(self._problem) else GATHER_SECONDS)
                await self.flush()
        finally:
            self._writer = None


def origin_of(caller: Caller) -> tuple[str, str, str]:
    """The client's name, its project, and the caller's identity."""
    client = caller.client
    name = (caller.info and caller.info.get("name")) or client.name or ("unnamed" if client.is_connection else "http")
    folder = client.workspace.folder if client.workspace.picks_project else ""
    return str(name)[:MAX_NAME_CHARS], str(client.project or folder), caller.identity


def _is_success(entry: Entry) -> bool:
    return entry.kind == "call" and entry.outcome in SUCCESSES


def _is_busy(error: StoreUnavailable) -> bool:
    """Another gateway is writing, which passes."""
    return str(getattr(error.__cause__, "sqlite_errorname", "")).startswith("SQLITE_BUSY")


def _finished(batch: Waiting) -> list[Entry]:
    configs = {id(contents.config): contents.config for _, contents in batch if contents}
    if not configs:
        return [entry for entry, _ in batch]
    from gateway.activity.hiding import secrets_of, without_secrets  # Its patterns take a while to compile.

    known = {key: secrets_of(config) for key, config in configs.items()}

    def details(contents: Contents) -> str:
        return dumps_text(without_secrets(contents.arguments, contents.result, known[id(contents.config)]))

    return [entry._replace(details=details(contents)) if contents else entry for entry, contents in batch]
