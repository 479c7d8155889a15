"""Gets the model ready, and embeds each text once."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ._errors import ModelUnavailable, first_line
from ._model_files import ONNX_WEIGHTS, HubCopy, Report, locate
from ._models import Model, ModelProcess
from ._older_python import OlderPython
from ._scripts.models import Floats, OnnxModel
from ._store import Store, digest

STORED_VECTORS = 120_000
# The work that is lost when a process ends, and the step by which progress moves.
TEXTS_PER_WRITE = 32


class Embedder:
    """`load` and `embed_tools` are for one thread at a time; the rest is for any."""

    def __init__(self, folder: Path, backend: str, model: str, report: Report) -> None:
        self._backend = backend
        self._name = model
        self._files = locate(folder / "models", backend, self._name)
        self._store = Store(folder / "vectors-v1.sqlite3", STORED_VECTORS)
        self._older_python = OlderPython(folder / "runtime-v1")
        self._on_progress = report
        self._model: Model | None = None
        self._identity: str | None = None
        self._stopped = False

    def load(self, *, may_download: bool) -> None:
        if self._identity:
            return
        if self._backend == "sentence-transformers" and not find_spec("sentence_transformers"):
            raise ModelUnavailable(
                "The sentence-transformers library is not installed. Install the gateway with its "
                '"sentence-transformers" extra, or set mcpSettings.search.backend to "onnx".'
            )
        if not find_spec("huggingface_hub"):
            raise ModelUnavailable(
                "The model's libraries are not installed; on Windows on Arm, they need Python 3.12 or later. "
                "Install the gateway again with such a Python."
            )
        self._check_running()
        identity = self._files.identity()
        if not identity and may_download and isinstance(self._files, HubCopy):
            self._files.download(self._report)
            identity = self._files.identity()
        if not identity:
            raise ModelUnavailable(f"The model {self._name} has not been downloaded.")
        self._open(may_download)
        self._identity = digest(self._backend, identity).hex()

    def embed_tools(self, texts: Sequence[str]) -> Floats:
        assert self._identity, "load comes first"
        keys = [digest(self._identity, text) for text in texts]
        vectors = self._store.read(keys)
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}
        waiting = sorted(missing, key=lambda key: len(missing[key]))  # Batches of like length need less padding.
        for start in range(0, len(waiting), TEXTS_PER_WRITE):
            self._report("Indexing tools for search", start / len(waiting))
            batch = waiting[start : start + TEXTS_PER_WRITE]
            vectors |= self._store.read(batch)  # Another gateway may be ahead of this one.
            if batch := [key for key in batch if key not in vectors]:
                rows = self.model.embed_tools([missing[key] for key in batch])
                made = {key: row.tobytes() for key, row in zip(batch, rows, strict=True)}
                self._store.write(made)
                vectors |= made
        if waiting:
            self._report("Indexing tools for search", 1.0)
        return np.frombuffer(b"".join(vectors[key] for key in keys), dtype=np.float32).reshape(len(keys), -1)

    @property
    def model(self) -> Model:
        assert self._model, "load comes first"
        return self._model

    def stop(self) -> None:
        self._stopped = True
        if isinstance(self._files, HubCopy):
            self._files.stop()
        self._older_python.stop()
        if self._model:
            self._model.stop()

    def _open(self, may_download: bool) -> None:
        self._check_running()
        if self._backend != "onnx":
            self._model = ModelProcess(self._files.path)
        elif find_spec("onnxruntime"):
            self._model = OnnxModel(self._files.path, ONNX_WEIGHTS)
        else:
            python = self._older_python.find(self._report, may_download=may_download)
            self._model = ModelProcess(self._files.path, ONNX_WEIGHTS, python)
        try:
            self._model.load()
        except Exception as error:  # The libraries share no narrower class.
            raise ModelUnavailable(
                f"The model {self._name} could not be loaded: {first_line(error)}. Check mcpSettings.search.model."
            ) from error

    def _report(self, message: str, fraction: float | None) -> None:
        self._check_running()
        self._on_progress(message, fraction)

    def _check_running(self) -> None:
        if self._stopped:
            raise ModelUnavailable("The gateway is stopping.")
