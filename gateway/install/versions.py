"""Asks a package's own registry, through its package manager, for its newest version."""

from __future__ import annotations

import asyncio
import contextlib
import re
from pathlib import Path

from gateway.errors import CallError
from gateway.install.confined import install_sandbox, reading
from gateway.install.staging import environment_for
from gateway.processes.environment import ProgramNotFound, find_program
from gateway.processes.launcher import Launcher
from gateway.processes.process import Command
from gateway.settings.packages import Kind
from gateway.settings.specs import ServerSpec

PATIENCE_SECONDS = 20


async def newest_version(spec: ServerSpec, installed: Path, launcher: Launcher) -> str | None:
    """None if the package is from no registry, or that does not answer. `installed` is its install's folder."""
    from uv import find_uv_bin

    package, env = spec.package, environment_for(spec)
    if package is None or package.name is None or package.kind is Kind.BUNDLED:
        return None
    output = bytearray()
    with contextlib.suppress(ProgramNotFound, OSError, CallError):
        if package.kind is Kind.NPM:
            npm = find_program("npm", env["PATH"], installed)
            argv = [npm, "view", "--no-update-notifier", package.name, "version"]
        else:
            options = ["--quiet", "--no-deps", "--no-header", "--upgrade", f"--project={installed}"]
            argv = [find_uv_bin(), "pip", "compile", *options, f"--python={installed}", "-"]
        sandbox = reading(install_sandbox(spec), installed) if package.kind is Kind.PYPI else None
        process = await launcher.spawn(Command(argv, env, spec.folder, sandbox), output.extend, lambda data: None)
        try:
            process.stdin.write(package.name.encode())
            process.stdin.close()
            await asyncio.wait([process.disconnected], timeout=PATIENCE_SECONDS)
        finally:
            await process.stop()
    return match[1] if (match := re.match(r"(?:\S+==)?(\d\S*)", output.decode(errors="replace"))) else None
