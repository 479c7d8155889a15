"""The public door. It stays light: whatever imports a large library does so later, on another thread."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ._documents import Document, Ranking

if TYPE_CHECKING:
    from ._engine import Engine

BACKENDS = ("onnx", "sentence-transformers", "keyword")


class ToolSearch:
    """Ranks tools for a query. `folder` is its cache, which several processes may share.

    `model` is a hub name or a folder. Pass the same `documents` list until the tools change, and then a new one.
    """

    def __init__(self, folder: Path, backend: str = "onnx", model: str | None = None) -> None:
        if backend not in BACKENDS:
            raise ValueError(f"There is no search backend {backend!r}. Use one of: {', '.join(BACKENDS)}.")
        self._settings = (folder, backend, model)
        self._engine: Engine | None = None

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
        the work goes on. `on_progress` runs on the event loop; `keep` runs on another thread.
        """
        if not query.strip():
            raise ValueError("The query is empty. Say what the tool should do, or give its name.")
        if limit < 1:
            raise ValueError(f"The limit is {limit}. Ask for at least one tool.")
        return await self._started().search(documents, query, limit, keep, patience, on_progress)

    def prepare(self, documents: list[Document]) -> None:
        """Start embedding new tools in the background, if the model is already here."""
        self._started().prepare(documents)

    def has_model(self) -> bool:
        """Whether a search would need no download."""
        from ._embedder import DEFAULT_MODELS
        from ._errors import ModelUnavailable
        from ._model_files import locate

        folder, backend, model = self._settings
        try:
            return backend == "keyword" or bool(
                locate(folder / "models", backend, model or DEFAULT_MODELS[backend]).identity()
            )
        except ModelUnavailable:
            return False

    def close(self) -> None:
        """Stop the background work, without waiting for it. What is finished stays stored."""
        if self._engine:
            self._engine.close()
            self._engine = None

    def _started(self) -> Engine:
        from ._engine import Engine

        self._engine = self._engine or Engine(*self._settings)
        return self._engine
