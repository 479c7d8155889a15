"""Against GNOME Keyring."""

import json
import socket

import pytest

from gateway.management import secret_moving
from gateway.management.secret_store import store_secret
from gateway.settings.config import load_config
from gateway.settings.references import Reference
from tests.support.client import code, text, value
from tests.support.keychain import NO_KEYCHAIN
from tests.support.terminal import on_terminal
from tests.team.person import log_in

pytestmark = pytest.mark.slow

KEY = 'hunter2 "é" \\ ${HOME}'


def files_with(secret, world):
    return [path for path in world.folder.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]


def test_a_secret_is_set_used_listed_and_removed(world, keychain):
    world.configure({"kid": world.child("kid", env={"X": "<${keyring:MINE}>"}), "other": world.child("other")})
    world.attach(env=NO_KEYCHAIN)  # The daemon's own session has no keychain.
    client = world.attach()
    assert "secrets set MINE" in text(refused := client.call("kid_inspect"))
    assert code(refused) == "needs_setup"

    world.run("secrets", "set", "MINE", stdin=f"{KEY}\r\n")
    assert value(client.call("kid_inspect"))["env"]["X"] == f"<{KEY}>"
    assert "empty" in world.run("secrets", "set", "MINE", status=2).stderr
    assert "hunter2" not in world.run("secrets", "set", "MINE=hunter2", status=2).stderr
    status, shown = on_terminal(world, "secrets", "set", "TYPED", prompt="Value of TYPED: ", answer="hunter2")
    assert (status, "hunter2" in shown) == (0, False)
    assert keychain.values() == {"MINE": KEY, "TYPED": "hunter2"}
    assert not files_with("hunter2", world)

    world.run("secrets", "remove", "MINE")
    assert world.json("secrets", "list") == [
        {"name": "MINE", "place": "missing", "servers": ["kid"]},
        {"name": "TYPED", "place": "keychain", "servers": []},
    ]


def test_a_locked_or_silent_keychain_stops_only_the_server_that_needs_it(world, keychain):
    keychain.put("MINE", KEY)
    keychain.lock()
    kid = world.child("kid", env={"X": "${keyring:MINE}"}, startTimeout=2)
    world.configure({"kid": kid, "other": world.child("other")}, autoDiscoverTools=False)
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(path := f"{keychain.address.partition('=')[2]}-silent")
        silent.listen()
        for bus in (keychain.address, f"unix:path={path}"):
            client = world.connect(env={"DBUS_SESSION_BUS_ADDRESS": bus})
            assert code(refused := client.call("kid_inspect")) == "needs_setup"
            assert "keychain cannot be used" in text(refused)
            assert not client.call("other_inspect").get("isError")


def test_without_a_keychain_the_files_stay_and_the_doctor_says_so(world):
    world.configure({}).run("servers", "add", "kid", "--env", "API_KEY=hunter2-hunter2", "--", "true")
    assert "has none" in world.run("secrets", "move", status=1).stderr
    assert files_with("hunter2", world) == [world.folder / ".env"]
    world.configure({})
    (finding,) = (one for one in world.json("doctor", "--offline")["findings"] if one["subject"] == "keychain")
    assert "No keychain works here" in finding["message"]


def test_a_move_leaves_no_key_in_any_file_and_can_be_reversed(world, keychain, save):
    keychain.put("KID_API_KEY", "that of another config")
    kid = world.child("kid", env={"API_KEY": KEY})
    original = json.dumps({"mcpServers": {"kid": kid}}, indent=3, ensure_ascii=False)
    file = save("~/.config/Claude/claude_desktop_config.json", original)
    world.configure({}).run("import", "claude-desktop")
    assert world.json("connect", "claude-desktop", "--move", "--no-install")["moved"] == ["kid"]
    assert list(json.loads(world.config.read_text())["mcpServers"]) == ["kid"]
    assert keychain.values() == {"KID_API_KEY": "that of another config", "KID_API_KEY_2": KEY}
    assert not files_with("hunter2", world)

    world.run("disconnect", "claude-desktop")
    assert json.loads(file.read_text())["mcpServers"]["kid"]["env"] == {"API_KEY": KEY}
    world.run("disconnect", "claude-desktop", "--undo")
    assert not files_with("hunter2", world)

    world.run("secrets", "remove", "KID_API_KEY_2")
    assert "secrets set KID_API_KEY_2" in world.run("connect", "claude-desktop", "--undo", status=2).stderr
    keychain.put("KID_API_KEY_2", KEY)
    world.run("connect", "claude-desktop", "--undo")
    assert file.read_text() == original


