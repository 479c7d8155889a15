"""What Windows does differently: batch files go through cmd.exe, and process trees end through jobs."""

import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

_SPECIAL_TO_CMD = re.compile(r'[()\[\]%!^"`<>&|;, *?]')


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
    return " ".join([escaped(argv[0]), *(escaped(escaped(subprocess.list2cmdline([part]))) for part in argv[1:])])


def put_in_job(pid: int) -> Callable[[], None]:
    """Returns what kills the process and all that it starts. The same happens when the gateway ends."""
    if sys.platform != "win32":
        raise NotImplementedError("jobs exist only on Windows")
    import win32api
    import win32con
    import win32job

    job = win32job.CreateJobObject(None, "")
    limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
    limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
    win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
    try:
        process = win32api.OpenProcess(win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE, False, pid)
        win32job.AssignProcessToJobObject(job, process)
    except win32api.error:
        pass  # It has already exited.
    return job.Close
