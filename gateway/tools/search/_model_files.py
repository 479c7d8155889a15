"""Where a model's files are: in a folder of the user's, or in a checked copy from the hub."""

import json
import re
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from ._background import SCRIPTS, Script
from ._errors import ModelUnavailable, first_line

Report = Callable[[str, float | None], None]

HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
ONNX_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
MANIFEST = "manifest-v1.json"
OTHER_WAYS = "Check the network and mcpSettings.search.model, which may also name a folder."


class OwnFolder:
    """A model that the user keeps. It is only ever read."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def identity(self) -> str | None:
        if not self.path.is_dir():
            raise ModelUnavailable(f"The model folder {self.path} does not exist. Correct mcpSettings.search.model.")
        files = sorted(file for pattern in ("*", "[!.]*/*") for file in self.path.glob(pattern) if file.is_file())
        return repr([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])


class HubCopy:
    """A downloaded model. Its manifest is written last, so a copy that has one is complete."""

    def __init__(self, models: Path, backend: str, name: str) -> None:
        self._backend = backend
        self._name = name
        self._script: Script | None = None
        self.path = models / f"{backend}--{name.replace('/', '--')}"

    def identity(self) -> str | None:
        """Something that changes with the weights, or None if they are missing or damaged."""
        try:
            manifest = dict(json.loads((self.path / MANIFEST).read_bytes()))
            intact = manifest and all(_checksum(self.path / name) == value for name, value in manifest.items())
        except (OSError, ValueError, TypeError):
            return None
        return repr(manifest) if intact else None

    def download(self, report: Report) -> None:
        from filelock import FileLock

        report(f"Downloading the search model {self._name}", None)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.path}.lock"):
            if self.identity():  # Another gateway got there first.
                return
            if (self.path / MANIFEST).exists():
                shutil.rmtree(self.path)
            manifest = {name: _checksum(self.path / name) for name in self._fetch(report)}
            shutil.rmtree(self.path / ".cache", ignore_errors=True)  # Holds what interrupted downloads left.
            (self.path / MANIFEST).write_text(json.dumps(manifest))

    def stop(self) -> None:
        if script := self._script:
            script.kill()

    def _fetch(self, report: Report) -> list[str]:
        weights = ONNX_WEIGHTS if self._backend == "onnx" else ()
        script = self._script = Script(SCRIPTS / "download.py", self._name, self.path, *weights)
        try:
            while "received" in (message := script.receive()):
                received, total = message["received"], message["total"]
                report(f"Downloading the search model {self._name} ({total / 1e6:.0f} MB)", min(received / total, 1))
        finally:
            script.close()
        if "error" in message:
            cause = first_line(message["error"])
            raise ModelUnavailable(f"The model {self._name} could not be downloaded: {cause}. {OTHER_WAYS}")
        files: list[str] = message["files"]
        return files


def locate(models: Path, backend: str, model: str) -> OwnFolder | HubCopy:
    path = Path(model).expanduser()
    if path.is_dir() or not HUB_NAME.fullmatch(model):
        return OwnFolder(path.absolute())
    if backend == "sentence-transformers" and "/" not in model:
        model = f"sentence-transformers/{model}"  # The library's own shorthand.
    return HubCopy(models, backend, model)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
