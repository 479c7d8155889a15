"""`disconnect` and `export` give a client servers that it can run without the gateway."""

import contextlib
import json
import sys

import pytest

from gateway.management.exporting import Disconnection
from gateway.settings.clients import CLIENTS
from gateway.settings.config import load_config
from gateway.settings.source import ConfigSource
from gateway.settings.workspace import Workspace
from tests.support.client import StdioClient, value

URL = "http://127.0.0.1:9/mcp"
SECRET = 'p@ss "w0rd'


def disconnect(source, name, *, flatten=False):
    """The plan's rows, and the servers that the client's file then describes."""
    client = CLIENTS[name]
    plan = Disconnection(source, client, client.user_file(), flatten=flatten)
    plan.write()
    theirs = load_config(ConfigSource(source.home, client.user_file()), Workspace.here())
    return {row.name: row for row in plan.rows}, theirs.servers


@pytest.mark.parametrize("name", CLIENTS)
def test_each_server_is_written_as_it_ran_or_is_named(world, source, save, name):
    servers = {
        "local": {"command": "run", "args": ["--port", 80], "env": {"KEY": "${SAVED}"}, "toolTimeout": 90},
        "far": {"url": URL, "headers": {"Authorization": "Bearer ${SAVED}"}, "excludeTools": ["drop"]},
        "off": {"command": "other", "enabled": False, "rateLimit": "1/minute"},
        "packaged": {"package": "pypi:thing==1.2", "extras": ["all"], "args": ["-v"]},
        "parsing": {"use": "parsing"},
    }
    world.configure(servers)
    save(".env", f"SAVED='{SECRET}'\n")
    rows, theirs = disconnect(source, name)

    local = theirs["local"].entry
    assert (local.command, local.args, local.env) == ("run", ["--port", "80"], {"KEY": SECRET})
    assert (local.tool_timeout == 90) != ("toolTimeout" in str(rows["local"].notes))
    assert theirs["packaged"].entry.args == ["--from", "thing[all]==1.2", "thing", "-v"]
    assert {row.name for row in rows.values() if row.action == "skip" and row.remark} == servers.keys() - theirs.keys()
    assert ("parsing" in theirs, "far" in theirs) == (False, name != "claude-desktop")
    assert ("off" in theirs) == (name not in ("claude-desktop", "cursor", "vscode"))
    if far := theirs.get("far"):
        assert (far.entry.url, far.entry.headers) == (URL, {"Authorization": f"Bearer {SECRET}"})
        assert (far.entry.exclude_tools == ["drop"]) != ("excludeTools" in str(rows["far"].notes))
    if "off" in theirs:
        assert (theirs["off"].enabled, "rateLimit" in str(rows["off"].notes)) == (False, True)
    assert SECRET not in str(rows)
    assert "add" not in {row.action for row in disconnect(source, name)[0].values()}


@pytest.mark.parametrize("name", ["claude-code", "cursor", "gemini", "codex", "opencode"])
def test_variables_and_a_registered_client_go_back_in_the_clients_words(world, source, monkeypatch, name):
    oauth = {"clientId": "app", "scopes": ["read", "write"]}
    world.configure({"local": {"command": "run", "env": {"MINE": "${MINE}"}}, "far": {"url": URL, "oauth": oauth}})
    monkeypatch.setenv("MINE", "from the shell")
    _, theirs = disconnect(source, name)
    assert theirs["local"].entry.env == {"MINE": "from the shell"}
    assert "from the shell" not in CLIENTS[name].user_file().read_text()
    assert (theirs["far"].entry.oauth.client_id, theirs["far"].entry.oauth.scopes) == ("app", ["read", "write"])


def test_a_projects_file_gets_no_secret_and_no_path_of_this_machine(world, source, save):
    repo = world.project("repo")
    servers = {"db": {"command": "db", "env": {"KEY": "${SAVED}"}}, "mine": {"command": sys.executable}}
    world.configure({}, {"projects": {str(repo): {"mcpServers": servers}}})
    save(".env", "SAVED=s3cret\n")
    save("~/.cursor/mcp.json", json.dumps({"mcpServers": {"gateway": {"command": "gateway", "args": ["serve"]}}}))
    rows, theirs = disconnect(source, "cursor")
    (shared,) = (repo / ".cursor").iterdir()
    assert json.loads(shared.read_text()) == {"mcpServers": {"db": {"command": "db", "env": {"KEY": "${env:SAVED}"}}}}
    assert ("SAVED" in rows["db"].notes[0], "--global" in rows["mine"].remark, theirs) == (True, True, {})
    assert disconnect(source, "cursor", flatten=True)[1]["db"].entry.env == {"KEY": "s3cret"}


def test_a_known_server_keeps_its_stored_data_and_the_key_that_its_entry_does_not_name(world, source, save):
    world.configure({"memory": {"use": "memory"}, "notion": {"use": "notion"}})
    save(".env", "NOTION_TOKEN=s3cret\nOTHER=1\n")
    notes = save("home/data/memory/memory.jsonl", "{}")
    _, theirs = disconnect(source, "claude-desktop")
    assert theirs["notion"].entry.env == {"NOTION_TOKEN": "s3cret"}
    entry = theirs["memory"].entry
    assert (entry.command, entry.args) == ("npx", ["-y", "@modelcontextprotocol/server-memory"])
    assert entry.env == {"MEMORY_FILE_PATH": str(notes)}


@pytest.mark.slow
def test_moving_in_and_out_keeps_scopes_secrets_and_switches_and_is_undone(world, save):
    work = world.project("work")
    shared = save("work/.mcp.json", team := json.dumps({"mcpServers": {"team": world.child("team")}}))
    project = {"mcpServers": {"db": world.child("db", env={"API_KEY": SECRET})}, "disabledMcpServers": ["notes"]}
    original = {"mcpServers": {"notes": world.child("notes")}, "projects": {str(work): project}}
    path = save("~/.claude.json", json.dumps(original))
    world.configure({}).run("connect", "claude-code", "--move")
    world.run("connect", "claude-code", "--move", "--file", shared)
    connected = path.read_bytes()

    printed = world.run("export")
    assert json.loads(printed.stdout)["projects"][str(work)]["mcpServers"]["db"]["env"] == {"API_KEY": "${DB_API_KEY}"}
    assert "it needs DB_API_KEY" in printed.stderr

    assert "w0rd" not in world.run("disconnect", "claude-code").stdout
    after = json.loads(path.read_text())
    (db,) = after["projects"][str(work)]["mcpServers"].values()
    assert (list(after["mcpServers"]), after["projects"][str(work)]["disabledMcpServers"]) == (["notes"], ["notes"])
    assert shared.read_text() == team
    with contextlib.closing(StdioClient([db["command"], *db["args"]], env=db["env"], cwd=work)) as client:
        assert value(client.open().call("inspect"))["env"]["API_KEY"] == SECRET

    assert "disconnect claude-code --undo" in world.run("connect", "claude-code", "--undo", status=2).stderr
    world.run("disconnect", "claude-code", "--undo")
    assert path.read_bytes() == connected
