"""A call after a move reaches the same server, in the same folder, as it did before."""

import json

import pytest

from tests.support.client import RpcFailure, value

pytestmark = pytest.mark.slow


def servers(**entries):
    return {"mcpServers": entries}


def test_private_servers_stay_in_their_projects(world, save):
    work, hobby = world.project("work"), world.project("hobby")
    projects = {
        str(work): servers(db=world.child("work")),
        str(hobby): {**servers(db=world.child("hobby")), "disabledMcpServers": ["notes"]},
    }
    path = save("~/.claude.json", json.dumps({**servers(notes=world.child("notes")), "projects": projects}))
    plan = world.configure({}).run("connect", "claude-code", "--move", cwd=hobby).stdout
    assert [line.split()[4] for line in plan.splitlines() if line.split()[:2] == ["add", "db"]] == [
        str(work),
        str(hobby),
    ]

    left = json.loads(path.read_text())
    assert [list(one["mcpServers"]) for one in (left, *left["projects"].values())] == [["gateway"], [], []]
    assert left["mcpServers"]["gateway"]["args"][-2:] == ["serve", "--shared"]
    for folder in (work, hobby):
        client = world.attach(cwd=folder)
        assert value(client.call("db_lookup"))["server"] == folder.name
        assert value(client.call("db_inspect"))["cwd"] == str(folder)
        assert ("notes_echo" in client.tools()) == (folder == work)
    assert value(world.attach(cwd=work).call("notes_inspect"))["cwd"] == str(work)
    with pytest.raises(RpcFailure, match="Unknown tool"):
        world.attach().call("db_lookup")


def test_equal_entries_of_two_repositories_each_run_in_their_own_unless_made_global(world, save):
    one, two = (save(f"{name}/.mcp.json", json.dumps(servers(git=world.child("git")))) for name in ("one", "two"))
    world.configure({}).run("import", "claude-code", cwd=one.parent)
    assert not world.json("servers", "list", cwd=two.parent)
    assert [item["project"] for item in world.json("import", two)["servers"]] == [str(two.parent)]
    for folder in (one.parent, two.parent):
        assert world.json("tools", "call", "git.inspect", cwd=folder)["cwd"] == str(folder)
    assert [item["action"] for item in world.json("import", two)["servers"]] == ["keep"]

    world.run("import", one, "--global")
    assert list(world.servers()) == ["git"]


def test_a_private_server_hides_the_projects_of_the_same_name(world, save):
    shared = save("repo/.mcp.json", json.dumps(servers(db=world.child("shared"))))
    save("~/.claude.json", json.dumps({"projects": {str(shared.parent): servers(db=world.child("private"))}}))
    plan = world.configure({}).json("import", "claude-code", cwd=shared.parent)["servers"]
    assert [item["action"] for item in plan] == ["skip", "add"]
    assert world.json("tools", "call", "db.lookup", cwd=shared.parent)["server"] == "private"


def test_a_projects_file_is_named_and_moved_without_touching_the_repository(world, save):
    shared = save("repo/.mcp.json", original := json.dumps(servers(db=world.child("db"))))
    said = world.configure({}).run("connect", "claude-code", "--move", cwd=shared.parent).stdout
    assert f"--move --file {shared}" in said
    assert not world.events("db", "start")

    assert world.json("connect", "claude-code", "--move", "--file", shared)["moved"] == ["db"]
    assert (list(shared.parent.iterdir()), shared.read_text()) == ([shared], original)
    private = json.loads((world.folder / "user/.claude.json").read_text())
    assert private["projects"] == {str(shared.parent): {"disabledMcpServers": ["db"]}}
    assert world.json("tools", "call", "db.inspect", cwd=shared.parent)["cwd"] == str(shared.parent)
    assert "Not moved" not in world.run("connect", "claude-code", "--move", cwd=shared.parent).stdout


def test_a_committed_file_gets_no_path_of_this_machine_and_no_backup(world, save):
    shared = save("repo/.cursor/mcp.json", original := json.dumps(servers(db={"command": "db"})))
    world.configure({}).run("connect", "cursor", "--file", shared)
    assert json.loads(shared.read_text())["mcpServers"]["gateway"] == {
        "command": "gateway",
        "args": ["serve", "--shared"],
    }
    assert list(shared.parent.iterdir()) == [shared]
    world.run("connect", "cursor", "--undo")
    assert shared.read_text() == original


def test_the_doctor_offers_shared_for_an_older_entry(world, save):
    save("~/.cursor/mcp.json", json.dumps(servers(gateway={"command": "/opt/gateway", "args": ["serve"]})))

    def offers():
        findings = world.json("doctor", "--offline")["findings"]
        return [one["fix"].split()[-2:] for one in findings if "--shared" in one["message"]]

    world.configure({})
    assert offers() == [["connect", "cursor"]]
    world.run("connect", "cursor")
    assert not offers()
