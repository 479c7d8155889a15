"""Cleans up after a gateway that was killed. Runs as a process of its own, on the standard library alone.

Each line on stdin is `+` (watch) or `-` (forget), then `g` and a process group, or `f` and a folder's path in hex.
When stdin closes, as it does however the gateway ends, the groups are killed and the folders removed.
"""

import os
import signal
import sys
import time

assert sys.platform != "win32"  # There, jobs do this.

GRACE_SECONDS = 1.0  # For children to close files and browsers; their input has just ended too.


def _signal(groups: list[int], number: int) -> list[int]:
    """Returns the groups that still exist."""
    alive = []
    for group in groups:
        try:
            os.killpg(group, number)
        except OSError:
            continue
        alive.append(group)
    return alive


def main() -> None:
    watched: set[str] = set()
    for line in sys.stdin:
        (watched.add if line[0] == "+" else watched.discard)(line[1:].strip())
    groups = _signal([int(item[1:]) for item in watched if item[0] == "g"], signal.SIGTERM)
    give_up = time.monotonic() + GRACE_SECONDS
    while (groups := _signal(groups, 0)) and time.monotonic() < give_up:
        time.sleep(0.02)
    _signal(groups, signal.SIGKILL)
    for folder in (bytes.fromhex(item[1:]) for item in watched if item[0] == "f"):
        import shutil

        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
