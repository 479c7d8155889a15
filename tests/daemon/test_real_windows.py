"""Three windows in two projects, with the reference servers."""

import os
import signal
import subprocess

import pytest

from tests.servers.support.browser import LOCAL, require_chromium
from tests.servers.support.site import Site
from tests.support import pins
from tests.support.client import text, value
from tests.support.programs import require
from tests.support.world import eventually, is_alive

pytestmark = pytest.mark.slow


def repository(world, name):
    folder = world.project(name)
    (folder / "name.txt").write_text(name)
    git = [require("git", "install Git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", f"Begin the {name}"]):
        subprocess.run([*git, *arguments], check=True)
    return folder


def test_each_reaches_its_own_repository_and_all_share_one_memory_also_after_a_kill(world):
    require("npm", "install Node.js")
    shop, blog = repository(world, "shop"), repository(world, "blog")
    git = {"mcpServers": {"git": {"command": "uvx", "args": [pins.GIT, "--repository", "."]}}}
    everywhere = {
        "files": {"command": "npx", "args": ["-y", pins.FILESYSTEM]},
        "memory": {"command": "npx", "args": ["-y", pins.MEMORY]},
    }
    world.configure(everywhere, {"projects": {str(shop): git, str(blog): git}}, autoDownload=True)
    folders = [shop, shop, blog]
    clients = [
        world.attach(cwd=folder, roots=[folder], modern=modern)
        for folder, modern in zip(folders, (False, True, False), strict=True)
    ]

    def check_all():
        for client, folder in zip(clients, folders, strict=True):
            assert text(client.call("files_read_text_file", {"path": str(folder / "name.txt")})) == folder.name
            other = blog if folder == shop else shop
            assert "Access denied" in text(client.call("files_read_text_file", {"path": str(other / "name.txt")}))
            assert f"Begin the {folder.name}" in text(client.call("git_git_log", {"repo_path": "."}))
            assert "likes tea" in text(client.call("memory_read_graph"))
        running = [one["server"] for one in world.json("daemon", "status")["instances"]]
        assert sorted(running) == ["files", "files", "git", "git", "memory"]

    note = {"name": "user", "entityType": "person", "observations": ["likes tea"]}
    assert not clients[0].call("memory_create_entities", {"entities": [note]}).get("isError")
    check_all()
    status = world.json("daemon", "status")
    os.kill(status["pid"], signal.SIGKILL)
    eventually(lambda: not any(is_alive(one["pid"]) for one in (status, *status["instances"])))
    check_all()

    alone = world.connect(roots=[blog])  # Without the daemon too, the very first call is allowed.
    assert text(alone.call("files_read_text_file", {"path": str(blog / "name.txt")})) == "blog"


def test_each_window_has_its_own_default_page_in_the_one_browser(world):
    require_chromium()
    world.configure({"browser": {"use": "browser", "config": {**LOCAL, "max_sessions": 2}}}, autoDownload=True)
    clients = {name: world.attach() for name in ("one", "two", "three")}

    def title(client, **arguments):
        return value(client.call("browser_execute_script", {"script": "document.title", **arguments}))["result"]

    with Site() as site:
        for name, client in clients.items():
            value(client.call("browser_navigate", {"url": site.add(f"/{name}", f"<title>{name}</title>")}))
        value(
            clients["one"].call("browser_navigate", {"url": site.add("/named", "<title>named</title>"), "session": "s"})
        )
    assert [title(client) for client in clients.values()] == list(clients)
    assert title(clients["two"], session="s") == "named"
    assert len(world.json("daemon", "status")["instances"]) == 1

    clients.pop("one").close()
    assert eventually(lambda: len(list(world.home.glob("data/browser/*/window-*.open"))) == 2)
    assert [title(client) for client in clients.values()] == list(clients)
