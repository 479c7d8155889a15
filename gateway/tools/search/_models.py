"""A model that runs in another process."""

import base64
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._background import SCRIPTS, Script, start
from ._errors import ModelUnavailable, first_line
from ._scripts.models import Floats, OnnxModel


class ModelProcess:
    """For a model that needs another Python, or torch, whose import would stall the answers by keywords for seconds."""

    def __init__(self, folder: Path, weights: Sequence[str] = (), python: Path | None = None) -> None:
        self._script = Script(SCRIPTS / "models.py", folder, *weights, python=python)
        self._turn = threading.Lock()

    def load(self) -> None:
        if error := self._script.receive().get("error"):
            raise RuntimeError(error)

    def embed_tools(self, texts: Sequence[str]) -> Floats:
        return _decoded(self._ask("tools", list(texts)))

    def embed_query(self, text: str) -> Floats:
        return _decoded(self._ask("query", text)).ravel()

    def count_tokens(self, text: str) -> int:
        return int(self._ask("tokens", text))

    def stop(self) -> None:
        """Safe from any thread, also during `load`."""
        self._script.kill()
        start(self._script.close)

    def _ask(self, kind: str, subject: object) -> Any:
        with self._turn:
            self._script.send([kind, subject])
            reply = self._script.receive()
        if "error" in reply:
            raise ModelUnavailable(f"The search model failed: {first_line(reply['error'])}.")
        return reply["answer"]


Model = OnnxModel | ModelProcess


def _decoded(vectors: list[str]) -> Floats:
    return np.stack([np.frombuffer(base64.b64decode(vector), dtype=np.float32) for vector in vectors])
