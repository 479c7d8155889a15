"""What Windows does differently: programs go by their extension, batch files need cmd.exe, and jobs end processes."""

import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

CREATE_SUSPENDED = 0x4
_PROGRAM_SUFFIXES = (".com", ".exe", ".bat", ".cmd")
_SPECIAL_TO_CMD = re.compile(r'[()\[\]%!^"`<>&|;, *?]')


def first_program(paths: Iterable[Path]) -> str | None:
    """The first that exists, with its extension or once one is added.

    `shutil.which` would look in the current folder first, and take the shell script `npx` that lies beside `npx.cmd`.
    """
    for path in paths:
        for suffix in ("",) if has_program_suffix(path.name) else _PROGRAM_SUFFIXES:
            if os.path.isfile(program := f"{path}{suffix}"):  # noqa: PTH113 (never raises)
                return program
    return None


def has_program_suffix(name: str) -> bool:
    return name.lower().endswith(_PROGRAM_SUFFIXES)


def is_batch_file(program: str) -> bool:
    return program.lower().endswith((".cmd", ".bat"))


def without_npm_shim(argv: Sequence[str]) -> Sequence[str]:
    """`npx.cmd` and `npm.cmd` only start Node.js on a script. Doing that here keeps cmd.exe off the arguments."""
    shim = Path(argv[0])
    node, script = shim.with_name("node.exe"), shim.parent / "node_modules/npm/bin" / f"{shim.stem.lower()}-cli.js"
    return [str(node), str(script), *argv[1:]] if is_batch_file(argv[0]) and node.exists() and script.exists() else argv


def batch_command_line(argv: Sequence[str]) -> str:
    """cmd.exe reads the line once to start the batch file and again when that passes on `%*`, so escape twice."""

    def escaped(text: str) -> str:
        return _SPECIAL_TO_CMD.sub(r"^\g<0>", text)

    if any("\n" in argument or "\r" in argument for argument in argv):
        raise ValueError("a batch file cannot be given an argument with a line break")
    return " ".join([f'"{argv[0]}"', *(escaped(escaped(subprocess.list2cmdline([part]))) for part in argv[1:])])


def run_in_job(pid: int) -> Callable[[], None]:
    """Returns what kills the process and all that it starts. The same happens when the gateway ends.

    The process must have been created suspended, or what it starts in its first moments would escape the job.
    """
    if sys.platform != "win32":
        raise NotImplementedError("jobs exist only on Windows")
    import psutil
    import win32api
    import win32con
    import win32job

    job = win32job.CreateJobObject(None, "")
    limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
    limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
    win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
    with contextlib.suppress(win32api.error):  # The client's own job may forbid it. The server should run anyway.
        process = win32api.OpenProcess(win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE, False, pid)
        win32job.AssignProcessToJobObject(job, process)
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(pid).resume()
    return lambda: job.Close()
