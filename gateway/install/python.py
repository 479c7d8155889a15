"""Installs PyPI packages and bundled servers with uv, each into a virtual environment of its own."""

import functools
import hashlib
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from gateway.install.ledger import Install
from gateway.install.staging import Staging, StepFailed
from gateway.settings.home import shipped
from gateway.settings.packages import Package

BIN = "Scripts" if os.name == "nt" else "bin"
_EXE = ".exe" if os.name == "nt" else ""


async def install_from_pypi(staging: Staging, package: Package, pins: Sequence[str]) -> Install:
    await _create_environment(staging, package.python)
    constraints = staging.folder / "constraints.txt"
    constraints.write_text("\n".join(pins))
    requirements = [_with_extras(package), *package.companions]
    # By a relative path, since uv splits this option's value at spaces.
    await _pip_install(staging, f"Downloading {package}", "--refresh", "-c", constraints.name, "--", *requirements)
    return _inspect(staging.folder, package, package.name)


async def install_bundled(staging: Staging, package: Package, pins: Sequence[str]) -> Install:
    """By path and with its shipped pins, never by name: the index may hold a stranger's package of that name."""
    source = shipped("servers", package.spec)
    lists = [source / "requirements.txt", *(source / f"requirements-{extra}.txt" for extra in package.extras)]
    if not all(path.exists() for path in lists):
        extras = ", ".join(path.stem.removeprefix("requirements-") for path in source.glob("requirements-*.txt"))
        raise StepFailed(f"it has no such extra. It has: {extras or 'none'}.")
    await _create_environment(staging, None)
    pinned = [part for path in lists for part in ("-r", path)]
    await _pip_install(staging, f"Downloading what {package.spec} needs", "--no-deps", *pinned)
    own = [shipped("servers", "common"), source]
    await _pip_install(staging, f"Installing {package.spec}", "--no-deps", "--no-sources", *own)
    if package.companions:
        await _pip_install(staging, f"Downloading {', '.join(package.companions)}", "--", *package.companions)
    return _inspect(staging.folder, package, f"mcp-tool-gateway-{package.spec}")


@functools.cache
def bundled_revision(name: str) -> str:
    """Changes with the server's source and pins, so that a newer gateway renews its bundled servers."""
    hashed = hashlib.sha256()
    for folder in (shipped("servers", "common"), shipped("servers", name)):
        for path in sorted([*folder.glob("*.t*"), *folder.glob("gateway_*/**/*")]):
            if path.is_file() and "__pycache__" not in path.parts:
                hashed.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return hashed.hexdigest()[:16]


def _uv() -> str:
    from uv import find_uv_bin

    return find_uv_bin()


async def _create_environment(staging: Staging, python: str | None) -> None:
    options = ["--quiet", "--no-project", "--relocatable", "--allow-existing", "--python", python or sys.executable]
    await staging.run("Creating an environment", _uv(), "venv", *options, staging.folder)


async def _pip_install(staging: Staging, step: str, *arguments: str | Path) -> None:
    await staging.run(step, _uv(), "pip", "install", "--python", staging.folder, *arguments)


def _with_extras(package: Package) -> str:
    if not package.extras:
        return package.spec
    named = re.fullmatch(r"([\w.-]+)(?:\[(.*?)\])?(\s*[<>=!~@].*)?", package.spec)
    if not named:
        return f"{package.spec}[{','.join(package.extras)}]"
    return f"{named[1]}[{','.join(filter(None, [named[2], *package.extras]))}]{named[3] or ''}"


def _inspect(folder: Path, package: Package, name: str | None) -> Install:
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
