"""A network with nothing but a loopback, for other people's programs, some of which report home when they start."""

import contextlib
import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.keychain import NO_KEYCHAIN
from tests.support.programs import require

_CLONE_NEWNET = 0x40000000


@contextlib.contextmanager
def loopback_only():
    """The sockets, threads and processes that this thread starts inside the block reach only each other.

    So install before the block, and start stand-in servers inside it.
    """
    if sys.platform != "linux" or os.geteuid() != 0:
        pytest.skip("A network namespace needs Linux and root.")
    ip = require("ip", "install iproute2")
    with Path("/proc/thread-self/ns/net").open("rb") as outside:
        _libc("unshare", _CLONE_NEWNET)
        try:
            subprocess.run([ip, "link", "set", "lo", "up"], check=True)
            yield
        finally:
            _libc("setns", outside.fileno(), _CLONE_NEWNET)


def scratch_variables(home):
    """All the variables for a program that must see none of this user's keys, settings and proxies."""
    home.mkdir(parents=True, exist_ok=True)
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", **NO_KEYCHAIN}


def _libc(function, *arguments):
    """The os module has these calls only from Python 3.12 on."""
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
