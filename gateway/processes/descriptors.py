"""This process's own file descriptors. The relay imports this, so it stays light."""

import contextlib
import os
import sys

# A server takes three, and a client one. macOS starts programs with 256, and refuses more than this on some versions.
WANTED_DESCRIPTORS = 10_240


def raise_descriptor_limit() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, WANTED_DESCRIPTORS)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            with contextlib.suppress(OSError, ValueError):  # A sandbox may forbid it.
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def take_input() -> int:
    """Move standard input to a descriptor of its own, and leave the null device in its place.

    On Windows, whatever touches a pipe waits behind a read of it, and many DLLs touch standard input as they load.
    """
    taken, nothing = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    return taken
