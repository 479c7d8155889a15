"""The gateway's side of one sandboxed process: its folders, its proxy, and the plan that `enter.py` follows."""

from __future__ import annotations

import asyncio
import contextlib
import marshal
import re
import shutil
import socket
import sys
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from gateway.processes.process import Command, Process, Sandbox
from gateway.processes.reaper import Reaper
from gateway.processes.sandbox import paths, support
from gateway.processes.sandbox.proxy import Proxy
from gateway.settings.sandbox import XDG_FOLDERS

assert sys.platform != "win32"

_ENTER = str(Path(__file__).with_name("enter.py"))
# These point to places that are closed. Without them, programs use their own home folder.
_POINTS_OUTSIDE = re.compile(r"XDG_(\w+_HOME|RUNTIME_DIR)|DBUS_SESSION_BUS_ADDRESS|SSH_AUTH_SOCK")

Start = Callable[[list[str], int], Awaitable[Process]]
"""Starts a program with the gateway's own variables, and passes it one descriptor."""


async def spawn_confined(command: Command, sandbox: Sandbox, reaper: Reaper, start: Start) -> Process:
    """Raises `needs_setup` unless the sandbox holds. The program has not run then."""
    async with contextlib.AsyncExitStack() as stack:
        # Not in TMPDIR: programs put sockets there, whose paths must be short.
        temporary = paths.real(Path(tempfile.mkdtemp(prefix="gateway-sandbox-", dir="/tmp")))
        stack.enter_context(reaper.watching_folder(temporary))
        stack.push_async_callback(asyncio.to_thread, shutil.rmtree, temporary, ignore_errors=True)
        plan, proxy = await asyncio.to_thread(_plan, command, sandbox, temporary), None
        if isinstance(domains := sandbox.policy.network, tuple):
            try:
                proxy = await asyncio.to_thread(Proxy, domains, command.env)
            except (RuntimeError, ValueError) as error:
                raise support.unenforceable(sandbox.server, f"its proxy did not start ({error})") from error
            stack.push_async_callback(proxy.close)
            plan |= {"proxy_port": proxy.port, "env": plan["env"] | proxy.variables}
        ours, theirs = socket.socketpair()
        stack.callback(ours.close)
        with theirs:
            process = await start([sys.executable, "-I", "-S", _ENTER, str(theirs.fileno())], theirs.fileno())
        process.resources = stack.pop_all()
    try:
        refusal, listeners = await asyncio.to_thread(_hand_over, plan, ours)
        if proxy and listeners:
            await proxy.answer_at(listeners[0])
        if refusal:
            raise support.unenforceable(sandbox.server, refusal)
    except BaseException:
        await process.stop()
        raise
    return process


def _hand_over(plan: dict[str, Any], channel: socket.socket) -> tuple[str, list[socket.socket]]:
    """Returns once the program runs or the sandbox is refused, with the reason for the latter."""
    said, listeners = b"", list[socket.socket]()
    with channel:
        channel.sendall(marshal.dumps(plan))
        channel.shutdown(socket.SHUT_WR)
        while True:
            data, descriptors, _, _ = socket.recv_fds(channel, 4096, 1)
            listeners += [socket.socket(fileno=descriptor) for descriptor in descriptors]
            if not data:
                return said.decode(errors="replace").strip(), listeners
            said += data


def _plan(command: Command, sandbox: Sandbox, temporary: Path) -> dict[str, Any]:
    policy, closed = sandbox.policy, paths.Closed(sandbox.policy)
    given = [*policy.read, *policy.write]
    for path in given:
        if closed.covers(paths.real(path)):
            reason = f"{path} is among the gateway's own files, which stay closed. Give it another path"
            raise support.unenforceable(sandbox.server, reason)
        if path in policy.required and not path.exists():
            raise support.unenforceable(sandbox.server, f"{path} does not exist. Create it, or correct the path")
    home = sandbox.home or temporary / "home"
    for folder in (home, *sandbox.own_writable):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    programs = Path(command.argv[0]), *sandbox.programs
    needed = [
        *(path for program in programs for path in paths.runtime_of(program, command.env["PATH"], policy.user_home)),
        *paths.script_of(command.argv, command.folder),
        *paths.certificates(command.env),
    ]
    system = closed.around(paths.SYSTEM, also=[paths.real(policy.user_home)])
    read = [*system, *closed.around([*needed, *policy.read]), *sandbox.own_readable]
    write = [*paths.DEVICES, *closed.around(policy.write), home, temporary, *sandbox.own_writable]
    sockets = [str(path) for path in given if path.is_socket()]
    env = {
        name: value
        for name, value in command.env.items()
        if not _POINTS_OUTSIDE.fullmatch(name) or _is_given(value, given)
    }
    return {
        "argv": list(command.argv),
        "env": env | {"HOME": str(home), "TMPDIR": str(temporary), "TMP": str(temporary), "TEMP": str(temporary)},
        "library": support.library(),
        "read": list(map(str, read)),
        "write": list(map(str, write)),
        "links": _links(given, policy.user_home, command.env, home),
        "network": bool(policy.network),
        "proxy_port": 0,
        "unix_sockets": support.unix_sockets(policy),
        "sockets": sockets,
    }


def _is_given(value: str, given: list[Path]) -> bool:
    return Path(value.removeprefix("unix:path=").partition(",")[0]) in given


def _links(given: list[Path], user_home: Path, env: Mapping[str, str], home: Path) -> dict[str, str]:
    """So that a program finds what it was given of the user's home, such as `~/.aws`, at the same place in its own."""
    places = {user_home: home} | {Path(env[name]): home / usual for name, usual in XDG_FOLDERS.items() if name in env}
    return {
        str(own / path.relative_to(outside)): str(path)
        for path in sorted(given)
        for outside, own in places.items()
        if outside in path.parents and ".." not in path.parts and path.exists()
    }
