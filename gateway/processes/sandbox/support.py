"""What this system can enforce."""

import functools
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec
from typing import Literal

from gateway.errors import CallError, Code
from gateway.settings.sandbox import Policy

# Versions of Landlock, which came with Linux 6.2, 6.12 and 7.1.
GUARDS_TRUNCATING, GUARDS_SIGNALS, GUARDS_SOCKETS = 3, 6, 9


def unenforceable(server: str, reason: str) -> CallError:
    advice = 'To run it with all your rights instead, set "sandbox": false in its entry.'
    return CallError(Code.NEEDS_SETUP, f"Server {server!r} cannot be sandboxed, so it does not run: {reason}. {advice}")


def require_support(server: str, policy: Policy) -> None:
    if reason := _obstacle(policy):
        raise unenforceable(server, reason)


def _obstacle(policy: Policy) -> str | None:
    """Why this system cannot enforce the policy, as far as that is known without trying."""
    if sys.platform not in ("linux", "darwin"):
        return "the sandbox needs Linux or macOS"
    if library() is None:
        return "its library, nono-py, is not installed. Install the gateway on Python 3.11 to 3.14"
    if sys.platform == "linux":
        if landlock_version() < GUARDS_TRUNCATING:
            return "the sandbox needs Linux 6.2 or later, with Landlock switched on"
        socket = next((path for path in (*policy.read, *policy.write) if path.is_socket()), None)
        if socket and unix_sockets(policy) == "none":
            return f"opening the one socket {socket} needs Linux 7.1 or later"
    return None


def unix_sockets(policy: Policy) -> Literal["given", "none", "all"]:
    """Which ones the program can connect to."""
    if sys.platform != "linux":
        return "all" if policy.network is True else "none"
    if landlock_version() >= GUARDS_SOCKETS:
        return "given"
    return "all" if policy.runs_browser else "none"  # Chromium does not start without one of its own.


def gaps(policy: Policy) -> Iterator[str]:
    """What this system leaves open, and a newer Linux would not."""
    if unix_sockets(policy) == "all":
        yield "connect to Unix sockets, such as those of Docker, an SSH agent or the session's D-Bus"
    if sys.platform == "linux" and landlock_version() < GUARDS_SIGNALS:
        yield "send signals to your other processes"


@functools.cache
def library() -> str | None:
    """The path of the library's native module."""
    package = find_spec("nono_py")
    module = package and PathFinder.find_spec("_nono_py", package.submodule_search_locations)
    return module.origin if module else None


@functools.cache
def landlock_version() -> int:
    """Negative without Landlock. The library reports none above 6."""
    import ctypes

    create_ruleset, only_ask_version = 444, 1
    return int(ctypes.CDLL(None).syscall(create_ruleset, None, ctypes.c_size_t(0), only_ask_version))
