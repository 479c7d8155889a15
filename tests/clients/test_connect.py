import contextlib
import json
import subprocess
import tomllib

import json5
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.management.jsonc import remove_member, set_member
from gateway.settings.client_entries import command_line
from gateway.settings.clients import CLIENTS
from tests.servers.support.site import Site
from tests.support import pins
from tests.support.client import StdioClient, text
from tests.support.npm import npm_install
from tests.support.package import LocalPackage

pytestmark = pytest.mark.slow

ZED = (
    '// My settings\r\n{\r\n\t"theme": "Café", // dark\r\n\t"context_servers": {\r\n\t\t/* none yet */\r\n\t},\r\n}\r\n'
)
KEYS = st.sampled_from(["a", "b", 'é"}', "//"])
OBJECTS = st.dictionaries(
    KEYS,
    st.recursive(
        st.integers() | KEYS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=5
    ),
)


@given(OBJECTS, st.lists(KEYS, min_size=1, max_size=3), OBJECTS | st.none(), st.sampled_from([None, 2]), st.booleans())
def test_an_edit_changes_one_member_and_keeps_the_comments_around(document, path, new, indent, trailing):
    written = json5.dumps(document, indent=indent, trailing_commas=trailing, quote_keys=not trailing)
    original = f"// first\n{written[:-1]} /* last */ }} // end"
    edited = remove_member(original, path) if new is None else set_member(original, path, new)
    holder = document
    for key in path[:-1]:
        if not isinstance(holder.get(key), dict):
            holder = {} if new is None else holder
            holder[key] = {}
        holder = holder[key]
    holder.pop(path[-1], None) if new is None else holder.update({path[-1]: new})
    assert json5.loads(edited) == document
    assert all(comment in edited for comment in ("// first", "/* last */", "// end"))


@pytest.mark.parametrize("name", CLIENTS)
def test_the_entry_starts_this_gateway_from_anywhere(world, name):
    written = world.configure({"kid": world.child("kid")}).json("connect", name)["file"]
    with open(written) as file:  # noqa: PTH123
        entry = (tomllib if name == "codex" else json).loads(file.read())[CLIENTS[name].section]["gateway"]
    with contextlib.closing(StdioClient(command_line(entry), env={}, cwd="/")) as client:
        assert text(client.open().call("kid_echo", {"text": "hi"})) == "hi"


def test_an_edit_keeps_comments_encoding_and_links_and_is_undone(world, save):
    real = save("dotfiles/zed.json", ZED, "utf-8-sig")
    link = world.folder / "user/.config/zed/settings.json"
    link.parent.mkdir(parents=True)
    link.symlink_to(real)
    before = real.read_bytes()
    assert "context_servers" in world.configure({}).run("connect", "zed", "--print").stdout
    assert real.read_bytes() == before

    for _ in range(2):
        world.run("connect", "zed")
    after = real.read_bytes()
    assert link.is_symlink()
    assert after.startswith(before[: before.index(b"*/")])
    assert after.count(b"\n") == after.count(b"\r\n")
    assert [backup.read_bytes() for backup in real.parent.glob("*.bak")] == [before]
    world.run("connect", "zed", "--undo")
    assert real.read_bytes() == before
    assert "nothing to undo" in world.run("connect", "zed", "--undo", status=2).stderr


def test_a_broken_file_is_left_alone(world, save):
    path = save("~/.cursor/mcp.json", '{"mcpServers": {')
    assert "line 1" in world.run("connect", "cursor", status=2).stderr
    assert path.read_text() == '{"mcpServers": {'


def test_search_mode_is_picked_only_past_the_clients_cap(world):
    world.configure({"kid": world.child("kid", tools=[{"name": f"t{number}"} for number in range(50)])})
    modes = {name: "search" in world.json("connect", name)["entry"]["args"] for name in ("cursor", "vscode")}
    assert modes == {"cursor": True, "vscode": False}


