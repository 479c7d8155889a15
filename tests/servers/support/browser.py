"""What tests with a real browser share."""

import threading
import time
from contextlib import contextmanager, suppress

import psutil

from tests.support.programs import require

LOCAL = {"allow_localhost": True, "host_delay": 0}


def require_chromium():
    return require("chromium", "install the package chromium")


def browser_processes(root=None):
    """The browser's processes that descend from `root`, by default this process."""
    return [child for child in (root or psutil.Process()).children(recursive=True) if "chrom" in _name(child)]


def driver_processes(root=None):
    """Playwright's drivers that `root` started, by default this process.

    Kill only a server's. A dead driver leaves an unread failure in its parent's event loop, which would fail whichever
    test is running when the garbage collector finds it.
    """
    children = (root or psutil.Process()).children()
    return [child for child in children if _name(child) and "run-driver" in child.cmdline()]


def survivors(processes, seconds=20):
    """Those that still run after a wait. A container may have nobody to reap the dead, so zombies do not count."""
    deadline = time.monotonic() + seconds
    while (alive := [process for process in processes if _name(process)]) and time.monotonic() < deadline:
        time.sleep(0.05)
    return alive


def kill(processes):
    assert processes
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    assert not survivors(processes)


def _name(process):
    with suppress(psutil.NoSuchProcess):
        if process.status() != psutil.STATUS_ZOMBIE:
            return process.name()
    return ""


@contextmanager
def held(body=""):
    """A reply that a site sends only when the block ends."""
    released = threading.Event()
    try:
        yield lambda request: released.wait() and body
    finally:
        released.set()


async def call_as(caller, server, tool, /, **arguments):
    """The structured content of a call that names its caller as the gateway does."""
    return (await server.result(tool, arguments, meta={"gateway/caller": caller})).structured_content
