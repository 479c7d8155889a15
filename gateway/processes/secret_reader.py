"""Reads the secrets that an entry names, from the keychain and from commands."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from gateway.errors import CallError, Code
from gateway.processes.environment import child_environment
from gateway.processes.launcher import Launcher, ShellCommand
from gateway.processes.process import LAST_OUTPUT_SECONDS
from gateway.settings.keychain import PATIENCE_SECONDS, Keychain
from gateway.settings.references import COMMAND, KEYRING, Reference, keychain_names
from gateway.settings.secrets import note_read
from gateway.settings.source import ConfigSource
from gateway.settings.specs import ServerSpec
from gateway.text import decode

MAX_SECRET_BYTES = 64 * 1024
SHOWN_ERROR_CHARS = 500


async def with_secrets(spec: ServerSpec, source: ConfigSource, launcher: Launcher) -> ServerSpec:
    """The spec with today's values in place of its references. Raises CallError where one cannot be read."""
    if (deferred := spec.deferred) is None:
        return spec
    commands = SecretCommands(launcher, deferred.variables, spec.folder, spec.start_timeout)
    try:
        names = keychain_names(deferred.references)
        held = await Keychain(spec.workspace.variables, spec.start_timeout).read_async(names) if names else {}
        if missing := [name for name in names if name not in held]:
            advice = f"To store it, run: {source.command('secrets', 'set', missing[0])}"
            raise CallError(Code.NEEDS_SETUP, f"The system's keychain has no {' and no '.join(missing)}. {advice}")
        values = {Reference(KEYRING, name): value for name, value in held.items()}
        for reference, value in values.items():
            note_read(reference, value)
        for reference in (one for one in deferred.references if one.kind == COMMAND):
            values[reference] = await commands.read(reference)  # In turn, since each may ask for a password.
            note_read(reference, values[reference])
    except CallError as error:
        text = f"Server {spec.name!r} needs a secret. {error.message}"
        raise CallError(Code.NEEDS_SETUP, spec.secrets.hide(text)) from None
    filled = deferred.fill(values)
    if filled.problem:
        raise CallError(Code.NEEDS_SETUP, spec.secrets.hide(filled.problem))
    return replace(filled, deferred=None)


def run_now(reference: Reference, variables: Mapping[str, str], folder: Path) -> str:
    """One command's value, for callers that have no event loop. Raises CallError."""

    async def run() -> str:
        with contextlib.closing(Launcher()) as launcher:
            return await SecretCommands(launcher, variables, folder, PATIENCE_SECONDS).read(reference)

    return asyncio.run(run())


@dataclass(frozen=True)
class SecretCommands:
    """Runs each by the system's shell, just as it is written. Variables reach it as variables, never as its text."""

    launcher: Launcher
    variables: Mapping[str, str]
    folder: Path
    seconds: float

    async def read(self, reference: Reference) -> str:
        """What the command prints, less the line break at its end. Raises CallError."""
        try:
            output, said, failure = await self._run(reference.body)
        except (OSError, ValueError) as error:
            output, said, failure = b"", b"", f"cannot be run: {error}"
        value = decode(output).text.rstrip("\r\n") if not failure else ""
        if value and "\0" not in value:
            return value
        failure = failure or ("printed binary data" if value else "printed nothing")
        # Its stdout is never shown, as that may be the secret or a part of it.
        words = said.decode(errors="replace").strip()[-SHOWN_ERROR_CHARS:]
        words = words.replace(printed, "***") if (printed := output.decode(errors="replace").strip()) else words
        text = f"The command `{reference.body}` {failure}. Check that it works in a terminal, and asks nothing there."
        raise CallError(Code.NEEDS_SETUP, f"{text}\nIt said: {words}" if words else text)

    async def _run(self, line: str) -> tuple[bytes, bytes, str | None]:
        """Gives its stdout, its stderr, and how it failed if it did."""
        output, said = bytearray(), bytearray()
        overflow: asyncio.Future[int] = asyncio.Future()

        def on_stdout(data: bytes) -> None:
            if not overflow.done():
                output.extend(data)
                if len(output) > MAX_SECRET_BYTES:
                    overflow.set_result(len(output))

        def on_stderr(data: bytes) -> None:
            said[:] = (said + data)[-MAX_SECRET_BYTES:]

        folder = self.folder if self.folder.is_dir() else Path.home()
        command = ShellCommand(["/bin/sh", "-c", line], child_environment(self.variables), folder)
        process = await self.launcher.spawn(command, on_stdout, on_stderr)
        try:
            process.stdin.close()
            await asyncio.wait([process.exited, overflow], timeout=self.seconds, return_when=asyncio.FIRST_COMPLETED)
            if has_exited := process.exited.done():  # Its last output may still be in the pipes.
                await asyncio.wait([process.disconnected], timeout=LAST_OUTPUT_SECONDS)
        finally:
            await process.stop()
        failure: str | None
        if overflow.done():
            failure = f"printed more than {MAX_SECRET_BYTES // 1024} KB"
        elif not has_exited:
            failure = f"did not finish within {self.seconds:g} s ('startTimeout')"
        else:
            failure = process.describe_exit() if process.exited.result() else None
        return bytes(output), bytes(said), failure
