"""The staging folder of one install, and how a recipe runs its package manager there."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gateway.processes.launcher import Launcher
from gateway.processes.log import ServerLog
from gateway.processes.process import Command

STEP_TIMEOUT_SECONDS = 1800  # Slow lines and large wheels need many minutes; only a hang needs ending.


class StepFailed(Exception):
    """Its text says why, as the middle of a sentence."""


@dataclass(frozen=True)
class Staging:
    folder: Path
    env: Mapping[str, str]
    log: ServerLog
    launcher: Launcher
    report: Callable[[str], None]

    async def run(self, step: str, *argv: str | Path) -> None:
        self.report(step)
        self.log.begin(step)
        stdout, stderr = self.log.framer(), self.log.framer()
        # Not the current folder: uv and npm obey the config files that they find there.
        command = Command([str(part) for part in argv], self.env, self.folder)
        process = await self.launcher.spawn(command, stdout.feed, stderr.feed)
        try:
            process.stdin.close()
            finished, _ = await asyncio.wait([process.exited], timeout=STEP_TIMEOUT_SECONDS)
        finally:
            await process.stop()
        stdout.flush()
        stderr.flush()
        program = Path(argv[0]).stem
        if not finished:
            raise StepFailed(f"{program} did not finish in {STEP_TIMEOUT_SECONDS // 60} minutes.")
        if process.exited.result():
            raise StepFailed(f"{program} {process.describe_exit()}.")
