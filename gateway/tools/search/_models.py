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

from ._background import Script, native_call, start
from ._errors import ModelUnavailable, first_line
from ._model_files import ONNX_WEIGHTS

Floats = NDArray[np.floating[Any]]

MAX_TOKENS = 256


class Model(Protocol):
    def load(self) -> None: ...

    def embed_tools(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text."""

    def embed_query(self, text: str, steps: Sequence[slice]) -> Floats:
        """A unit vector for the whole text, followed by those of its steps where the model can give them."""

    def count_tokens(self, text: str) -> int:
        """A word of one token is in the model's vocabulary, and so is no typo."""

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
            import onnxruntime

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

    def embed_tools(self, texts: Sequence[str]) -> Floats:
        # One at a time: an int8 model scales its numbers by the batch, so a vector would depend on its neighbours.
        return unit(np.stack([self._pooled(self._token_vectors(text)) for text in texts]))

    def embed_query(self, text: str, steps: Sequence[slice]) -> Floats:
        tokens = self._token_vectors(text)
        vectors = [self._pooled(tokens)]
        if not self._first_token_only:
            # A step is the mean of its own tokens, so all of them together cost one pass through the model.
            for step in steps:
                own = tokens[1:-1][self.count_tokens(text[: step.start]) : self.count_tokens(text[: step.stop])]
                if len(own):
                    vectors.append(own.mean(axis=0))
        return unit(np.stack(vectors))

    def count_tokens(self, text: str) -> int:
        with native_call():
            return len(self._tokenizer.encode(text, add_special_tokens=False))

    def stop(self) -> None:
        """Nothing runs between two texts."""

    def _token_vectors(self, text: str) -> Floats:
        with native_call():
            ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
            known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            output = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
        tokens: Floats = np.atleast_2d(output).astype(np.float32, copy=False)
        return tokens

    def _pooled(self, tokens: Floats) -> Floats:
        vector: Floats = tokens[0] if self._first_token_only else tokens.mean(axis=0)
        return vector


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return scaled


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
            raise RuntimeError(error)

    def embed_tools(self, texts: Sequence[str]) -> Floats:
        return self._embed("tools", texts)

    def embed_query(self, text: str, steps: Sequence[slice]) -> Floats:
        return self._embed("queries", [text, *(text[step].strip() for step in steps)])

    def count_tokens(self, text: str) -> int:
        return int(self._ask("tokens", text))

    def stop(self) -> None:
        self._script.kill()
        start(self._script.close)

    def _embed(self, kind: str, texts: Sequence[str]) -> Floats:
        return np.frombuffer(base64.b64decode(self._ask(kind, list(texts))), dtype=np.float32).reshape(len(texts), -1)

    def _ask(self, kind: str, subject: object) -> Any:
        with self._turn:
            self._script.send([kind, subject])
            reply = self._script.receive()
        if "error" in reply:
            raise ModelUnavailable(f"The search model failed: {first_line(reply['error'])}.")
        return reply["answer"]
