"""Serve a model with the sentence-transformers library: `transformer.py FOLDER`.

Prints `{}` once it is loaded. Then each line `{"texts", "query"}` gets `{"vectors"}`: float32 rows in base64.
"""

import base64
import json
import os
import sys
from importlib import import_module


def serve(folder: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever the libraries print stays out of the replies.
    try:
        model = import_module("sentence_transformers").SentenceTransformer(folder, local_files_only=True)
        print("{}", file=replies, flush=True)
        for request in map(json.loads, sys.stdin):
            encode = model.encode_query if request["query"] else model.encode_document
            vectors = encode(request["texts"], normalize_embeddings=True, show_progress_bar=False)
            encoded = base64.b64encode(vectors.astype("float32").tobytes()).decode()
            print(json.dumps({"vectors": encoded}), file=replies, flush=True)
    except Exception as error:
        print(json.dumps({"error": str(error) or type(error).__name__}), file=replies, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
