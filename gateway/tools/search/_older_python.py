"""Where onnxruntime has no wheel for the gateway's Python, the model runs on an older one."""

import os
import subprocess
from pathlib import Path

from gateway.processes.environment import installer_environment

from ._background import NO_WINDOW
from ._errors import ModelUnavailable, first_line
from ._model_files import Report

# These have wheels on every platform. uv takes one that is on the machine, or else downloads one.
VERSIONS = ">=3.11,<3.14"
REQUIREMENTS = Path(__file__).with_name("requirements.txt")


class OlderPython:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._python = self._folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        self._process: subprocess.Popen[str] | None = None
        self._stopped = False

    def find(self, report: Report, *, may_download: bool) -> Path:
        """The Python of an environment that can run the model, which is made if it is missing or damaged."""
        from filelock import FileLock
        from uv import find_uv_bin

        self._folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self._folder}.lock"):
            if self._python.exists() and not self._failure(self._python, "-I", "-c", "import onnxruntime, tokenizers"):
                return self._python
            if not may_download:
                raise ModelUnavailable("What runs the search model has not been installed.")
            report("Installing what runs the search model", None)
            uv = [find_uv_bin(), "--quiet", "--color=never"]
            install = ["pip", "install", "--no-deps", "--only-binary=:all:"]
            failure = self._failure(*uv, "venv", "--clear", "--no-project", "--python", VERSIONS, self._folder)
            if failure := failure or self._failure(*uv, *install, "--python", self._python, "-r", REQUIREMENTS):
                raise ModelUnavailable(
                    f"onnxruntime does not exist for this Python, and could not be set up on an older one: {failure}. "
                    "Check the network, or install the gateway with Python 3.13."
                )
        return self._python

    def stop(self) -> None:
        self._stopped = True
        if process := self._process:
            process.kill()

    def _failure(self, *command: str | Path) -> str | None:
        """Runs the command, and gives the reason if it fails."""
        process = self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self._folder.parent,  # Not the current folder: uv obeys the config files that it finds there.
            env=installer_environment(os.environ) | {"UV_COMPILE_BYTECODE": "0"},
            encoding="utf-8",
            errors="replace",
            creationflags=NO_WINDOW,
        )
        if self._stopped:
            process.kill()
        output = process.communicate()[0]
        if self._stopped:
            raise ModelUnavailable("The gateway is stopping.")
        return first_line(output.strip() or "it ended early") if process.returncode else None
