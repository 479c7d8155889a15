"""These tests run on Windows' own Python, against an installed gateway. On Linux, use `scripts/test --windows`."""

import functools
import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support.world import ROOT

collect_ignore_glob = [] if sys.platform == "win32" else ["test_*.py"]


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone") / "my clone"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "docs"))
    return folder


@pytest.fixture(scope="session")
def installed(clone, tmp_path_factory):
    """The `gateway` command, as `uv tool install .` gives it."""
    folder = tmp_path_factory.mktemp("tool") / "Zoë Łoś"
    env = {**os.environ, "UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    command = [find_uv_bin(), "tool", "install", "--python", sys.executable, "-c", "requirements.txt", "."]
    subprocess.run(command, env=env, cwd=clone, check=True)
    return folder / "bin/gateway.exe"


@pytest.fixture
def world(world, installed):
    """A person whose name has a space, and letters of which code page 1252 has only some."""
    user = world.project("Zoë Łoś 山田")
    world.program, world.home = [str(installed)], user / "gateway home"
    world.env |= {"GATEWAY_HOME": str(world.home), "USERPROFILE": str(user)}
    world.configure = functools.partial(world.configure, startTimeout=240, toolTimeout=240)  # Wine is slow.
    return world
