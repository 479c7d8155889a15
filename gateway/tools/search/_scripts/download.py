"""Download a model from the Hugging Face hub: `download.py NAME FOLDER [ONNX_WEIGHTS ...]`.

Takes the first of the ONNX weights that the model has or, given none, the files for torch.
Prints `{"received", "total"}` as it goes, and then `{"files"}` or `{"error"}`.
"""

import io
import json
import sys
from pathlib import PurePosixPath
from typing import Any

from huggingface_hub import HfApi, hf_hub_download
from huggingface_hub.errors import RepositoryNotFoundError
from tqdm import tqdm  # type: ignore[import-untyped]

CONNECT_TIMEOUT_SECONDS = 20
SMALL_FILE_BYTES = 20_000_000
SETTINGS_SUFFIXES = (".json", ".txt", ".model", ".codes")


def say(**message: object) -> None:
    print(json.dumps(message), flush=True)


def onnx_files(files: list[str], choices: tuple[str, ...]) -> list[str]:
    weights = next((name for name in choices if name in files), None)
    if weights is None or "tokenizer.json" not in files:
        raise LookupError("it has no ONNX weights with a tokenizer.json, so it needs the sentence-transformers backend")
    return [name for name in files if name in ("tokenizer.json", "1_Pooling/config.json", weights, f"{weights}_data")]


def torch_files(files: list[str]) -> list[str]:
    """A repository holds its weights in several formats; one is enough."""
    paths = [path for path in map(PurePosixPath, files) if path.parts[0] not in ("onnx", "openvino")]
    safe_folders = {path.parent for path in paths if path.suffix == ".safetensors"}
    return [
        str(path)
        for path in paths
        if path.suffix in (*SETTINGS_SUFFIXES, ".safetensors")
        or (path.match("pytorch_model*.bin") and path.parent not in safe_folders)
    ]


def download(name: str, folder: str, *onnx_weights: str) -> list[str]:
    # Asked first because it fails at once without a network, where a download retries for half a minute.
    model = HfApi().model_info(name, files_metadata=True, timeout=CONNECT_TIMEOUT_SECONDS)
    sizes = {file.rfilename: file.size or 0 for file in model.siblings or ()}
    files = onnx_files(list(sizes), onnx_weights) if onnx_weights else torch_files(list(sizes))
    total = sum(sizes[file] for file in files)
    finished = 0

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**{**options, "file": io.StringIO(), "disable": False, "mininterval": 0.2})

        def display(self, *_: object, **__: object) -> None:
            if total:
                say(received=finished + int(self.n), total=total)
            elif (self.total or 0) > SMALL_FILE_BYTES:  # A mirror may list no sizes; then the weights stand for all.
                say(received=int(self.n), total=self.total)

    for file in files:
        hf_hub_download(name, file, revision=model.sha, local_dir=folder, tqdm_class=Progress)
        finished += sizes[file]
    return files


if __name__ == "__main__":
    try:
        say(files=download(*sys.argv[1:]))
    except RepositoryNotFoundError:
        say(error="the hub has no such model, or it needs HF_TOKEN")
    except Exception as error:
        say(error=str(error) or type(error).__name__)
