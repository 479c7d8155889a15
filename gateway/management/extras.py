"""A server's further download, such as a browser, which its manifest describes."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Sequence
from dataclasses import replace

from gateway.errors import CallError, Code
from gateway.processes.environment import inherited
from gateway.processes.pacing import OnData
from gateway.runtime.command import command_for
from gateway.runtime.supervisor import Supervisor
from gateway.settings.manifests import Setup
from gateway.settings.specs import ServerSpec


async def missing_setup(spec: ServerSpec, supervisor: Supervisor) -> Setup | None:
    """The download that an installed server still needs, if any."""
    setup = spec.manifest and (spec.manifest.setup or spec.manifest.base.setup)
    return setup if setup and await _run(spec, supervisor, setup.check, lambda output: None) else None


async def run_setup(spec: ServerSpec, supervisor: Supervisor, setup: Setup) -> None:
    def show(output: bytes) -> None:
        sys.stderr.buffer.write(output)
        sys.stderr.flush()

    if await _run(spec, supervisor, setup.run, show):
        again = supervisor.installer.consent.command(spec.name)
        raise CallError(Code.INSTALL_FAILED, f"{spec.name} is installed, but its download failed. Run: {again}")


async def _run(spec: ServerSpec, supervisor: Supervisor, arguments: Sequence[str], on_output: OnData) -> int:
    """Runs the install's own Python with these arguments, and gives its exit status."""
    install = supervisor.installer.find(spec.package)
    command = command_for(spec, inherited(spec.workspace.variables), install, supervisor.source.home)
    # Only bundled servers have such a step. It runs outside their sandbox, since it keeps its download for all.
    command = replace(command, argv=[command.argv[0], *arguments], sandbox=None)
    process = await supervisor.launcher.spawn(command, on_output, on_output)
    try:
        process.stdin.close()
        return await asyncio.shield(process.exited)
    finally:
        await process.stop()
