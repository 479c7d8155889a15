"""Installs PyPI packages with uv, each into a virtual environment of its own."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gateway.install.confined import reading
from gateway.install.ledger import Install
from gateway.install.staging import Staging, StepFailed
from gateway.settings.packages import Package

BIN = "Scripts" if os.name == "nt" else "bin"
_EXE = ".exe" if os.name == "nt" else ""
_NEEDS_PYTHON = re.compile(r"(?:requires|depends\s+on)\s+Python\s*[>~=]=?\s*3\.(\d+)(\.\d+)?")


async def install_from_pypi(staging: Staging, package: Package, pins: Sequence[str]) -> Install:
    """Like uvx, it keeps to a Python that the entry asks for, and otherwise moves to one that the package needs."""
    chosen = package.python or staging.env.get("UV_PYTHON")
    pinned = "python", "pin", "--global", "--no-project"
    await create_environment(staging, chosen or await staging.unconfined.ask(_uv(), *pinned))
    constraints = staging.folder / "constraints.txt"
    constraints.write_text("\n".join(pins))
    locked = ["-c", constraints.as_uri()] if pins else []  # As a URL, since uv splits this option's value at spaces.
    try:
        await pip_install(staging, f"Downloading {package}", *locked, *_newest(package))
    except StepFailed as error:
        needed = max(((int(minor), patch) for minor, patch in _NEEDS_PYTHON.findall(error.output)), default=None)
        if needed is None:
            raise
        if chosen:
            reason = f"it does not run on the Python that was asked for ({chosen})."
            raise StepFailed(reason, advice="Change or drop `--python` or UV_PYTHON") from error
        await _change_python(staging, *needed)
        constraints.write_text("\n".join(pins))
        await pip_install(staging, f"Downloading {package}", *locked, *_newest(package))
    return inspect(staging.folder, package, package.name)


async def is_newest_on_pypi(staging: Staging, package: Package, installed: Path) -> bool:
    staging = replace(staging, sandbox=reading(staging.sandbox, installed))
    options = [_no_project(staging), "--python", str(installed), "--dry-run", *_newest(package)]
    with contextlib.suppress(StepFailed):  # Another Python may do, and otherwise the install says what is wrong.
        output = await staging.run(f"Looking for a newer {package}", _uv(), "pip", "install", *options)
        return "Would make no changes" in output
    return False


async def create_environment(staging: Staging, python: str | None) -> None:
    """Outside any sandbox, since uv may have to download that Python, and to keep it."""
    staging = staging.unconfined
    options = ["--quiet", "--no-project", "--relocatable", "--allow-existing", "--python", python or sys.executable]
    await staging.run("Creating an environment", _uv(), "venv", _no_project(staging), *options, staging.folder)


async def pip_install(staging: Staging, step: str, *arguments: str | Path) -> None:
    await staging.run(step, _uv(), "pip", "install", _no_project(staging), "--python", staging.folder, *arguments)


async def _change_python(staging: Staging, minor: int, patch: str) -> None:
    """To the oldest that will do, which has the most wheels, or else to any later one."""
    for entry in list(staging.folder.iterdir()):  # All of it: a failed build may have left settings for uv.
        shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
    oldest = f"3.{minor}{patch}"
    for request in (f">={oldest},<3.{minor + 1}", f">={oldest}"):
        with contextlib.suppress(StepFailed):
            return await create_environment(staging, request)
    reason = f"it needs Python {oldest} or later, and uv could neither find nor download that."
    raise StepFailed(reason, advice=f"Install Python {oldest}")


def _uv() -> str:
    from uv import find_uv_bin

    return find_uv_bin()


def _no_project(staging: Staging) -> str:
    """uvx obeys the user's settings but no project's. uv's search for a project's ends at the first `uv.toml`."""
    (staging.folder / "uv.toml").touch()
    return f"--project={staging.folder}"


def _newest(package: Package) -> list[str]:
    """`--upgrade` asks the index afresh as `--refresh` does, but is also allowed offline."""
    return ["--upgrade", "--", _with_extras(package), *package.companions]


def _with_extras(package: Package) -> str:
    if not package.extras:
        return package.spec
    named = re.fullmatch(r"([\w.-]+)(?:\[(.*?)\])?(\s*[<>=!~@].*)?", package.spec)
    if not named:
        return f"{package.spec}[{','.join(package.extras)}]"
    return f"{named[1]}[{','.join(filter(None, [named[2], *package.extras]))}]{named[3] or ''}"


def inspect(folder: Path, package: Package, name: str | None) -> Install:
    from importlib.metadata import distributions

    from packaging.utils import canonicalize_name

    paths = [str(path) for pattern in ("lib/*/site-packages", "Lib/site-packages") for path in folder.glob(pattern)]
    installed = {canonicalize_name(found.name): found for found in distributions(path=paths)}
    from_address = [found for found in installed.values() if found.read_text("direct_url.json")]
    with_scripts = [found for found in from_address if found.entry_points.select(group="console_scripts")]
    main = installed.get(canonicalize_name(name or "")) or next(iter(with_scripts or from_address), None)
    if main is None:
        raise StepFailed("uv installed no package of that name.")
    scripts = main.entry_points.select(group="console_scripts").names
    return Install(
        key=package.key,
        package=str(package),
        version=main.version,
        programs={script: f"{BIN}/{script}{_EXE}" for script in sorted(scripts)},
        pins=sorted(f"{key}=={found.version}" for key, found in installed.items() if found not in from_address),
    )
