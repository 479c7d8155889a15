"""The public door. It stays light: the large libraries are imported only in the search process."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import zip_longest
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from ._documents import Document, Hit, Match, Matches, Ranking
from ._errors import ModelUnavailable, SearchFailed

if TYPE_CHECKING:
    from ._worker_link import Message, WorkerLink

BACKENDS = ("onnx", "sentence-transformers", "keyword")
DEFAULT_MODELS = {"onnx": "Xenova/all-MiniLM-L6-v2", "sentence-transformers": "sentence-transformers/all-MiniLM-L6-v2"}
MAX_QUERIES = 10
# How far past the limit a tool may stand and still be lifted into it by `favour`.
SPARE_MATCHES = 30
# Copies of a tool score up to this far apart merely because their servers have other names.
NOISE = 0.08
# Longer than the pauses within one piece of work. Starting again takes about a second.
IDLE_SECONDS = 300


class ToolSearch:
    """Ranks tools for a query. `folder` is its cache, which several processes may share.

    `model` is a hub name or a folder, or several. Pass the same `documents` list until the tools change.
    The work is done in another process, which starts with a search and ends `idle_seconds` after the last.
    """

    def __init__(
        self,
        folder: Path,
        backend: str = "onnx",
        model: str | Sequence[str] | None = None,
        *,
        idle_seconds: float = IDLE_SECONDS,
    ) -> None:
        if backend not in BACKENDS:
            raise ValueError(f"There is no search backend {backend!r}. Use one of: {', '.join(BACKENDS)}.")
        self._folder = folder
        self._backend = backend
        self._models = [] if backend == "keyword" else _distinct(model or DEFAULT_MODELS[backend])
        self._idle_seconds = idle_seconds
        self._worker: WorkerLink | None = None

    async def search(
        self,
        documents: list[Document],
        query: str | Sequence[str],
        *,
        limit: int = 10,
        keep: Callable[[Document], bool] | None = None,
        favour: Callable[[Document], float] = lambda _: 0,
        patience: float | None = None,
        on_progress: Callable[[str, float | None], object] | None = None,
    ) -> Ranking:
        """The best of the documents that `keep` accepts. Several queries take turns, and each gets at least one hit.

        `favour` is added to a tool's score, where a good match has about 1 and a poor one about 0.5.

        If the model and the embeddings are not ready within `patience` seconds, the answer comes from keywords and
        the work goes on. Raises SearchFailed if even keywords cannot be searched.
        """
        queries = _distinct(query)
        if not queries or not all(map(str.strip, queries)):
            raise ValueError("The query is empty. Say what the tool should do, or give its name.")
        if len(queries) > MAX_QUERIES:
            raise ValueError(f"There are {len(queries)} queries. Give at most {MAX_QUERIES} at a time.")
        if limit < 1:
            raise ValueError(f"The limit is {limit}. Ask for at least one tool.")
        if not documents:
            return Ranking([], self._backend, "There are no tools to search.")
        kept = keep and [row for row, document in enumerate(documents) if keep(document)]
        request = {"queries": queries, "limit": limit + SPARE_MATCHES, "kept": kept, "patience": patience}
        by_query, backend, note = await self._matches(documents, request, on_progress)
        found = [_hits(*each, documents, favour) for each in zip(queries, by_query, strict=True)]
        in_turns: dict[tuple[str, str], Hit] = {}
        for hit in (hit for turn in zip_longest(*found) for hit in turn if hit):
            in_turns.setdefault(hit.documents[0].identity, hit)
        if missed := [repr(query[:100]) for query, hits in zip(queries, found, strict=True) if not hits]:
            note = f"{note or ''} No tool fits {' or '.join(missed)}. Try other words, or fewer filters.".strip()
        return Ranking(list(in_turns.values())[: max(limit, len(queries))], backend, note)

    def prepare(self, documents: list[Document]) -> None:
        """Start embedding new tools in the background, if search is in use and the model is already here."""
        if documents and self._worker and not self._worker.has_ended:
            self._worker.prepare(documents)

    def has_model(self) -> bool:
        """Whether a search would need no download."""
        from ._model_files import locate

        try:
            return all(locate(self._folder / "models", self._backend, model).identity() for model in self._models)
        except ModelUnavailable:
            return False

    def close(self) -> None:
        """Stop the background work, without waiting for it. What is finished stays stored."""
        if self._worker:
            self._worker.stop()
            self._worker = None

    async def _matches(
        self, documents: list[Document], request: Message, on_progress: Callable[[str, float | None], object] | None
    ) -> Matches:
        # A process may have ended as the request arrived. If the next one fails too, the model is the likely cause.
        for _ in range(2):
            worker = self._running_worker()
            try:
                return await worker.search(documents, request, on_progress)
            except SearchFailed as error:
                if worker.was_stopped:
                    raise
                reason = f"The search model failed: {error}. Check mcpSettings.search."
        return await self._running_worker().search(documents, request | {"without_model": reason}, on_progress)

    def _running_worker(self) -> WorkerLink:
        from ._worker_link import WorkerLink

        if self._worker is None or self._worker.has_ended:
            try:
                self._worker = WorkerLink(self._folder, self._backend, self._models, self._idle_seconds)
            except OSError as error:
                raise SearchFailed(f"its process could not start ({error})") from error
        return self._worker


def _distinct(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(dict.fromkeys(texts))


def _hits(query: str, found: list[Match], documents: list[Document], favour: Callable[[Document], float]) -> list[Hit]:
    scored = []
    for scores, copies in found:
        best = scores[0][1]
        favoured = {row: (best if best - score < NOISE else score) + favour(documents[row]) for row, score in scores}
        rows = sorted(favoured, key=favoured.__getitem__, reverse=True)
        scored.append((favoured[rows[0]], Hit([documents[row] for row in rows], copies, query)))
    return [hit for _, hit in sorted(scored, key=itemgetter(0), reverse=True)]
