"""Decides what runs in the background, how long a search waits for it, and what to answer meanwhile."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ._background import start
from ._catalog import Catalog
from ._documents import KEPT_INDEXES, Document, Matches
from ._embedder import Embedder
from ._errors import ModelUnavailable, first_line
from ._model_files import Report

logger = logging.getLogger(__name__)

# Without a network, searches in a row should not each wait for another attempt at the download.
RETRY_AFTER_SECONDS = 60
LOADING = ("Loading the search model", None)


@dataclass(eq=False)
class _Work:
    """What has been started for one list of tools."""

    documents: list[Document]
    catalog: Future[Catalog]
    embedded: Future[None] | None = None
    ready: Sequence[Embedder] = ()
    """The models that have embedded it so far. A search need not wait for the large one to use the small one."""


@dataclass(frozen=True)
class _Failure:
    reason: str
    retry_at: float


class Engine:
    def __init__(self, folder: Path, backend: str, models: Sequence[str]) -> None:
        self._folder = folder
        self._backend = backend
        self._models = models
        self._indexed: deque[_Work] = deque(maxlen=KEPT_INDEXES)
        self._embedders: dict[str, Embedder] = {}
        self._embedding = threading.Lock()
        self._failure: _Failure | None = None
        self._progress: tuple[str, float | None] = LOADING
        self._listeners: set[Report] = set()
        self._closed = False

    async def search(
        self,
        documents: list[Document],
        queries: list[str],
        limit: int,
        *,
        kept: list[int] | None = None,
        patience: float | None = None,
        on_progress: Report = lambda *_: None,
        without_model: str | None = None,
    ) -> Matches:
        """`on_progress` is called from any thread. `without_model` is a reason to go by keywords alone."""
        work = self._work_for(documents)
        ready: Sequence[Embedder] = ()
        reason = without_model
        if self._models and not without_model:
            reason = await self._wait_for_embeddings(work, patience, on_progress)
            ready = work.ready
        return await asyncio.wrap_future(start(lambda: self._rank(work, queries, limit, kept, ready, reason)))

    def prepare(self, documents: list[Document]) -> None:
        if documents and self._models and all(work.documents is not documents for work in self._indexed):
            work = self._work_for(documents)
            start(lambda: self._embed(work, may_download=False))

    def close(self) -> None:
        self._closed = True
        for embedder in self._embedders.copy().values():
            embedder.stop()

    def _work_for(self, documents: list[Document]) -> _Work:
        if work := next((work for work in self._indexed if work.documents is documents), None):
            self._indexed.remove(work)
        else:
            work = _Work(documents, start(lambda: Catalog(documents, self._folder)))
        self._indexed.append(work)
        return work

    async def _wait_for_embeddings(self, work: _Work, patience: float | None, on_progress: Report) -> str | None:
        """Gives the reason if a model is not ready."""
        if failure := self._failure:
            if time.monotonic() < failure.retry_at:
                return failure.reason
            self._failure = work.embedded = None
        job = work.embedded = work.embedded or start(lambda: self._embed(work, may_download=True))
        if not job.done():
            await self._watch(job, patience, on_progress)
        if not job.done():
            message, fraction = self._progress
            done = "" if fraction is None else f", {fraction:.0%} done"
            return f"{message}{done}. Search again shortly for a better match."
        if error := job.exception():
            work.embedded = None
            return _reason(error)
        return None

    async def _watch(self, job: Future[None], patience: float | None, on_progress: Report) -> None:
        self._listeners.add(on_progress)
        if self._progress != LOADING:
            on_progress(*self._progress)
        try:
            with suppress(Exception):  # The time is up, or else the job holds its own error.
                await asyncio.wait_for(asyncio.wrap_future(job), patience)
        finally:
            self._listeners.discard(on_progress)

    # The methods below run on background threads.

    def _embed(self, work: _Work, *, may_download: bool) -> None:
        with self._embedding:
            for number, name in enumerate(self._models):
                try:
                    embedder = self._embedders.get(name) or Embedder(self._folder, self._backend, name, self._report)
                    self._embedders[name] = embedder
                    if self._closed:
                        embedder.stop()
                    embedder.load(may_download=may_download)
                    work.catalog.result().embed(embedder)
                    work.ready = [*work.ready[:number], embedder, *work.ready[number + 1 :]]
                except Exception as error:
                    logger.debug("The search model %s is unavailable", name, exc_info=error)
                    work.ready = work.ready[:number]
                    self._drop(self._embedders.get(name))
                    if may_download:
                        self._failure = _Failure(_reason(error), time.monotonic() + RETRY_AFTER_SECONDS)
                    raise
                finally:
                    self._progress = LOADING

    def _rank(
        self,
        work: _Work,
        queries: list[str],
        limit: int,
        kept: list[int] | None,
        ready: Sequence[Embedder],
        reason: str | None,
    ) -> Matches:
        try:
            found = [work.catalog.result().rank(query, limit, kept, ready) for query in queries]
        except ModelUnavailable as error:
            self._drop(*ready)
            work.embedded, work.ready = None, ()
            return self._rank(work, queries, limit, kept, (), str(error))
        means = f"with {len(ready)} of {len(self._models)} models" if ready else "by keywords only"
        return Matches(found, self._backend if ready else "keyword", reason and f"Searched {means}. {reason}")

    def _drop(self, *embedders: Embedder | None) -> None:
        """The next attempt starts afresh."""
        self._embedders = {name: one for name, one in self._embedders.copy().items() if one not in embedders}
        for embedder in filter(None, embedders):
            embedder.stop()

    def _report(self, message: str, fraction: float | None) -> None:
        self._progress = (message, fraction)
        for listener in self._listeners.copy():
            listener(message, fraction)


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, ModelUnavailable) else f"The search model failed: {first_line(error)}."
