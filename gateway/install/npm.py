"""Installs npm packages with the user's Node.js, each into a folder of its own."""

import json
import posixpath
from collections.abc import Sequence
from pathlib import Path

from gateway.install.ledger import Install
from gateway.install.staging import Staging
from gateway.processes.environment import find_program
from gateway.protocol.codec import Json
from gateway.settings.packages import Package

BIN = "node_modules/.bin"


async def install_from_npm(staging: Staging, package: Package, pins: Sequence[str]) -> Install:
    find_program("node", staging.env["PATH"], staging.folder)
    npm = find_program("npm", staging.env["PATH"], staging.folder)
    (staging.folder / "package.json").write_text('{"private": true}')
    options = [
        "--prefix",
        str(staging.folder),
        "--save-exact",
        "--install-links",
        "--prefer-online",
        "--loglevel=error",
    ]
    quiet = ["--no-audit", "--no-fund", "--no-update-notifier"]
    specs = pins or [package.spec, *package.companions]
    await staging.run(f"Downloading {package}", npm, "install", *options, *quiet, "--", *specs)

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


def _dependencies(folder: Path) -> list[str]:
    return list(_description(folder)["dependencies"])


def _description(folder: Path) -> Json:
    description: Json = json.loads((folder / "package.json").read_bytes())
    return description
