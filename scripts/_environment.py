"""Sets up the checkout's `.venv` for the other scripts. Standard library only; writes to stderr only."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / ("python.exe" if os.name == "nt" else "python")
UV = BIN / ("uv.exe" if os.name == "nt" else "uv")
OLDEST_PYTHON = (3, 11)


def prepare(*, dev: bool) -> None:
    """Bring `.venv` up to date with the pins; with `dev`, add the checks' tools and the bundled servers."""
    requirements = ROOT / ("requirements-dev.txt" if dev else "requirements.txt")
    projects = [ROOT, *sorted(path.parent for path in ROOT.glob("servers/*/pyproject.toml"))] if dev else [ROOT]
    stamp = VENV / f"{requirements.stem}.stamp"
    wanted = hashlib.sha256(requirements.read_bytes() + repr(projects).encode()).hexdigest()

    def is_current() -> bool:
        return PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted

    if is_current():
        return
    with _one_setup_at_a_time():
        if not is_current():
            print(f"Setting up {VENV} ...", file=sys.stderr)
            _install(requirements, projects, compile_all=dev)
            stamp.write_text(wanted)


def hand_over(*arguments: str) -> NoReturn:
    """Replace this process with the environment's Python."""
    command = [str(PYTHON), *arguments]
    if os.name == "nt":  # There, exec would return to the parent at once and break its pipes.
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


def _install(requirements: Path, projects: list[Path], *, compile_all: bool) -> None:
    """Compiling all bytecode takes longer than the rest together, and a user's commands import a fraction of it."""
    if not (PYTHON.exists() and UV.exists()):
        _create(uv_pin=re.findall(r"^uv==\S+", requirements.read_text(), re.MULTILINE)[0])
    install = [UV, "pip", "install", "--quiet", "--python", PYTHON, "--no-deps", "--no-sources"]
    editable = [f"--editable={project}" for project in projects]
    _run(*install, *(["--compile-bytecode"] if compile_all else []), "-r", requirements, *editable)
    if compile_all:
        _run(PYTHON, "-m", "compileall", "-q", ROOT / "gateway")


def _create(uv_pin: str) -> None:
    python = _suitable_python()
    if uv := shutil.which("uv"):
        _run(uv, "venv", "--quiet", "--clear", "--no-project", "--python", python, VENV)
        _run(uv, "pip", "install", "--quiet", "--python", PYTHON, uv_pin)
        return
    # A pip of the environment's own takes seconds to unpack and compile, so the system's is tried first.
    install = ["install", "--quiet", "--disable-pip-version-check", "--no-compile", uv_pin]
    _run(python, "-m", "venv", "--clear", "--without-pip", VENV)
    by_system = [python, "-m", "pip", "--python", str(PYTHON), *install]
    if subprocess.run(by_system, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True).returncode:
        _run(python, "-m", "venv", "--clear", VENV, hint="On Debian and Ubuntu, install python3-venv first.")
        _run(PYTHON, "-m", "pip", *install)


def _suitable_python() -> str:
    if sys.version_info >= OLDEST_PYTHON:
        return sys.executable
    for minor in range(OLDEST_PYTHON[1], 20):
        python = shutil.which(f"python3.{minor}")
        if python and subprocess.run([python, "-V"], capture_output=True).returncode == 0:
            return python
    sys.exit(f"The gateway needs Python 3.11 or later, and this is {sys.version.split()[0]}. Install a newer one.")


def _run(*command: str | Path, hint: str = "Check the message above and your network, then try again.") -> None:
    env = {"UV_SYSTEM_CERTS": "1", **os.environ}  # uv's own list lacks a company's certificate.
    # A client may already have written its first request to our stdin, and reads our stdout as protocol.
    if subprocess.run(command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        sys.exit(f"Setting up {VENV} failed. {hint}")


@contextlib.contextmanager
def _one_setup_at_a_time() -> Iterator[None]:
    with (ROOT / ".venv.lock").open("w") as lock:
        if sys.platform == "win32":
            import msvcrt

            while True:
                with contextlib.suppress(OSError):  # Each attempt gives up after ten seconds.
                    msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK, 1)
                    break
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
