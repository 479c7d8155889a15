"""The staging folder of one install, and how a recipe runs its package manager there."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gateway.processes.log import ServerLog
from gateway.processes.process import Command, Process
from gateway.processes.reaper import Reaper

STEP_TIMEOUT_SECONDS = 1800  # Slow lines and large wheels need many minutes; only a hang needs ending.


class StepFailed(Exception):
    """Its text says why, as the middle of a sentence."""


@dataclass(frozen=True)
class Site:
    folder: Path
    env: Mapping[str, str]
    log: ServerLog
    reaper: Reaper
    report: Callable[[str], None]

    async def run(self, step: str, *argv: str | Path) -> None:
        self.report(step)
        self.log.begin(step)
        stdout, stderr = self.log.framer(), self.log.framer()
        process = Process(self.reaper, stdout.feed, stderr.feed)
        # Not the current folder: uv and npm obey the config files that they find there.
        await process.start(Command([str(part) for part in argv], self.env, self.folder))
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
