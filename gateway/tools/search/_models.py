"""The two ways to turn texts into unit vectors."""

import base64
import json
import os
import threading
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ._background import Script, native_call
from ._errors import ModelUnavailable, first_line

Floats = NDArray[np.floating[Any]]

MAX_TOKENS = 256
ONNX_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")


class Model(Protocol):
    def load(self) -> None: ...

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Floats:
        """A unit vector for each text."""

    def stop(self) -> None:
        """Safe from any thread, also during `load`."""


class OnnxModel:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def load(self) -> None:
        weights = next((path for name in ONNX_WEIGHTS if (path := self._folder / name).is_file()), None)
        if weights is None:
            raise FileNotFoundError("it has no model.onnx, so it may need the sentence-transformers backend")
        with native_call():
            import onnxruntime  # type: ignore[import-untyped]

            self._tokenizer = _tokenizer(self._folder / "tokenizer.json")
            options = onnxruntime.SessionOptions()
            options.log_severity_level = 4
            # Half of the cores stay free for calls.
            options.intra_op_num_threads = max(1, min(4, (os.cpu_count() or 1) // 2))
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]
        pooling = self._folder / "1_Pooling/config.json"
        self._first_token_only = pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Floats:
        # One at a time: an int8 model scales its numbers by the batch, so a vector would depend on its neighbours.
        vectors = np.stack([self._embed_one(text) for text in texts])
        unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit

    def stop(self) -> None:
        """Nothing runs between two texts."""

    def _embed_one(self, text: str) -> Floats:
        with native_call():
            ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
            known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            output = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
        tokens = np.atleast_2d(output).astype(np.float32, copy=False)
        vector: Floats = tokens[0] if self._first_token_only else tokens.mean(axis=0)
        return vector


def _tokenizer(path: Path) -> Any:
    """Without the padding that the file may ask for, which would make a short query as slow as a long one."""
    tokenizers = import_module("tokenizers")
    tokenizer = tokenizers.Tokenizer.from_file(str(path))
    if not hasattr(tokenizer, "compile"):  # Before 1.0.
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
        return tokenizer
    tokenizer.padding = None
    tokenizer.truncation = tokenizers.Truncation(max_length=MAX_TOKENS)
    return tokenizer.compile()


class TransformerModel:
    """The sentence-transformers library, in another process: importing torch would stall this one for seconds."""

    def __init__(self, folder: Path) -> None:
        self._script = Script("transformer", str(folder))
        self._turn = threading.Lock()

    def load(self) -> None:
        if error := self._script.receive().get("error"):
            self._script.close()
            raise RuntimeError(error)

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Floats:
        with self._turn:
            self._script.send({"texts": list(texts), "query": query})
            reply = self._script.receive()
        if "error" in reply:
            raise ModelUnavailable(f"The model failed: {first_line(Exception(reply['error']))}.")
        return np.frombuffer(base64.b64decode(reply["vectors"]), dtype=np.float32).reshape(len(texts), -1)

    def stop(self) -> None:
        self._script.kill()
