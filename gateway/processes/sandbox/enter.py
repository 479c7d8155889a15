"""Confines this process, and then replaces it with a program. Runs as a script, so it imports as little as it can.

Its one argument is a socket, from which it reads its plan. To that it writes why it cannot confine itself, or the
listening socket of a private network. Starting the program closes it.
"""

# ruff: noqa: PTH103, PTH112, PTH120, PTH211

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` and `socket` take longer to import than all the rest.
import _socket
import ctypes
import marshal
import os
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

assert sys.platform != "win32"

_libc = ctypes.CDLL(None, use_errno=True)

# From the kernel's headers.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ACCESS_REFER, _ACCESS_RESOLVE_UNIX = 1 << 13, 1 << 16
_SET_SECCOMP, _SET_NO_NEW_PRIVS = 22, 38
_NEW_USER, _NEW_NETWORK = 0x10000000, 0x40000000
_SET_INTERFACE_FLAGS = 0x8914
_CAPABILITY_VERSION = 0x20080522
_IO_URING_SETUP, _FIRST_X32_CALL = 425, 0x40000000
# For each processor: its number in a seccomp filter, and those of the calls `socket` and `socketpair`.
_PROCESSORS = {"x86_64": (0xC000003E, 41, 53), "aarch64": (0xC00000B7, 198, 199)}


def _call(function: str, *arguments: object) -> int:
    result: int = getattr(_libc, function)(*(ctypes.c_long(one) if type(one) is int else one for one in arguments))
    if result < 0:
        raise OSError(f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def _packed(*fields: tuple[int, int]) -> bytes:
    """A C structure, from each field's value and size."""
    return b"".join(value.to_bytes(size, sys.byteorder) for value, size in fields)


def enter_private_network(port: int, channel: _socket.socket) -> None:
    """Leaves a loopback of its own, on which the gateway answers at `port`.

    Landlock could only allow that port, on every host of the internet.
    """
    user, group = os.geteuid(), os.getegid()
    try:
        _call("unshare", _NEW_NETWORK | (_NEW_USER if user else 0))
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"} if user else {}
        for name, text in maps.items():
            os.write(os.open(f"/proc/self/{name}", os.O_WRONLY), text.encode())
        listener = _socket.socket()
        _call("ioctl", listener.fileno(), _SET_INTERFACE_FLAGS, b"lo".ljust(16, b"\0") + _packed((1, 2), (0, 22)))
    except OSError as error:
        advice = "Allow unprivileged user namespaces, or set 'network' to true or false"
        raise OSError(
            f"a list of domains needs a network namespace, which this system refuses ({error}). {advice}"
        ) from None
    listener.bind(("127.0.0.1", port))
    listener.listen(128)
    channel.sendmsg([b"\n"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, _packed((listener.fileno(), 4)))])
    listener.close()


def close_outside_sockets(allowed: list[str]) -> None:
    """Unix sockets that were made outside, such as the session's D-Bus, are left open by the library."""
    ruleset = _call("syscall", _CREATE_RULESET, _packed((_ACCESS_RESOLVE_UNIX | _ACCESS_REFER, 8)), 8, 0)
    # Any ruleset forbids moving files between folders, unless it allows that.
    for path, access in [("/", _ACCESS_REFER), *((path, _ACCESS_RESOLVE_UNIX) for path in allowed)]:
        opened = os.open(path, getattr(os, "O_PATH"))  # noqa: B009 (Linux alone has it)
        _call("syscall", _ADD_RULE, ruleset, 1, _packed((access, 8), (opened, 4)), 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def forbid_unix_sockets() -> None:
    """For kernels that cannot tell one Unix socket from another. Pairs of streams stay, since they lead nowhere."""
    processor, socket, socketpair = _PROCESSORS[os.uname().machine]
    load, if_equal, if_at_least, mask, give = 0x20, 0x15, 0x35, 0x54, 0x06
    # Each step is an operation, its operand, and the steps to skip if it holds and if it does not.
    steps = [
        (load, 4, 0, 0),
        (if_equal, processor, 0, 12),
        (load, 0, 0, 0),  # The call.
        (if_at_least, _FIRST_X32_CALL, 10, 0),
        (if_equal, _IO_URING_SETUP, 9, 0),  # It makes sockets too.
        (if_equal, socket, 0, 2),
        (load, 16, 0, 0),  # The family.
        (if_equal, _socket.AF_UNIX, 6, 5),
        (if_equal, socketpair, 0, 4),
        (load, 24, 0, 0),  # The type.
        (mask, 0xF, 0, 0),
        (if_equal, _socket.SOCK_STREAM, 1, 0),
        (if_equal, _socket.SOCK_SEQPACKET, 0, 1),
        (give, 0x7FFF0000, 0, 0),  # Allowed.
        (give, 0x00050000 | 13, 0, 0),  # Permission denied.
    ]
    code = b"".join(_packed((operation, 2), (yes, 1), (no, 1), (operand, 4)) for operation, operand, yes, no in steps)
    program = ctypes.create_string_buffer(code)
    _call("prctl", _SET_SECCOMP, 2, _packed((len(steps), 8), (ctypes.addressof(program), 8)), 0, 0)


def give_up_privileges() -> None:
    """Root's would let it read the variables of other processes, and so their keys."""
    _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("capset", _packed((_CAPABILITY_VERSION, 4), (0, 4)), bytes(24))


def _load(path: str) -> Any:
    """The library's native module alone. Its package imports pydantic, which takes longer than Node.js to start."""
    loader = ExtensionFileLoader("_nono_py", path)
    module = loader.create_module(ModuleSpec("_nono_py", loader, origin=path))
    loader.exec_module(module)
    return module


def confine(plan: dict[str, Any], channel: _socket.socket) -> None:
    nono, port = _load(plan["library"]), plan["proxy_port"]
    allowed = nono.CapabilitySet()
    for paths, mode in ((plan["read"], nono.AccessMode.READ), (plan["write"], nono.AccessMode.READ_WRITE)):
        for path in filter(os.path.exists, paths):
            (allowed.allow_path if os.path.isdir(path) else allowed.allow_file)(path, mode)
    if sys.platform == "darwin":
        if port or not plan["network"]:
            allowed.block_network()
        if port:
            allowed.allow_localhost_port(port)
        # As on Linux, a program may look a path up, and so learn its working folder.
        folder = os.path.realpath(".").replace("\\", "\\\\").replace('"', '\\"')
        allowed.platform_rule("(allow file-read-metadata)")
        allowed.platform_rule(f'(allow file-read-data (literal "{folder}"))')
        nono.apply(allowed)
    else:
        if port:
            enter_private_network(port, channel)
        elif not plan["network"]:
            allowed.block_network()
        give_up_privileges()
        if plan["unix_sockets"] == "given":
            close_outside_sockets(plan["sockets"])
        elif plan["unix_sockets"] == "none":
            forbid_unix_sockets()
        nono.apply_seccomp(allowed)  # Plain `apply` would leave UDP open.


def _make_links(links: dict[str, str]) -> None:
    """Only once confined, since the program may have left links in its folder that lead out of it."""
    for link, target in links.items():
        try:
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(target, link)
        except OSError:
            continue


def main() -> None:
    channel = _socket.socket(fileno=int(sys.argv[1]))
    os.set_inheritable(channel.fileno(), False)
    plan = marshal.loads(b"".join(iter(lambda: channel.recv(65536), b"")))
    try:
        confine(plan, channel)
    except Exception as error:
        channel.sendall((str(error) or repr(error)).encode(errors="replace"))
        sys.exit(1)
    _make_links(plan["links"])
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, which the program would inherit.
        _signal.signal(number, _signal.SIG_DFL)
    try:
        os.execve(plan["argv"][0], plan["argv"], plan["env"])
    except OSError as error:
        sys.exit(f"{error.strerror}: {plan['argv'][0]}, or the interpreter that its first line (#!) names.")


if __name__ == "__main__":
    main()
