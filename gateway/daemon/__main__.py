"""`python -m gateway.daemon`, which a relay runs. It starts the daemon apart from that relay, and exits.

So the daemon is nobody's descendant, and a client that kills its own process tree leaves it to the other clients.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from gateway.daemon.attaching import READY
from gateway.daemon.records import Place
from gateway.settings.home import Home, chosen_config


def _start_apart() -> None:
    """The daemon says one line, and then lets go of its output."""
    command = [sys.executable, "-P", "-m", "gateway.daemon", *sys.argv[1:], "--apart"]
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            process = subprocess.Popen(command, creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB, **streams)
        except PermissionError:  # The client's job lets nothing out. If it ends, the others start a new daemon.
            process = subprocess.Popen(command, creationflags=flags, **streams)
    else:
        process = subprocess.Popen(command, start_new_session=True, **streams)
    assert process.stdout
    for line in process.stdout:
        sys.stdout.buffer.write(line)
        if line.strip() == READY.encode():
            break
    sys.stdout.flush()
    os._exit(0)


def main() -> None:
    parser = argparse.ArgumentParser(prog="gateway.daemon")
    parser.add_argument("--config", type=Path)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--release", required=True)
    parser.add_argument("--apart", action="store_true")
    options = parser.parse_args()
    if not options.apart:
        _start_apart()
    from gateway.daemon.process import run

    run(Place(Home.find(options.home), chosen_config(options.config), options.release))


main()
