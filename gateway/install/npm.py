"""Installs npm packages with the user's Node.js, each into a folder of its own."""

import contextlib
import json
import posixpath
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gateway.files import write_atomically
from gateway.install.ledger import Install
from gateway.install.staging import Staging
from gateway.processes.environment import find_program
from gateway.protocol.codec import Json
from gateway.settings.packages import NPMRC, Package

BIN = "node_modules/.bin"
_OPTIONS = (
    # These hold whatever the user's settings say: the folder is read afterwards.
    *("--no-global", "--save", "--save-exact", "--package-lock", "--install-links"),
    *("--prefer-online", "--loglevel=error", "--no-audit", "--no-fund", "--no-update-notifier"),
)


async def install_from_npm(staging: Staging, package: Package, pins: Sequence[str]) -> Install:
    step, wanted = f"Downloading {package}", pins or [package.spec, *package.companions]
    if (sandbox := staging.sandbox) and staging.script_network is not True:
        await _npm(staging, step, package, "install", "--ignore-scripts", "--", *wanted)
        limited = replace(sandbox, policy=replace(sandbox.policy, network=staging.script_network))
        await _npm(replace(staging, sandbox=limited), f"Running the install scripts of {package}", package, "rebuild")
    else:
        await _npm(staging, step, package, "install", "--", *wanted)
    installed = {name: _description(staging.folder / "node_modules" / name) for name in _dependencies(staging.folder)}
    name = package.name if package.name in installed else next(iter(installed))
    programs = installed[name].get("bin") or {}
    if isinstance(programs, str):
        programs = {posixpath.basename(name): programs}
    return Install(
        key=package.key,
        package=str(package),
        version=installed[name].get("version", ""),
        programs={program: posixpath.normpath(f"node_modules/{name}/{path}") for program, path in programs.items()},
        pins=[f"{key}@{found['version']}" for key, found in installed.items()] if package.name else [],
    )


async def is_newest_on_npm(staging: Staging, package: Package, installed: Path) -> bool:
    only_resolve = "--package-lock-only", "--ignore-scripts", "--", package.spec, *package.companions
    await _npm(staging, f"Looking for a newer {package}", package, "install", *only_resolve)
    return _locked(staging.folder) == _locked(installed)


async def _npm(staging: Staging, step: str, package: Package, action: str, *arguments: str) -> None:
    """With `--prefix`, npm looks for the project's and the machine's settings there, so it is given the real ones."""
    find_program("node", staging.env["PATH"], staging.folder)
    npm = find_program("npm", staging.env["PATH"], staging.folder)
    if action == "install":
        (staging.folder / "package.json").write_text('{"private": true}')
    global_config = await staging.unconfined.ask(npm, "config", "get", "globalconfig", "--no-update-notifier")
    settings = ["--globalconfig", global_config] if global_config else []
    if (sandbox := staging.sandbox) and global_config:
        policy = replace(sandbox.policy, read=(*sandbox.policy.read, Path(global_config)))
        staging = replace(staging, sandbox=replace(sandbox, policy=policy))
    if package.npmrc and package.npmrc.is_file():
        write_atomically(staging.folder / NPMRC, package.npmrc.read_bytes(), durable=False)
    try:
        await staging.run(step, npm, action, "--prefix", staging.folder, *settings, *_OPTIONS, *arguments)
    finally:
        (staging.folder / NPMRC).unlink(missing_ok=True)  # It may hold tokens.


def _locked(folder: Path) -> dict[str, object]:
    """The version and the checksum of every package in the folder's lock file."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        packages = json.loads((folder / "package-lock.json").read_bytes())["packages"]
        return {path: (one.get("version"), one.get("integrity")) for path, one in packages.items() if path}
    return {"unknown": folder}


def _dependencies(folder: Path) -> list[str]:
    return list(_description(folder)["dependencies"])


def _description(folder: Path) -> Json:
    description: Json = json.loads((folder / "package.json").read_bytes())
    return description
