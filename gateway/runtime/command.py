"""Turns a server's spec and install into the command that starts it."""

import json
import os
import posixpath
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from gateway.files import file_name
from gateway.install import npm, python
from gateway.install.ledger import Install
from gateway.install.staging import environment_for
from gateway.processes.environment import ProgramNotFound, child_environment, find_program
from gateway.processes.process import Command, Sandbox
from gateway.settings.home import Home
from gateway.settings.packages import Kind
from gateway.settings.specs import ServerSpec


def command_for(spec: ServerSpec, inherited: Mapping[str, str], install: Install | None, home: Home) -> Command:
    """Raises ProgramNotFound or OSError where the child cannot be started."""
    package, program, args = spec.launch
    if spec.folder == home.data:
        home.data.mkdir(parents=True, exist_ok=True)
    if not spec.folder.is_dir():
        raise ProgramNotFound(f"its working folder {spec.folder} does not exist.")
    env = child_environment({**inherited, **_settings(spec, home), **spec.env})
    sandbox = _sandbox(spec, home)
    if package and package.kind is Kind.LAUNCHER:
        env = {**environment_for(spec), **env}
        if "UV_COMPILE_BYTECODE" not in spec.variables:  # The default for installs would slow down every start.
            env.pop("UV_COMPILE_BYTECODE", None)
    elif package and install:
        folder = home.installs / install.folder
        is_npm = package.kind is Kind.NPM
        env["PATH"] = os.pathsep.join([str(folder / (npm.BIN if is_npm else python.BIN)), env["PATH"]])
        program = program or _entry_point(install, package.name)
        if sandbox:
            readable = (folder, *sandbox.own_readable)
            sandbox = replace(sandbox, own_readable=readable, programs=(folder / python.BIN / "python",))
        if is_npm:
            node = find_program("node", env["PATH"], spec.folder)
            if os.name == "nt" and install.programs.get(program, "").endswith("js"):  # Spares the .cmd shim.
                program, args = node, [str(folder / install.programs[program]), *args]
    if spec.manifest and spec.manifest.makes_folders:
        _make_folders(spec)
    return Command([find_program(program or "", env["PATH"], spec.folder), *args], env, spec.folder, sandbox)


def kept_files(spec: ServerSpec, home: Home) -> dict[str, Path]:
    """Where the gateway has the server keep its data, by the variable that tells it so."""
    files = spec.manifest.data_files if spec.manifest else {}
    return {variable: _data_folder(spec, home) / name for variable, name in files.items()}


def _data_folder(spec: ServerSpec, home: Home) -> Path:
    """Named after the server that really runs, so data survives renaming its entry and is shared by its aliases."""
    return home.server_data / file_name(spec.manifest.base.name if spec.manifest else spec.name)


def _sandbox(spec: ServerSpec, home: Home) -> Sandbox | None:
    if (policy := spec.sandbox) is None:
        return None
    if spec.is_bundled:  # It would make these itself, which it cannot from inside.
        for folder in (path for path in policy.write if not (path in policy.required or path.exists())):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    data = [_data_folder(spec, home)] if spec.is_bundled or kept_files(spec, home) else []
    data += [home.logins] if spec.is_bundled else []
    others = spec.manifest.base.sandbox.reads_data_of if spec.manifest and spec.is_bundled else []
    readable = tuple(home.server_data / file_name(name) for name in others)
    for folder in readable:  # A folder cannot be opened to a server that is already running.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    own_home = home.data / "sandboxes" / file_name(spec.qualified_name)
    return Sandbox(spec.name, policy, own_home, own_readable=readable, own_writable=(*data,))


def _settings(spec: ServerSpec, home: Home) -> dict[str, str]:
    settings = {"MCP_SERVER_CONFIG": json.dumps(spec.config)} if spec.config else {}
    settings |= {"MCP_SERVER_DATA_DIR": str(_data_folder(spec, home))} if spec.is_bundled else {}
    settings |= {"MCP_LOGINS_DIR": str(home.logins)} if spec.is_bundled else {}
    if spec.sandbox and spec.sandbox.runs_browser:  # Its temporary folder goes when it stops, and screenshots must not.
        settings["SCREENSHOT_OUTPUT_DIR"] = str(_data_folder(spec, home) / "screenshots")
    for variable, path in kept_files(spec, home).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        settings[variable] = str(path)
    return settings


def _entry_point(install: Install, package_name: str | None) -> str:
    if (own := posixpath.basename(package_name or "")) in install.programs:
        return own
    if len(set(install.programs.values())) == 1:
        return next(iter(install.programs))
    choices = ", ".join(install.programs) or "none"
    raise ProgramNotFound(f"{install.package} has no one entry point (it has: {choices}). Name one as 'command'.")


def _make_folders(spec: ServerSpec) -> None:
    """Only those beside the config: a missing absolute path is more likely a typo or an unmounted disk."""
    for folder in map(Path, spec.launch.args):
        if not folder.is_absolute() and not folder.name.startswith("-"):
            (spec.folder / folder).mkdir(parents=True, exist_ok=True)
