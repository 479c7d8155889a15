"""Measures what each level of `activity` adds to a call and to a launch.

Run: .venv/bin/python -m tests.benchmarks.activity
"""

import contextlib
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests.benchmarks.proxy import quiet_child
from tests.benchmarks.wires import Pipe
from tests.support.world import World

LEVELS = ("off", "calls", "arguments")
ROUNDS = 7
WRITTEN_AFTER_SECONDS = 0.2


def cpu_milliseconds(pid):
    """Of all threads, so that writing the entries counts too."""
    return sum(psutil.Process(pid).cpu_times()[:2]) * 1000


def calls(pipe, text, count):
    """The median time of a call, and the gateway's CPU time for each."""
    times, before = [], cpu_milliseconds(pipe.process.pid)
    for _ in range(count):
        started = time.monotonic()
        pipe.request("tools/call", {"name": "kid_echo", "arguments": {"text": text}})
        times.append(time.monotonic() - started)
    time.sleep(WRITTEN_AFTER_SECONDS)
    return statistics.median(times) * 1000, (cpu_milliseconds(pipe.process.pid) - before) / count


def launch(world):
    started = time.monotonic()
    with contextlib.closing(Pipe([*world.program, "serve"], world.env)) as pipe:
        pipe.request("tools/list", {})
        return (time.monotonic() - started) * 1000, cpu_milliseconds(pipe.process.pid)


def compare(title, measure, subjects, *arguments):
    rounds = [[measure(subject, *arguments) for subject in subjects] for _ in range(ROUNDS)]
    for level, figures in zip(LEVELS, zip(*rounds, strict=True), strict=True):
        wall, cpu = map(statistics.median, zip(*figures, strict=True))
        print(f"{title}, {level}: {wall:.3f} ms, {cpu:.3f} ms of CPU", flush=True)


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        worlds = [World(Path(folder) / level) for level in LEVELS]
        for level, world in zip(LEVELS, worlds, strict=True):
            world.configure({"kid": quiet_child(world, "kid")}, activity=level)
        pipes = [stack.enter_context(contextlib.closing(Pipe([*one.program, "serve"], one.env))) for one in worlds]
        compare("A small call", calls, pipes, "hello", 1000)
        compare("1 MB echoed back", calls, pipes, "x" * 10**6, 10)
        compare("Launch to tools/list", launch, worlds)


if __name__ == "__main__":
    main()