def test_search_mode_is_picked_past_a_size_unless_the_client_searches_itself(world):
    tools = [{"name": f"t{number}", "description": "word " * 1000} for number in range(40)]
    world.configure({"kid": world.child("kid", tools=tools)})
    entries = [world.json("connect", name)["entry"] for name in ("claude-desktop", "claude-code")]
    assert ["search" in entry["args"] for entry in entries] == [True, False]


def test_installing_is_offered_where_the_client_cannot_ask(world):
    world.configure({"kid": LocalPackage(world.folder / "package").entry})
    world.run("connect", "claude-code", "--yes")
    assert "servers install --all" in world.run("connect", "claude-desktop").stderr
    assert not world.installs()
    world.run("connect", "claude-desktop", "--yes")
    assert world.installs()


def test_move_takes_only_what_works_and_undo_keeps_later_edits(world, save):
    kid = world.child("kid")
    original = f'# Mine\n[mcp_servers.kid]\ncommand = "{kid["command"]}"\nargs = {json.dumps(kid["args"])}\n'
    original += '\n[mcp_servers.broken]\ncommand = "no-such-program" # soon\n'
    path = save("~/.codex/config.toml", original)
    moved = world.configure({}).json("connect", "codex", "--move")
    assert (moved["moved"], list(moved["kept"])) == (["kid"], ["broken"])
    assert list(tomllib.loads(path.read_text())["mcp_servers"]) == ["broken", "gateway"]
    assert all(comment in path.read_text() for comment in ("# Mine", "# soon"))
    assert {name: server["state"] for name, server in world.servers().items()} == {
        "kid": "stopped",
        "broken": "disabled",
    }

    path.write_text(f'model = "later"\n{path.read_text()}')
    world.run("connect", "codex", "--undo")
    assert tomllib.loads(path.read_text()) == {"model": "later", **tomllib.loads(original)}
    assert not world.servers()


def test_gemini_cli_connects_through_what_was_written(world, save):
    gemini = npm_install(world.folder / "npm", pins.GEMINI_CLI) / "gemini"
    settings = {"privacy": {"usageStatisticsEnabled": False}, "security": {"folderTrust": {"enabled": False}}}
    save("~/.gemini/settings.json", json.dumps(settings))
    world.configure({"kid": world.child("kid")}).run("connect", "gemini")
    with Site() as dead_end:
        offline = {"HTTPS_PROXY": dead_end.origin, "HTTP_PROXY": dead_end.origin, "NO_PROXY": ""}
        env = {"HOME": world.env["HOME"], "PATH": world.env["PATH"], **offline}
        done = subprocess.run([gemini, "mcp", "list"], env=env, cwd=world.folder, capture_output=True, text=True)
    assert any("gateway" in line and "Connected" in line for line in (done.stdout + done.stderr).splitlines()), done


def test_connecting_again_keeps_added_options_and_a_strangers_entry(world, save):
    entries = {
        "acme": {"command": "/opt/acme/gateway", "args": ["serve", "--stdio"]},
        "hub": {"command": "/old/gateway", "args": ["serve", "--profile", "reader", "--config", "/old.json"]},
    }
    path = save("~/.cursor/mcp.json", json.dumps({"mcpServers": entries}))
    world.configure({}).run("connect", "cursor")
    written = json.loads(path.read_text())["mcpServers"]
    assert (written.keys(), written["acme"]) == (entries.keys(), entries["acme"])
    assert written["hub"]["args"][-4:] == ["serve", "--shared", "--profile", "reader"]


def test_a_move_can_be_tried_again_and_holds_back_the_undo_of_an_import(world, save):
    save("~/.cursor/mcp.json", json.dumps({"mcpServers": {"kid": LocalPackage(world.folder / "package").entry}}))
    world.configure({}).run("import", "cursor")
    assert "--yes" in world.json("connect", "cursor", "--move")["kept"]["kid"]
    world.run("servers", "disable", "kid")
    assert world.json("connect", "cursor", "--move", "--yes")["moved"] == ["kid"]
    assert "connect cursor --undo" in world.run("import", "--undo", status=2).stderr
    assert world.servers()["kid"]["state"] == "stopped"
