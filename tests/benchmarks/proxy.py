"""Measures a child directly, behind a FastMCP proxy and behind the gateway.

Run: .venv/bin/python -m tests.benchmarks.proxy [calls] [http] [launch] [shared] [tools]
"""

import contextlib
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from uv import find_uv_bin

from tests.benchmarks.wires import Http, Pipe, encoded
from tests.support import pins
from tests.support.npm import npm_install
from tests.support.world import World

ROUNDS = 3
SECONDS = 1.5
IN_FLIGHT = 16


def peer_command(world):
    environment = world.folder.parent / "peer"
    if not environment.exists():
        subprocess.run([find_uv_bin(), "venv", "-q", "--no-project", "-p", sys.executable, environment], check=True)
        install = ["pip", "install", "-q", "--compile-bytecode", "-p", environment, pins.FASTMCP]
        subprocess.run([find_uv_bin(), *install], check=True)
    world.env["FASTMCP_CHECK_FOR_UPDATES"] = "off"
    return [environment / "bin/python", Path(__file__).with_name("fastmcp_proxy.py"), world.config]


def quiet_child(world, name, **options):
    """Without its journal, which would take longer than the call."""
    entry = world.child(name, **options)
    del entry["args"][4:6]
    return entry


def milliseconds(client, name, text="hello", summary=statistics.median):
    times, until = [], time.monotonic() + SECONDS
    while (started := time.monotonic()) < until:
        assert text in client.request("tools/call", {"name": name, "arguments": {"text": text}})["content"][0]["text"]
        times.append(time.monotonic() - started)
    return summary(times) * 1000


def calls_a_second(pipe, name):
    params, sent, started = {"name": name, "arguments": {"text": "hello"}}, 0, time.monotonic()
    while time.monotonic() < started + SECONDS:
        pipe.send(encoded(sent := sent + 1, "tools/call", params))
        if sent >= IN_FLIGHT:
            assert not pipe.receive()["result"].get("isError")
    for _ in range(IN_FLIGHT - 1):
        pipe.receive()
    return sent / (time.monotonic() - started)


def compare(title, measure, subjects):
    """In turns, so that a noisy moment does not fall on one of them alone."""
    rounds = [{label: measure(*subject) for label, subject in subjects.items()} for _ in range(ROUNDS)]
    figures = (f"{label} {statistics.median(one[label] for one in rounds):.3f}" for label in subjects)
    print(f"{title}: {', '.join(figures)}", flush=True)


def calls(world):
    entry = quiet_child(world, "kid")
    world.configure({"kid": entry})
    commands = {
        "direct": [entry["command"], *entry["args"]],
        "peer": peer_command(world),
        "gateway": [*world.program, "serve"],
    }
    subjects = {
        label: (
            world.stack.enter_context(contextlib.closing(Pipe(command, world.env))),
            "echo" if label == "direct" else "kid_echo",
        )
        for label, command in commands.items()
    }
    compare("A small stdio call, ms", milliseconds, subjects)
    compare(f"Calls a second, {IN_FLIGHT} in flight", calls_a_second, subjects)
    compare("1 MB echoed back, ms", lambda *subject: milliseconds(*subject, text="x" * 10**6), subjects)


def http(world):
    def together(port):
        def count(client):
            done = 0
            while time.monotonic() < until:
                done += not client.request("tools/call", {"name": "kid_echo", "arguments": {"text": "a"}}).get(
                    "isError"
                )
            return done

        clients, until = [Http(port) for _ in range(IN_FLIGHT)], time.monotonic() + SECONDS
        with ThreadPoolExecutor(IN_FLIGHT) as threads:
            return sum(threads.map(count, clients)) / SECONDS

    peer = peer_command(world.configure({"kid": quiet_child(world, "kid")}))
    ports = {
        "peer": (world.start_server(lambda port: ([*peer, str(port)], {})),),
        "gateway": (int(world.serve_http().address.rpartition(":")[2]),),
    }
    entry, bridge = quiet_child(world, "kid"), npm_install(world.folder / "npm", pins.SUPERGATEWAY) / "supergateway"
    options = ["--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none"]
    command = [bridge, "--stdio", shlex.join([entry["command"], *entry["args"]]), *options]
    bridged = world.start_server(lambda port: ([*command, "--port", str(port)], {}))
    subjects = {label: (port, "kid_echo") for label, (port,) in ports.items()} | {"supergateway": (bridged, "echo")}
    compare("A small HTTP call, ms", lambda port, name: milliseconds(Http(port), name), subjects)
    compare(f"HTTP calls a second, {IN_FLIGHT} clients", together, ports)


