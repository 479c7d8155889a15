"""The one place where programs are started, and so where platforms differ."""

from __future__ import annotations

import asyncio
import subprocess
import sys
from contextlib import AbstractContextManager
from pathlib import Path

from gateway.processes import windows
from gateway.processes.descriptors import raise_descriptor_limit
from gateway.processes.pacing import OnData
from gateway.processes.process import Command, Process
from gateway.processes.reaper import Reaper
from gateway.processes.sandbox.support import require_support


class Launcher:
    """Nothing that it starts outlives the gateway, even if that is killed."""

    def __init__(self) -> None:
        raise_descriptor_limit()
        self._reaper = Reaper()

    async def spawn(self, command: Command, on_stdout: OnData, on_stderr: OnData) -> Process:
        """The caller must `stop` the process, also after it has exited: it may have left descendants."""
        loop, process = asyncio.get_running_loop(), Process(self._reaper, on_stdout, on_stderr)
        argv, env, folder = command.argv, command.env, command.folder
        if command.sandbox:
            require_support(command.sandbox.server, command.sandbox.policy)
        if sys.platform != "win32":
            if command.sandbox:
                from gateway.processes.sandbox.confinement import spawn_confined

                async def start(line: list[str], descriptor: int) -> Process:
                    await loop.subprocess_exec(
                        lambda: process, *line, cwd=folder, start_new_session=True, pass_fds=[descriptor]
                    )
                    return process

                return await spawn_confined(command, command.sandbox, self._reaper, start)
            await loop.subprocess_exec(lambda: process, *argv, env=env, cwd=folder, start_new_session=True)
            return process
        argv, flags = windows.without_npm_shim(argv), subprocess.CREATE_NO_WINDOW | windows.CREATE_SUSPENDED
        if isinstance(command, ShellCommand) or windows.is_batch_file(argv[0]):
            line = argv[-1] if isinstance(command, ShellCommand) else windows.batch_command_line(argv)
            await loop.subprocess_shell(lambda: process, line, env=env, cwd=folder, creationflags=flags)
        else:
            await loop.subprocess_exec(lambda: process, *argv, env=env, cwd=folder, creationflags=flags)
        return process

    def removing_if_killed(self, folder: Path) -> AbstractContextManager[None]:
        """If the gateway is killed inside the block, the folder is removed."""
        return self._reaper.watching_folder(folder)

    def close(self) -> None:
        self._reaper.close()


class ShellCommand(Command):
    """`sh -c LINE`. On Windows, cmd gets the line, and without the quoting of an argument, which it would misread."""
