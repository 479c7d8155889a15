"""Which servers a client sees, by where it works."""

import asyncio
import json

import pytest

from gateway import Gateway
from gateway.settings.config import load_config
from gateway.settings.source import ConfigSource
from gateway.settings.workspace import Workspace
from tests.support.client import RpcFailure, value
from tests.support.world import eventually


@pytest.fixture
def world(world):
    """`db` is global, and the shop has its own, as does the admin folder inside the shop."""
    projects = {
        str(world.project("shop")): {"mcpServers": {"db": world.child("shop"), "extra": world.child("extra")}},
        "shop/admin": {"mcpServers": {"db": world.child("admin")}},
    }
    for folder in ("shop/admin/src", "shop/src", "shopping"):
        world.project(folder)
    return world.configure({"db": world.child("global"), "kid": world.child("kid")}, {"projects": projects})


def db_of(client):
    return value(client.call("db_lookup"))["server"]


def servers_in(world, folder, **variables):
    return load_config(ConfigSource.find(world.config, world.home), Workspace.of(world.folder / folder, variables))


@pytest.mark.parametrize(
    ("folder", "project"),
    [
        ("shop", "shop"),
        ("shop/src", "shop"),
        ("shop/admin/src", "shop/admin"),
        ("link/src", "shop"),
        ("shopping", None),
    ],
)
def test_the_project_is_the_deepest_configured_folder_that_holds_the_working_one(world, folder, project):
    (world.folder / "link").symlink_to("shop")
    servers = servers_in(world, folder).servers
    assert (servers["db"].folder, servers["kid"].folder) == (world.folder / (project or ""), world.folder)
    assert ("extra" in servers) == (project == "shop")


def test_an_editor_may_name_the_open_folder_and_a_project_may_be_under_the_home(world, monkeypatch):
    monkeypatch.setenv("HOME", str(world.folder))
    world.config.write_text(json.dumps({"projects": {"~/shop": {"mcpServers": {"db": {"command": "x"}}}}}))
    config = servers_in(world, "shopping", workspaceFolder=str(world.folder / "shop/src"))
    assert (list(config.servers), config.warnings) == (["db"], ())


@pytest.mark.parametrize(
    ("projects", "advice"),
    [
        ([1], "must have an object for each folder"),
        ({"shop": {"db": {}}}, "has no 'mcpServers', so it adds no servers"),
    ],
)
def test_a_wrong_projects_key_is_named(world, projects, advice):
    world.configure({}, {"projects": projects})
    assert advice in world.run("servers", "list", status=2 * isinstance(projects, list)).stderr


@pytest.mark.slow
def test_every_route_goes_by_its_working_folder(world, monkeypatch):
    inside = world.folder / "shop/src"
    for client in (world.connect(cwd=inside), world.attach(cwd=inside)):
        assert db_of(client) == "shop"
        assert value(client.call("db_inspect"))["cwd"] == str(world.folder / "shop")
    outside = world.attach()
    assert db_of(outside) == "global"
    with pytest.raises(RpcFailure, match="Unknown tool"):
        outside.call("extra_lookup")
    assert world.json("tools", "call", "db.lookup", cwd=inside)["server"] == "shop"

    async def from_python():
        async with Gateway.from_config(world.config, home=world.home) as gateway:
            listed = await gateway.call("gateway_list_servers")
            return (await gateway.call("db.lookup"))["server"], listed["servers"][0]["project"]

    monkeypatch.chdir(inside)
    assert asyncio.run(from_python()) == ("shop", str(world.folder / "shop"))


@pytest.mark.slow
@pytest.mark.parametrize("route", ["connect", "attach"])
def test_failing_that_the_first_root_decides(world, modern, route):
    client = getattr(world, route)(cwd="/", roots=[world.folder / "shop/src", world.folder], modern=modern)
    assert db_of(client) == "shop"
    assert "extra_echo" in client.tools()
    if not modern:
        client.change_roots([world.folder / "shop/admin"])
        client.await_notification("prompts/list_changed")
        assert (db_of(client), "extra_echo" in client.tools()) == ("admin", False)


@pytest.mark.slow
def test_over_http_only_the_owner_may_choose_a_project_by_a_root(world, modern):
    token = world.json("tokens", "create", "guest")["token"]
    served, roots = world.serve_http(cwd=world.folder / "shop"), [world.folder / "shop/admin"]
    clients = [served.connect(roots=roots, modern=modern), served.connect(token, roots=roots), served.connect()]
    assert list(map(db_of, clients)) == ["admin", "global", "global"]


@pytest.mark.slow
def test_entries_are_added_to_a_project_and_edited_from_inside_it(world):
    kid, blog = world.child("new"), world.project("blog")
    run = ("--", kid["command"], *kid["args"])
    world.run("servers", "add", "db", "--project", *run, cwd=blog)
    world.run("servers", "add", "--project", "deep", *run, cwd=world.folder / "shop/src")
    world.run("servers", "add", "named", "--project", "blog", "--scope", "project", *run)
    world.run("servers", "add", "open", "--cwd", "${workspaceFolder}", *run)
    projects = json.loads(world.config.read_text())["projects"]
    assert list(projects[str(blog)]["mcpServers"]) == ["db", "named"]
    assert "deep" in projects[str(world.folder / "shop")]["mcpServers"]
    assert world.json("tools", "call", "open.inspect", cwd=blog)["cwd"] == str(blog)

    assert f"belongs to the project {blog}" in world.run("servers", "remove", "named", status=2).stderr
    world.run("servers", "remove", "db", cwd=blog)
    assert world.json("tools", "call", "db.lookup", cwd=blog)["server"] == "global"
    assert "does not exist" in world.run("servers", "add", "x", "--project", "./nowhere", *run, status=2).stderr


@pytest.mark.slow
def test_what_a_server_listed_in_one_folder_is_not_shown_in_another(world):
    world.configure({"kid": world.child("kid", "--lists-folder", cwd="${workspaceFolder}")})
    for folder in map(world.project, ("first", "second")):
        client = world.attach(cwd=folder)

        def folders(client=client):
            return [one["uri"] for one in client.request("resources/list")["resources"] if one["name"] == "here"]

        assert eventually(folders) == [folder.as_uri()]