def tree_megabytes(process):
    root = psutil.Process(process.pid)
    return sum(one.memory_full_info().pss for one in (root, *root.children(recursive=True))) / 1e6


def launch(world):
    def listed(command):
        pipe = Pipe(command, world.env)
        assert len(pipe.request("tools/list", {})["tools"]) > 20 * 5
        return pipe

    def seconds(command):
        started = time.monotonic()
        with contextlib.closing(listed(command)):
            return time.monotonic() - started

    def megabytes(command):
        with contextlib.closing(listed(command)) as pipe:
            return tree_megabytes(pipe.process)

    program = npm_install(world.folder / "npm", pins.MEMORY) / "mcp-server-memory"
    world.configure({f"memory{number}": {"command": str(program), "args": []} for number in range(20)})
    world.run("servers", "refresh", "--all")
    commands = {"peer": (peer_command(world),), "gateway": ([*world.program, "serve"],)}
    compare("Launch to tools/list with 20 servers, s", seconds, commands)
    compare("Memory of the process tree then, MB", megabytes, commands)


def shared(world, windows=8):
    """Eight clients, each of which has called four copies of server-memory and searched once."""

    def opened(*options):
        pipe = Pipe([*world.program, "serve", *options], world.env)
        assert len(pipe.request("tools/list", {})["tools"]) > 4 * 5
        return pipe

    def used(*options):
        pipe = world.stack.enter_context(contextlib.closing(opened(*options)))
        for name in memories:
            assert not pipe.request("tools/call", {"name": f"{name}_read_graph", "arguments": {}}).get("isError")
        search = {"name": "gateway_search_tools", "arguments": {"query": "remember a fact"}}
        while pipe.request("tools/call", search)["structuredContent"]["backend"] != "onnx":
            pass
        return pipe

    def seconds(*options):
        started = time.monotonic()
        with contextlib.closing(opened(*options)):
            return time.monotonic() - started

    def together(pids):
        roots = list(map(psutil.Process, pids))
        processes = {one for root in roots for one in (root, *root.children(recursive=True))}
        return f"{sum(one.memory_full_info().pss for one in processes) / 1e6:.0f} MB in {len(processes)} processes"

    program = npm_install(world.folder / "npm", pins.MEMORY) / "mcp-server-memory"
    memories = {f"memory{number}": {"command": str(program), "args": [], "scope": "user"} for number in range(4)}
    world.configure({**memories, "kid": quiet_child(world, "kid")}, search={"backend": "onnx"})
    world.json("tools", "search", "download the model")
    # One kind at a time, since processes that share pages lower each other's proportional size.
    plain = [used() for _ in range(windows)]
    print(f"{windows} plain clients: {together(pipe.process.pid for pipe in plain)}", flush=True)
    for pipe in plain:
        pipe.close()
    relays = [used("--shared") for _ in range(windows)]
    print(f"{windows} shared clients: {together([world.daemon_pid(), *(pipe.process.pid for pipe in relays)])}")
    compare("Launch to tools/list, s", seconds, {"plain": (), "shared": ("--shared",)})
    compare("A small call, ms", milliseconds, {"plain": (used(), "kid_echo"), "shared": (relays[0], "kid_echo")})


def tools(world):
    subjects = {}
    for count in (30, 3000):
        own = World(world.folder / str(count))
        own.configure({"kid": quiet_child(own, "kid", tools=[{"name": f"t{number}"} for number in range(count)])})
        pipe = world.stack.enter_context(contextlib.closing(Pipe([*own.program, "serve"], own.env)))
        subjects[f"{count} tools"] = pipe, "kid_t29"
    compare("A small stdio call, ms", milliseconds, subjects)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (calls, http, launch, shared, tools)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            with (world := World(Path(folder, name))).stack:
                parts[name](world)
