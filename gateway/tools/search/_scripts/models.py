"""The two ways to turn texts into unit vectors. `models.py FOLDER [ONNX_WEIGHTS ...]` serves one to another process.

Given no weights, it uses sentence-transformers. It prints `{}` once the model is loaded. Then each line
`[kind, subject]` gets `{"answer"}` or `{"error"}`.
"""

import base64
import json
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

MAX_TOKENS = 256


class OnnxModel:
    def __init__(self, folder: Path, weights: Sequence[str]) -> None:
        self._folder = folder
        self._weights = weights

    def load(self) -> None:
        weights = next((path for name in self._weights if (path := self._folder / name).is_file()), None)
        if weights is None:
            raise FileNotFoundError("it has no model.onnx, so it may need the sentence-transformers backend")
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
        return np.stack([self.embed_query(text) for text in texts])

    def embed_query(self, text: str) -> Floats:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
        tokens = np.atleast_2d(output).astype(np.float32, copy=False)
        return unit(tokens[0] if self._first_token_only else tokens.mean(axis=0))

    def count_tokens(self, text: str) -> int:
        """A word of one token is in the vocabulary, and so is no typo."""
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def stop(self) -> None:
        """Nothing runs between two texts."""


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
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
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def load(self) -> None:
        self._model = import_module("sentence_transformers").SentenceTransformer(
            str(self._folder), local_files_only=True
        )

    def embed_tools(self, texts: Sequence[str]) -> Floats:
        return np.asarray(self._model.encode_document(texts, normalize_embeddings=True, show_progress_bar=False))

    def embed_query(self, text: str) -> Floats:
        return np.asarray(self._model.encode_query(text, normalize_embeddings=True, show_progress_bar=False))

    def count_tokens(self, text: str) -> int:
        tokenize = getattr(getattr(self._model, "tokenizer", None), "tokenize", None)  # Not every model has one.
        return len(tokenize(text)) if tokenize else 1


def answer(model: OnnxModel | TransformerModel, kind: str, subject: Any) -> int | list[str]:
    """A count of tokens, or the vectors of tools or of a query, each as float32 in base64."""
    if kind == "tokens":
        return model.count_tokens(subject)
    vectors = model.embed_tools(subject) if kind == "tools" else model.embed_query(subject)[np.newaxis]
    return [base64.b64encode(vector.tobytes()).decode() for vector in vectors.astype(np.float32)]


def serve(folder: str, *weights: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever the libraries print stays out of the replies.
    try:
        model = OnnxModel(Path(folder), weights) if weights else TransformerModel(Path(folder))
        model.load()
        print("{}", file=replies, flush=True)
        for request in map(json.loads, sys.stdin):
            print(json.dumps({"answer": answer(model, *request)}), file=replies, flush=True)
    except Exception as error:
        print(json.dumps({"error": str(error) or type(error).__name__}), file=replies, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
