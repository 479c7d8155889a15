"""A server's further download, such as a browser, which its manifest describes."""

from __future__ import annotations

import asyncio
import subprocess
import sys
from collections.abc import Sequence

from gateway.children.child import Child
from gateway.children.launch import command_for
from gateway.core import Gateway
from gateway.errors import CallError, Code
from gateway.settings.manifests import Setup


async def missing_setup(gateway: Gateway, child: Child) -> Setup | None:
    """Of an installed server."""
    manifest = child.spec.manifest
    setup = manifest and (manifest.setup or manifest.base.setup)
    return setup if setup and await _run(gateway, child, setup.check, subprocess.DEVNULL) else None


async def run_setup(gateway: Gateway, child: Child, setup: Setup) -> None:
    if await _run(gateway, child, setup.run, sys.stderr.fileno()):
        again = gateway.supervisor.installer.consent.command(child.spec.name)
        raise CallError(Code.INSTALL_FAILED, f"{child.spec.name} is installed, but its download failed. Run: {again}")


async def _run(gateway: Gateway, child: Child, arguments: Sequence[str], output: int) -> int:
    command = command_for(child.spec, gateway.supervisor.installer.find(child.spec.package), gateway.config.source.home)
    process = await asyncio.create_subprocess_exec(
        command.argv[0], *arguments, env=command.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
    )
    return await process.wait()
