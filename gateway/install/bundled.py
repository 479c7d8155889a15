"""Installs the servers that ship with the gateway."""

import asyncio
import functools
import hashlib
import os
import shutil
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gateway.install.ledger import Install
from gateway.install.python import create_environment, inspect, pip_install
from gateway.install.staging import Staging, StepFailed
from gateway.settings.home import shipped
from gateway.settings.packages import Package

_PYTHON = "Scripts/python.exe" if os.name == "nt" else "bin/python"
_LIBRARIES = "Lib/site-packages" if os.name == "nt" else "lib/*/site-packages"


async def install_bundled(staging: Staging, package: Package, pins: Sequence[str]) -> Install:
    """By path and with its shipped pins, never by name: the index may hold a stranger's package of that name."""
    source = shipped("servers", package.spec)
    lists = [source / "requirements.txt", *(source / f"requirements-{extra}.txt" for extra in package.extras)]
    if not all(path.exists() for path in lists):
        extras = ", ".join(path.stem.removeprefix("requirements-") for path in source.glob("requirements-*.txt"))
        raise StepFailed(f"it has no such extra. It has: {extras or 'none'}.")
    wants_bytecode = staging.env.get("UV_COMPILE_BYTECODE") != "0"
    staging = replace(staging, env={**staging.env, "UV_COMPILE_BYTECODE": "0"})
    await create_environment(staging, None)
    pinned = [part for path in lists for part in ("-r", path)]
    await pip_install(staging, f"Downloading what {package.spec} needs", "--no-deps", *pinned)
    libraries = next(staging.folder.glob(_LIBRARIES))
    for project in (shipped("servers", "common"), source):
        await asyncio.to_thread(_copy, project, libraries)
    if package.companions:
        await pip_install(staging, f"Downloading {', '.join(package.companions)}", "--", *package.companions)
    if wants_bytecode:
        # Importing compiles just what a start needs, outside its time-out. Compiling all takes several times as long.
        code = f"import gc, os; gc.disable(); import gateway_{package.spec}.server; os._exit(0)"
        await staging.run(f"Preparing {package.spec}", staging.folder / _PYTHON, "-I", "-c", code)
    return inspect(staging.folder, package, f"mcp-tool-gateway-{package.spec}")


def _copy(project: Path, libraries: Path) -> None:
    """The servers are plain Python. Building wheels of them would add a download and some seconds, and nothing else."""
    for path in _code_files(project):  # Not with their permissions, or a read-only source could not be removed again.
        target = libraries / path.relative_to(project)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    about = tomllib.loads((project / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    record = libraries / f"{about['name'].replace('-', '_')}-{about['version']}.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {about['name']}\nVersion: {about['version']}\n")


def _code_files(project: Path) -> list[Path]:
    return [path for path in project.glob("gateway_*/**/*") if path.is_file() and "__pycache__" not in path.parts]


@functools.cache
def bundled_revision(name: str) -> str:
    """Changes with the server's source and pins, so that a newer gateway renews its bundled servers."""
    hashed = hashlib.sha256()
    for folder in (shipped("servers", "common"), shipped("servers", name)):
        for path in sorted([*folder.glob("*.t*"), *_code_files(folder)]):
            hashed.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return hashed.hexdigest()[:16]
