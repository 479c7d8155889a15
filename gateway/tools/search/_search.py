"""The public door. It stays light: the large libraries are imported only in the search process."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ._documents import Document, Ranking
from ._errors import ModelUnavailable, SearchFailed

if TYPE_CHECKING:
    from ._worker_link import WorkerLink

BACKENDS = ("onnx", "sentence-transformers", "keyword")
# Longer than the pauses within one piece of work. Starting again takes about a second.
IDLE_SECONDS = 300


class ToolSearch:
    """Ranks tools for a query. `folder` is its cache, which several processes may share.

    `model` is a hub name or a folder. Pass the same `documents` list until the tools change, and then a new one.
    The work is done in another process, which starts with a search and ends `idle_seconds` after the last.
    """

    def __init__(
        self, folder: Path, backend: str = "onnx", model: str | None = None, *, idle_seconds: float = IDLE_SECONDS
    ) -> None:
        if backend not in BACKENDS:
            raise ValueError(f"There is no search backend {backend!r}. Use one of: {', '.join(BACKENDS)}.")
        self._settings = (folder, backend, model)
        self._idle_seconds = idle_seconds
        self._worker: WorkerLink | None = None

    async def search(
        self,
        documents: list[Document],
        query: str,
        *,
        limit: int = 10,
        keep: Callable[[Document], bool] | None = None,
        patience: float | None = None,
        on_progress: Callable[[str, float | None], object] | None = None,
    ) -> Ranking:
        """The best of the documents that `keep` accepts.

        If the model and the embeddings are not ready within `patience` seconds, the answer comes from keywords and
        the work goes on. Raises SearchFailed if even keywords cannot be searched.
        """
        if not query.strip():
            raise ValueError("The query is empty. Say what the tool should do, or give its name.")
        if limit < 1:
            raise ValueError(f"The limit is {limit}. Ask for at least one tool.")
        if not documents:
            return Ranking([], self._settings[1], "There are no tools to search.")
        kept = keep and [row for row, document in enumerate(documents) if keep(document)]
        request = {"query": query, "limit": limit, "kept": kept, "patience": patience, "without_model": None}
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

    def prepare(self, documents: list[Document]) -> None:
        """Start embedding new tools in the background, if search is in use and the model is already here."""
        if documents and self._worker and not self._worker.has_ended:
            self._worker.prepare(documents)

    def has_model(self) -> bool:
        """Whether a search would need no download."""
        from ._model_files import DEFAULT_MODELS, locate

        folder, backend, model = self._settings
        try:
            return backend == "keyword" or bool(
                locate(folder / "models", backend, model or DEFAULT_MODELS[backend]).identity()
            )
        except ModelUnavailable:
            return False

    def close(self) -> None:
        """Stop the background work, without waiting for it. What is finished stays stored."""
        if self._worker:
            self._worker.stop()
            self._worker = None

    def _running_worker(self) -> WorkerLink:
        from ._worker_link import WorkerLink

        if self._worker is None or self._worker.has_ended:
            try:
                self._worker = WorkerLink(*self._settings, self._idle_seconds)
            except OSError as error:
                raise SearchFailed(f"its process could not start ({error})") from error
        return self._worker
