import contextlib
import json
import subprocess

import pytest

from tests.interop.cases import CASES
from tests.support.client import StdioClient, text
from tests.support.namespace import loopback_only, scratch_variables
from tests.support.programs import require
from tests.support.third_party import Bench


def notes_of(entry, variables, *added):
    with contextlib.closing(
        StdioClient([entry["command"], *entry["args"]], env=variables | entry.get("env", {}))
    ) as client:
        client.open().call(
            "create_entities",
            {"entities": [{"name": name, "entityType": "note", "observations": []} for name in added]},
        )
        return text(client.call("read_graph"))


@pytest.mark.slow
def test_the_notes_of_server_memory_move_in_and_out(tmp_path):
    case = next(case for case in CASES if case.name == "memory")
    world = Bench(case, tmp_path, tmp_path / "installs").install().world.configure({})
    user, entry = tmp_path / "user", case.launch_line
    fetch = [
        require("npm", "install Node.js"),
        "exec",
        "--yes",
        f"--cache={user / '.npm'}",
        f"--package={entry['args'][-1]}",
    ]
    subprocess.run([*fetch, "--", "node", "--version"], check=True, cwd=tmp_path)
    registry = subprocess.check_output([fetch[0], "config", "get", "registry"], text=True).strip()
    variables = scratch_variables(user) | {"npm_config_offline": "true", "npm_config_registry": registry}
    world.env = variables | {name: world.env[name] for name in ("GATEWAY_HOME", "GATEWAY_CONFIG")}
    path = user / ".claude.json"
    path.write_text(json.dumps({"mcpServers": {"memory": entry}}))

    with loopback_only():
        assert "Tide" in notes_of(entry, variables, "Tide")
        assert world.json("connect", "claude-code", "--move")["moved"] == ["memory"]
        assert "Tide" in world.run("tools", "call", "memory.read_graph").stdout
        world.run(
            "tools",
            "call",
            "memory.create_entities",
            'entities=[{"name": "Moon", "entityType": "note", "observations": []}]',
        )
        world.run("disconnect", "claude-code")
        notes = notes_of(json.loads(path.read_text())["mcpServers"]["memory"], variables)
    assert ("Tide" in notes, "Moon" in notes) == (True, True)
