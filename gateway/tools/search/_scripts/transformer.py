"""Serve a model with the sentence-transformers library: `transformer.py FOLDER`.

Prints `{}` once it is loaded. Then each line `[kind, subject]` gets `{"answer"}` or `{"error"}`.
"""

import base64
import json
import os
import sys
from importlib import import_module
from typing import Any


def answer(model: Any, kind: str, subject: Any) -> int | str:
    """A count of tokens, or the vectors of tools or queries as float32 rows in base64."""
    if kind == "tokens":
        tokenize = getattr(getattr(model, "tokenizer", None), "tokenize", None)  # Not every kind of model has one.
        return len(tokenize(subject)) if tokenize else 1
    encode = model.encode_query if kind == "queries" else model.encode_document
    vectors = encode(subject, normalize_embeddings=True, show_progress_bar=False)
    return base64.b64encode(vectors.astype("float32").tobytes()).decode()


def serve(folder: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever the libraries print stays out of the replies.
    try:
        model = import_module("sentence_transformers").SentenceTransformer(folder, local_files_only=True)
        print("{}", file=replies, flush=True)
        for kind, subject in map(json.loads, sys.stdin):
            print(json.dumps({"answer": answer(model, kind, subject)}), file=replies, flush=True)
    except Exception as error:
        print(json.dumps({"error": str(error) or type(error).__name__}), file=replies, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
