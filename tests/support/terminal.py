"""Runs a command on a pseudo-terminal."""

import contextlib
import os
import pty
import subprocess


def on_terminal(world, *arguments, prompt, answer):
    """The exit status and all that was shown, with `answer` typed once `prompt` has appeared."""
    ours, theirs = pty.openpty()
    env = {**world.env, "TERM": "xterm", "COLUMNS": "120"}
    process = subprocess.Popen([*world.program, *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # Linux reports the end of a terminal as an error.
        while chunk := os.read(ours, 65536):
            shown += chunk
            if answer is not None and prompt.encode() in shown:
                os.write(ours, f"{answer}\n".encode())
                answer = None
    os.close(ours)
    return process.wait(), shown.decode()
