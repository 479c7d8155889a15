"""Runs tests/windows on Linux, with the Windows builds of Python, uv and Node.js under Wine."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from _environment import ROOT, UV

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gateway-tests")
PYTHON = "3.11"  # Later ones ask WMI for the version of Windows, which crashes Wine 8.
PROGRAMS = (f"python={PYTHON}", "nodejs=20")
TEST_TOOLS = ("hypothesis", "pytest", "pytest-timeout")
NEEDED = {"wine": "wine and wine64", "x86_64-w64-mingw32-ld": "binutils-mingw-w64-x86-64", "micromamba": "micromamba"}
# Rust programs, such as uv, import this DLL. Wine 8 has its one function, but under another name.
MISSING_DLL = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


def run_tests(arguments: list[str]) -> int:
    if missing := [package for program, package in NEEDED.items() if not shutil.which(program)]:
        sys.exit(f"The Windows tests need {', '.join(missing)}. Install that, and run this again.")
    prefix = CACHE / "wine"
    stamp, wanted = prefix / "stamp", repr((PROGRAMS, MISSING_DLL))
    env = _variables(prefix)
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "wine.lock").open("w") as lock:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)  # All checkouts share the prefix, and each run ends all that is in it.
        try:
            if not stamp.exists() or stamp.read_text() != wanted:
                print(f"Setting up {prefix} ...", file=sys.stderr)
                _build(prefix, env)
                stamp.write_text(wanted)
            _install_packages(prefix)
            return _wine(env, r"C:\tests\Scripts\python.exe", "-m", "pytest", "tests/windows", *arguments)
        finally:
            subprocess.run(["wineserver", "--kill"], env=env)


def _variables(prefix: Path) -> dict[str, str]:
    """This user's. Those that name a file, as of certificates, get its Windows path; other paths are left out."""
    env = {name: value for name, value in os.environ.items() if name in ("HOME", "PATH") or not value.startswith("/")}
    files = {name: value for name, value in os.environ.items() if name not in env and os.access(value, os.R_OK)}
    env |= {name: "Z:" + value.replace("/", "\\") for name, value in files.items() if Path(value).is_file()}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    return env | {
        "LC_ALL": "C.UTF-8",  # For the names of files. Windows programs still get code page 1252.
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all",
        "WINEPATH": r"C:\programs;C:\programs\Library\bin",
        "WINEDLLOVERRIDES": "mscoree,mshtml=;winedbg.exe,winemenubuilder.exe=d;ucrtbase=n,b",
        "HF_HUB_ETAG_TIMEOUT": "300",  # Enough for a mirror. Windows refuses time-outs as long as Linux takes.
        "UV_LINK_MODE": "copy",
        "UV_PYTHON_DOWNLOADS": "never",
    }


def _build(prefix: Path, env: dict[str, str]) -> None:
    shutil.rmtree(prefix, ignore_errors=True)
    drive = prefix / "drive_c"
    _prepare(env, "wineboot", "--init")
    _prepare(env, "winecfg", "-v", "win10")
    conda = ["--yes", "--quiet", "--platform", "win-64", "--override-channels", "--channel", "conda-forge"]
    subprocess.run(["micromamba", "create", *conda, "--prefix", drive / "programs", *PROGRAMS], check=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "exports.def").write_text(MISSING_DLL)
        subprocess.run(["x86_64-w64-mingw32-as", "-o", "empty.o", os.devnull], cwd=folder, check=True)
        link = ["--shared", "-e", "0", "-o", drive / "windows/system32/bcryptprimitives.dll", "empty.o", "exports.def"]
        subprocess.run(["x86_64-w64-mingw32-ld", *link], cwd=folder, check=True)
    _prepare(env, r"C:\programs\python.exe", "-m", "venv", "--without-pip", r"C:\tests")


def _install_packages(prefix: Path) -> None:
    """With Linux's uv, which is quicker, and does nothing once they are there."""
    target = [
        "--python-platform=windows",
        "--python-version",
        PYTHON,
        "--target",
        prefix / "drive_c/tests/Lib/site-packages",
    ]
    packages = ["-r", "requirements.txt", "-c", "requirements-dev.txt", *TEST_TOOLS]
    subprocess.run([UV, "pip", "install", "--quiet", *target, *packages], cwd=ROOT, check=True)


def _prepare(env: dict[str, str], *command: str) -> None:
    if _wine(env, *command):
        sys.exit(f"{' '.join(command)} failed under Wine. Check the message above.")


def _wine(env: dict[str, str], *command: str) -> int:
    """Through pipes, since Wine cannot hand a file or a terminal to Python as a standard stream."""
    copier = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    assert copier.stdin
    with copier.stdin as output:
        return subprocess.run(["wine", *command], env=env, cwd=ROOT, input=b"", stdout=output, stderr=output).returncode