CONFIG = """{
  // Mine, with ${API_KEY} in a comment.
  "mcpServers": {
    "kid": {"command": "kid", "env": {"PORT": "${PORT}"}, "args": [
      "--key=${env:API_KEY}", /* the key */ "$${API_KEY}", "${API_KEY:-none}"]},
    "docs": {"use": "context7"},
  },
  "mcpSettings": {"redisUrl": "${REDIS_URL}"},
}
"""
KEPT = "# Mine\r\nPORT=80\r\nREDIS_URL=redis://:password@127.0.0.1\r\nOTHERS_TOKEN=for-another-program\r\n"


@pytest.mark.parametrize("killed_at", [0, 1], ids=["before the config", "before the .env"])
def test_moving_the_env_file_loses_nothing_wherever_it_stops(world, keychain, source, monkeypatch, killed_at):
    def launches():
        held = {Reference("keyring", name): secret for name, secret in keychain.values().items()}
        specs = [spec.deferred.fill(held) if spec.deferred else spec for spec in load_config(source).servers.values()]
        return [(spec.problem, spec.env, spec.launch) for spec in specs]

    def rewrite(*arguments):
        if len(done) == killed_at:
            raise KeyboardInterrupt
        done.append(real(*arguments))

    for name, setting in keychain.variables.items():
        monkeypatch.setenv(name, setting)
    world.config.write_text(CONFIG)
    source.env_file.write_text(f'{KEPT}export API_KEY="hunter2\\nline"\r\nCONTEXT7_API_KEY=hunter2-docs', "utf-16")
    before, done, real = launches(), [], secret_moving.rewrite
    monkeypatch.setattr(secret_moving, "rewrite", rewrite)
    with pytest.raises(KeyboardInterrupt):
        secret_moving.SecretMove(source).make()
    assert launches() == before

    outcome = world.json("secrets", "move")
    assert (list(outcome["moved"]), list(outcome["kept"])) == (
        ["API_KEY", "CONTEXT7_API_KEY"],
        ["PORT", "REDIS_URL", "OTHERS_TOKEN"],
    )
    assert launches() == before
    assert source.env_file.read_bytes().decode("utf-16") == KEPT
    written = world.config.read_text()
    assert "// Mine, with ${API_KEY} in a comment." in written
    assert '"--key=${keyring:API_KEY}", /* the key */ "$${API_KEY}", "${keyring:API_KEY}"]' in written


def test_storing_one_secret_gives_its_reference(source, keychain, monkeypatch):
    for name, setting in keychain.variables.items():
        monkeypatch.setenv(name, setting)
    assert store_secret(source, "db", "password", KEY) == "${keyring:DB_PASSWORD}"
    assert keychain.values() == {"DB_PASSWORD": KEY}


def test_a_plain_sign_in_moves_and_a_new_one_is_encrypted(world, keychain, provider):
    def plain_tokens():
        return [path for token in provider.refresh_tokens for path in files_with(token, world)]

    world.configure({"far": {"url": provider.mcp_url}}).env |= NO_KEYCHAIN
    log_in(world)
    assert plain_tokens()
    world.env |= keychain.variables
    assert world.json("secrets", "move")["sign_ins"] == ["far"]
    provider.access_tokens.clear()
    assert (text(world.connect().call("far_whoami")), provider.refreshes) == ("ada", 1)
    assert not plain_tokens()

    world.run("servers", "logout", "far")
    assert not keychain.values()
    log_in(world)
    assert not plain_tokens()
    assert [len(key) for key in keychain.values().values()] == [64]
    keychain.lock()
    assert "needs_setup" in world.run("tools", "call", "far.whoami", status=1).stderr
