"""Decides what runs in the background, how long a search waits for it, and what to answer meanwhile."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ._background import start
from ._catalog import Catalog
from ._documents import KEPT_INDEXES, Document, Ranking
from ._embedder import Embedder
from ._errors import ModelUnavailable, first_line

logger = logging.getLogger(__name__)

OnProgress = Callable[[str, float | None], object]

# Without a network, searches in a row should not each wait for another attempt at the download.
RETRY_AFTER_SECONDS = 60
LOADING = ("Loading the search model", None)
NOTHING_FITS = "No tool fits this query. Try other words, or fewer filters."
NOTHING_FITS_WELL = "No tool fits this query well; these are the nearest."


@dataclass(eq=False)
class _Work:
    """What has been started for one list of tools."""

    documents: list[Document]
    catalog: Future[Catalog]
    embedded: Future[Embedder] | None = None


@dataclass(frozen=True)
class _Failure:
    reason: str
    retry_at: float


class Engine:
    def __init__(self, folder: Path, backend: str, model: str | None) -> None:
        self._folder = folder
        self._backend = backend
        self._model = model
        self._indexed: deque[_Work] = deque(maxlen=KEPT_INDEXES)
        self._embedder: Embedder | None = None
        self._embedding = threading.Lock()
        self._failure: _Failure | None = None
        self._progress: tuple[str, float | None] = LOADING
        self._listeners: set[OnProgress] = set()
        self._closed = False

    async def search(
        self,
        documents: list[Document],
        query: str,
        limit: int,
        *,
        keep: Callable[[Document], bool] | None = None,
        patience: float | None = None,
        on_progress: OnProgress | None = None,
        without_model: str | None = None,
    ) -> Ranking:
        """`without_model` is a reason to go by keywords alone."""
        work = self._work_for(documents)
        embedder, reason = None, without_model
        if self._backend != "keyword" and not without_model:
            embedder, reason = await self._wait_for_embeddings(work, patience, on_progress)
        return await asyncio.wrap_future(start(lambda: self._rank(work, query, limit, keep, embedder, reason)))

    def prepare(self, documents: list[Document]) -> None:
        if documents and self._backend != "keyword" and all(work.documents is not documents for work in self._indexed):
            work = self._work_for(documents)
            start(lambda: self._embed(work, may_download=False))

    def close(self) -> None:
        self._closed = True
        if embedder := self._embedder:
            embedder.stop()

    def _work_for(self, documents: list[Document]) -> _Work:
        if work := next((work for work in self._indexed if work.documents is documents), None):
            self._indexed.remove(work)
        else:
            work = _Work(documents, start(lambda: Catalog(documents, self._folder)))
        self._indexed.append(work)
        return work

    async def _wait_for_embeddings(
        self, work: _Work, patience: float | None, on_progress: OnProgress | None
    ) -> tuple[Embedder | None, str | None]:
        """The embedder, or else the reason why there is none."""
        if failure := self._failure:
            if time.monotonic() < failure.retry_at:
                return None, failure.reason
            self._failure = work.embedded = None
        job = work.embedded = work.embedded or start(lambda: self._embed(work, may_download=True))
        if not job.done():
            await self._watch(job, patience, on_progress)
        if not job.done():
            message, fraction = self._progress
            done = "" if fraction is None else f", {fraction:.0%} done"
            return None, f"{message}{done}. Search again shortly to match by meaning too."
        if error := job.exception():
            work.embedded = None
            return None, _reason(error)
        return job.result(), None

    async def _watch(self, job: Future[Embedder], patience: float | None, on_progress: OnProgress | None) -> None:
        loop = asyncio.get_running_loop()
        finished = asyncio.Event()

        def on_loop(callback: Callable[[], object]) -> None:
            with suppress(RuntimeError):  # The loop may have closed since.
                loop.call_soon_threadsafe(callback)

        def listen(message: str, fraction: float | None) -> None:
            if on_progress is not None:
                on_loop(lambda: listen in self._listeners and on_progress(message, fraction))

        self._listeners.add(listen)
        if self._progress != LOADING:
            listen(*self._progress)
        job.add_done_callback(lambda _: on_loop(finished.set))
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(finished.wait(), patience)
        finally:
            self._listeners.discard(listen)

    # The methods below run on background threads.

    def _embed(self, work: _Work, *, may_download: bool) -> Embedder:
        with self._embedding:
            try:
                embedder = self._embedder or Embedder(self._folder, self._backend, self._model, self._report)
                self._embedder = embedder
                if self._closed:
                    embedder.stop()
                embedder.load(may_download=may_download)
                work.catalog.result().embed(embedder)
            except Exception as error:
                logger.debug("Search by meaning is unavailable", exc_info=error)
                self._drop(self._embedder)
                if may_download:
                    self._failure = _Failure(_reason(error), time.monotonic() + RETRY_AFTER_SECONDS)
                raise
            finally:
                self._progress = LOADING
            return embedder

    def _rank(
        self,
        work: _Work,
        query: str,
        limit: int,
        keep: Callable[[Document], bool] | None,
        embedder: Embedder | None,
        reason: str | None,
    ) -> Ranking:
        catalog = work.catalog.result()
        try:
            hits = catalog.rank(query, limit, keep, embedder.model if embedder else None)
        except ModelUnavailable as error:
            self._drop(embedder)
            work.embedded = None
            return self._rank(work, query, limit, keep, None, str(error))
        fit = "" if hits.convincing else NOTHING_FITS_WELL if hits.tools else NOTHING_FITS
        note = f"Searched by keywords only. {reason} {fit}" if reason else fit
        return Ranking(hits.tools, self._backend if embedder else "keyword", note.strip() or None)

    def _drop(self, embedder: Embedder | None) -> None:
        """The next attempt starts afresh."""
        if embedder:
            embedder.stop()
        if self._embedder is embedder:
            self._embedder = None

    def _report(self, message: str, fraction: float | None) -> None:
        self._progress = (message, fraction)
        for listener in self._listeners.copy():
            listener(message, fraction)


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, ModelUnavailable) else f"The search model failed: {first_line(error)}."
