"""The README's first command, beside an earlier commit's: `python3 -m tests.benchmarks.first_command`.

Each run has a new copy of the commit, an empty home and empty package caches, so it pays for all that a newcomer does.
CPU time counts every process that the command waits for. Needs Linux or macOS.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[2]
FIRST_RELEASE = "0d074c0"
COMMAND = ["scripts/gateway", "tools", "call", "parsing.find_all", "html=<p>Hello</p>", "selector=p", "--yes"]


def cpu_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def megabytes(folder):
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir()) / 1e6


def timed(checkout, env):
    cpu, wall = cpu_seconds(), time.perf_counter()
    done = subprocess.run([sys.executable, *COMMAND], cwd=checkout, env=env, capture_output=True, text=True)
    if done.returncode or '"Hello"' not in done.stdout:
        sys.exit(f"The command failed:\n{done.stdout}{done.stderr}")
    return cpu_seconds() - cpu, time.perf_counter() - wall


def measure(commit):
    with tempfile.TemporaryDirectory() as scratch:
        checkout, home = Path(scratch, "checkout"), Path(scratch, "home")
        checkout.mkdir()
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=checkout, check=True)
        env = {name: value for name, value in os.environ.items() if not name.startswith(("GATEWAY_", "PYTHON"))}
        env |= {"GATEWAY_HOME": str(home), "UV_CACHE_DIR": f"{scratch}/uv", "PIP_CACHE_DIR": f"{scratch}/pip"}
        return *timed(checkout, env), *timed(checkout, env), megabytes(checkout / ".venv"), megabytes(home)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", default=FIRST_RELEASE, help="the earlier commit")
    parser.add_argument("--runs", type=int, default=1, help="of each commit, in turns; the median is shown")
    options = parser.parse_args()
    commits = (options.against, "HEAD")
    runs = [[measure(commit) for commit in commits] for _ in range(options.runs)]
    before, now = ([median(column) for column in zip(*own, strict=True)] for own in zip(*runs, strict=True))
    print(f"{'':<20}{commits[0]:>10}{commits[1]:>10}{'ratio':>8}")
    labels = ("first, CPU s", "first, wall s", "second, CPU s", "second, wall s", ".venv, MB", "home, MB")
    for label, old, new in zip(labels, before, now, strict=True):
        print(f"{label:<20}{old:10.1f}{new:10.1f}{new / old:8.2f}")


if __name__ == "__main__":
    main()
