"""Installs PyPI packages with uv, each into a virtual environment of its own."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from gateway.install.ledger import Install
from gateway.install.staging import Staging, StepFailed
from gateway.settings.packages import Package

BIN = "Scripts" if os.name == "nt" else "bin"
_EXE = ".exe" if os.name == "nt" else ""


async def install_from_pypi(staging: Staging, package: Package, pins: Sequence[str]) -> Install:
    await create_environment(staging, package.python)
    constraints = staging.folder / "constraints.txt"
    constraints.write_text("\n".join(pins))
    requirements = [_with_extras(package), *package.companions]
    # By a relative path, since uv splits this option's value at spaces.
    await pip_install(staging, f"Downloading {package}", "--refresh", "-c", constraints.name, "--", *requirements)
    return inspect(staging.folder, package, package.name)


def _uv() -> str:
    from uv import find_uv_bin

    return find_uv_bin()


async def create_environment(staging: Staging, python: str | None) -> None:
    options = ["--quiet", "--no-project", "--relocatable", "--allow-existing", "--python", python or sys.executable]
    await staging.run("Creating an environment", _uv(), "venv", *options, staging.folder)


async def pip_install(staging: Staging, step: str, *arguments: str | Path) -> None:
    await staging.run(step, _uv(), "pip", "install", "--python", staging.folder, *arguments)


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
