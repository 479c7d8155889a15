"""However a move ends, each server runs in one place."""

import json
import subprocess
import sys

import pytest

from tests.support.terminal import on_terminal
from tests.support.world import eventually

pytestmark = pytest.mark.slow

HANGS_ONCE = """
import os, sys
if not os.path.exists(sys.argv[1]):
    open(sys.argv[1], "w").close()
    sys.exit(sys.stdin.read())
os.execv(sys.executable, [sys.executable, *sys.argv[2:]])
"""


@pytest.mark.parametrize("is_completed", [False, True])
def test_a_killed_move_is_undone_or_completed(world, save, is_completed):
    started = world.folder / "started"
    slow = save("slow.py", HANGS_ONCE)
    entry = {"command": sys.executable, "args": [str(slow), str(started), *world.child("kid")["args"]]}
    path = save("~/.claude.json", original := json.dumps({"mcpServers": {"kid": entry}}))
    before = world.configure({}, startTimeout=600).config.read_bytes()
    with subprocess.Popen(
        [*world.program, "connect", "claude-code", "--move"], env=world.env, cwd=world.folder
    ) as move:
        eventually(started.exists, seconds=120)
        move.kill()

    if is_completed:
        assert world.json("connect", "claude-code", "--move")["moved"] == ["kid"]
    else:
        done = world.run("doctor", "--offline")
        assert ("connect claude-code --undo" in done.stdout, "Checking kid, 1 of 1" in done.stderr) == (True, True)
    world.run("connect", "claude-code", "--undo")
    assert (path.read_text(), world.config.read_bytes()) == (original, before)


def test_a_move_after_an_import_leaves_a_failing_server_in_its_client_alone(world, save):
    path = save("~/.claude.json", json.dumps({"mcpServers": {"broken": {"command": "no-such-program"}}}))
    world.configure({}).run("import", "claude-code", "--no-install")
    assert list(world.json("connect", "claude-code", "--move")["kept"]) == ["broken"]
    assert "broken" in json.loads(path.read_text())["mcpServers"]
    assert json.loads(world.config.read_text())["mcpServers"]["broken"]["enabled"] is False


def test_the_plan_shows_a_long_command_whole_and_a_no_changes_nothing(world, save):
    args = [f"--option-{number}" for number in range(20)]
    save("~/.claude.json", json.dumps({"mcpServers": {"long": {"command": "run", "args": args, "alwaysLoad": True}}}))
    before = world.configure({}).config.read_bytes()
    status, shown = on_terminal(world, "connect", "claude-code", "--move", prompt="[Y/n]", answer="n")
    assert (status, " ".join(["run", *args]) in shown, "alwaysLoad" in shown) == (2, True, True)
    assert world.config.read_bytes() == before
