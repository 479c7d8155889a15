"""Twenty clients come and go on one daemon, while children flood, hang and are killed.

Run: .venv/bin/python -m tests.benchmarks.soak [MINUTES]
It fails if a reply is lost or crossed, or if memory, descriptors or processes grow.
"""

import contextlib
import itertools
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.benchmarks.proxy import quiet_child
from tests.support.client import StdioClient, code, value
from tests.support.tracebacks import has_own_traceback
from tests.support.world import World, eventually

CLIENTS = 20
IN_FLIGHT = 4
SAMPLES = 60
SERVERS = ("client", "project", "user")
PROJECTS = 4
# How much more memory the last quarter may take than the second, in which all has warmed up.
MEMORY_GROWTH = 1.1
# With one client left: a process for each project, two for all, that client's two, and the watchdog.
PROCESSES_AT_REST = PROJECTS + 2 + 2 + 1
PIPES_EACH = 3


def come_and_go(world, number, until):
    """Gives how each call ended. `wait` raises for a reply that never comes."""
    chance, outcomes, keys = random.Random(number), Counter(), itertools.count()
    while time.monotonic() < until:
        command, folder = [*world.program, "serve", "--shared"], world.project(f"project{number % PROJECTS}")
        with contextlib.closing(StdioClient(command, env=world.env, cwd=folder, modern=number % 3 == 0)) as client:
            client.open()
            leave = min(until, time.monotonic() + chance.uniform(2, 20))
            while time.monotonic() < leave:
                asked = [(chance.choice(SERVERS), f"{number}-{next(keys)}") for _ in range(IN_FLIGHT)]
                calls = [client.start(f"{server}_lookup", {"key": key}) for server, key in asked]
                for (server, key), result in zip(asked, map(client.wait, calls), strict=True):
                    outcome = code(result) if result.get("isError") else "ok"
                    assert outcome != "ok" or (value(result)["server"], value(result)["key"]) == (server, key), result
                    outcomes[outcome] += 1
                time.sleep(chance.uniform(0, 0.3))
            if chance.random() < 0.3:  # It leaves with a call in flight, and without a word.
                client.start("user_sleep", {"seconds": 1})
                client.process.kill()
    return outcomes


def make_trouble(client, daemon, until):
    chance, done = random.Random(0), Counter()
    while time.monotonic() < until:
        done[trouble := chance.choice(["flood", "hang", "kill"])] += 1
        if trouble == "flood":
            client.call("loud_flood", {"stream": chance.choice(["stderr", "stdout", "log"]), "lines": 50_000})
            client.notifications.clear()
        elif trouble == "hang":
            client.call(f"{chance.choice(SERVERS)}_jam")
        else:
            with contextlib.suppress(psutil.Error, IndexError):
                chance.choice([one for one in daemon.children() if "--name" in one.cmdline()]).kill()
        time.sleep(1)
    return done


def sample(daemon):
    return {"MB": daemon.memory_info().rss / 1e6, "descriptors": daemon.num_fds(), "processes": len(daemon.children())}


def soak(world, seconds):
    servers = {scope: quiet_child(world, scope, scope=scope, toolTimeout=3) for scope in SERVERS}
    world.configure({**servers, "loud": quiet_child(world, "loud", scope="user")})
    troublemaker = world.attach()
    daemon, until, samples = psutil.Process(world.daemon_pid()), time.monotonic() + seconds, []
    first = sample(daemon)
    with ThreadPoolExecutor(CLIENTS + 1) as threads:
        clients = [threads.submit(come_and_go, world, number, until) for number in range(CLIENTS)]
        trouble = threads.submit(make_trouble, troublemaker, daemon, until)
        while time.monotonic() < until:
            samples.append(sample(daemon))
            time.sleep(seconds / SAMPLES)
    print(f"Calls: {dict(sum((client.result() for client in clients), Counter()))}; trouble: {dict(trouble.result())}")
    quarter = len(samples) // 4
    means = {
        name: [statistics.mean(one[name] for one in samples[n * quarter : (n + 1) * quarter]) for n in range(4)]
        for name in first
    }
    # Processes and descriptors follow the number of clients, so a leak shows best when those have left.
    eventually(lambda: len(world.json("daemon", "status")["clients"]) == 1)
    time.sleep(5)
    last = sample(daemon)
    for name, each in means.items():
        quarters = ", ".join(f"{mean:.1f}" for mean in each)
        print(f"The daemon's {name}: {first[name]:.0f} before, {quarters} in each quarter, {last[name]:.0f} after")
    assert means["MB"][3] <= means["MB"][1] * MEMORY_GROWTH
    assert last["processes"] <= PROCESSES_AT_REST
    assert last["descriptors"] <= first["descriptors"] + PIPES_EACH * last["processes"]
    assert not has_own_traceback(world.daemon_log), world.daemon_log


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, (world := World(Path(folder))).stack:
        soak(world, 60 * float(sys.argv[1] if len(sys.argv) > 1 else 10))
