"""The staging folder of one install, and how a recipe runs its package manager for it."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gateway.install.confined import confined_environment
from gateway.processes.environment import installer_environment
from gateway.processes.launcher import Launcher
from gateway.processes.log import ServerLog
from gateway.processes.process import Command, Sandbox
from gateway.protocol.framing import LineFramer
from gateway.settings.indexes import npmrc_variables
from gateway.settings.packages import Kind
from gateway.settings.specs import ServerSpec

STEP_TIMEOUT_SECONDS = 1800  # Slow lines and large wheels need many minutes; only a hang needs ending.
KEPT_OUTPUT_BYTES = 64 * 1024
CHECK_THE_NAME = "Mend that, or check the package's name and your network"


class StepFailed(Exception):
    """Its text says why, as the middle of a sentence."""

    def __init__(self, reason: str, *, output: str = "", advice: str = CHECK_THE_NAME) -> None:
        super().__init__(reason)
        self.output = output
        self.advice = advice


@dataclass(frozen=True)
class Staging:
    folder: Path
    cwd: Path
    """The entry's own folder, from which `npx` or `uvx` would have read the relative paths in their settings."""
    env: Mapping[str, str]
    log: ServerLog
    launcher: Launcher
    report: Callable[[str], None]
    sandbox: Sandbox | None = None
    script_network: bool | tuple[str, ...] = True
    """What install scripts may reach, where they run apart from the download."""

    @property
    def unconfined(self) -> "Staging":
        """For a step that neither runs nor reads anything of the package's."""
        return replace(self, sandbox=None)

    async def run(self, step: str, *argv: str | Path) -> str:
        """Gives the end of what the program printed, which is also logged."""
        self.report(step)
        self.log.begin(step)
        output = bytearray()

        def take(framer: LineFramer, data: bytes) -> None:
            framer.feed(data)
            output.extend(data)
            del output[:-KEPT_OUTPUT_BYTES]

        stdout, stderr = self.log.framer(), self.log.framer()
        failure = await self._run(argv, lambda data: take(stdout, data), lambda data: take(stderr, data))
        stdout.flush()
        stderr.flush()
        if failure:
            sandboxed = f" It ran sandboxed: {self.sandbox.policy.describe()}." if self.sandbox else ""
            raise StepFailed(f"{Path(argv[0]).stem} {failure}.{sandboxed}", output=output.decode(errors="replace"))
        return output.decode(errors="replace")

    async def ask(self, *argv: str | Path) -> str | None:
        """The first line that the program prints, unless it fails."""
        output = bytearray()
        failure = await self._run(argv, output.extend, lambda _: None)
        return None if failure else output.decode(errors="replace").partition("\n")[0].strip()

    async def _run(
        self, argv: Sequence[str | Path], on_stdout: Callable[[bytes], None], on_stderr: Callable[[bytes], None]
    ) -> str | None:
        """Gives how it failed, if it did."""
        command = Command([str(part) for part in argv], self.env, self.cwd, self.sandbox)
        process = await self.launcher.spawn(command, on_stdout, on_stderr)
        try:
            process.stdin.close()
            finished, _ = await asyncio.wait([process.exited], timeout=STEP_TIMEOUT_SECONDS)
        finally:
            await process.stop()
        if not finished:
            return f"did not finish in {STEP_TIMEOUT_SECONDS // 60} minutes"
        return process.describe_exit() if process.exited.result() else None


def environment_for(spec: ServerSpec) -> dict[str, str]:
    """What the server's package manager gets of the entry's and the client's variables."""
    may_be_npm = spec.package and spec.package.kind in (Kind.NPM, Kind.LAUNCHER)
    named = npmrc_variables(spec.folder, spec.variables) if may_be_npm else {}
    env = named | installer_environment(spec.variables)
    return confined_environment(env) if spec.sandbox else env
