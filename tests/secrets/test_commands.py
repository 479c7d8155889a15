"""`${cmd:...}`, with the real shell."""

import json

import pytest

from tests.support.client import code, text, value
from tests.support.indexes import NpmRegistry
from tests.support.programs import require
from tests.support.world import eventually, is_alive

pytestmark = pytest.mark.slow


def test_a_command_runs_at_each_start_and_never_for_a_listing(world):
    (secret := world.folder / "secret").write_text("first ${HOME} ${cmd:touch expanded}\n")
    world.env |= {"ODD": "$(touch injected); `touch injected` '", "LIKE": "${cmd:touch expanded}"}
    command = "${cmd:echo >> runs; cat secret}"
    env = {"A": command, "B": '${cmd:printf %s "${ODD}"}', "C": "${LIKE}"}
    world.configure({"kid": world.child("kid", env=env, config={"key": [command]})})
    world.run("servers", "refresh", "kid")
    (runs := world.folder / "runs").write_text("")

    client = world.attach()
    assert "kid_inspect" in client.tools()
    assert world.servers()["kid"]["state"] == "stopped"
    assert not runs.read_text()

    seen = value(client.call("kid_inspect"))["env"]
    assert (seen["A"], seen["B"], seen["C"]) == (secret.read_text().strip(), world.env["ODD"], world.env["LIKE"])
    assert json.loads(seen["MCP_SERVER_CONFIG"]) == {"key": [seen["A"]]}
    assert runs.read_text() == "\n"
    assert not {"injected", "expanded"} & {path.name for path in world.folder.iterdir()}

    secret.write_text("second")
    world.run("servers", "restart", "kid")
    assert value(client.call("kid_inspect"))["env"]["A"] == "second"


def test_a_bad_command_stops_its_own_server_alone_and_no_value_is_shown(world):
    (world.folder / "secret").write_text("hunter2-of-a-command")
    bad = {
        "fails": ("cat secret; echo not signed in >&2; exit 3", "not signed in"),
        "hangs": ("echo $$ > pid; exec sleep 600", "did not finish within 2 s"),
        "silent": ("true", "printed nothing"),
        "endless": ("yes", "more than 64 KB"),
        "unknown": ("no-such-program", "not found"),
    }
    servers = {name: world.child(name, env={"X": f"${{cmd:{line}}}"}) for name, (line, _) in bad.items()}
    servers["hangs"]["startTimeout"] = 2
    servers["dead"] = world.child("dead", "--exit-at-start", env={"API_KEY": "${cmd:cat secret}"})
    servers["tells"] = world.child("tells", "--instructions", "Use ${cmd:cat secret}")
    client = world.configure(servers, autoDiscoverTools=False, activity="arguments").connect()

    calls = {name: client.start(f"{name}_inspect") for name in servers}
    results = {name: client.wait(call) for name, call in calls.items()}
    for name, (_, cause) in bad.items():
        assert code(results[name]) == "needs_setup"
        assert cause in text(results[name])
    assert not results.pop("tells").get("isError")
    assert "the key *** was refused" in text(results["dead"])
    eventually(lambda: not is_alive(int((world.folder / "pid").read_text())))
    assert text(client.call("tells_echo", {"text": "hunter2-of-a-command"})) == "hunter2-of-a-command"
    client.close()
    assert {"text": "***"} in [entry.get("arguments") for entry in world.json("activity")]
    kept = [path.read_text("latin-1") for path in world.home.rglob("*") if path.is_file()]
    assert "hunter2" not in "".join([str(results), world.stderr, *kept])


def test_clients_of_the_daemon_share_a_server_only_if_their_commands_get_the_same_variables(world):
    (world.folder / "get.sh").write_text('echo "key of $ACCOUNT"')
    world.configure({"kid": world.child("kid", scope="user", env={"KEY": "${cmd:sh get.sh}"})})
    windows = [{"ACCOUNT": "ada", "TMUX_PANE": "1"}, {"ACCOUNT": "ada", "TMUX_PANE": "2"}, {"ACCOUNT": "bob"}]
    seen = [value(world.attach(env=env).call("kid_inspect")) for env in windows]
    assert [one["env"]["KEY"] for one in seen] == ["key of ada", "key of ada", "key of bob"]
    assert seen[0]["pid"] == seen[1]["pid"]


def test_a_remote_server_gets_its_address_and_header(world, provider):
    provider.access_tokens.add("from-a-command")
    headers = {"Authorization": "Bearer ${cmd:echo from-a-command}"}
    world.configure({"far": {"url": f"${{cmd:echo {provider.mcp_url}}}", "headers": headers}})
    assert world.run("tools", "call", "far.whoami").stdout.strip() == "ada"


def test_export_gives_a_variable_or_today_s_value(world):
    env = {"A": "${cmd:echo '${not}-expanded'}", "B": "${cmd:false}", "C": "${keyring:my.key}"}
    world.configure({"kid": {"command": "kid", "env": env}})
    unknown = {"B": "${KID_SECRET_2}", "C": "${MY_KEY}"}
    assert world.json("export")["mcpServers"]["kid"]["env"] == {"A": "${KID_SECRET_1}", **unknown}
    assert world.json("export", "--secrets")["mcpServers"]["kid"]["env"] == {"A": "${not}-expanded", **unknown}


def test_an_install_gets_its_registry_s_token(world):
    require("npm", "install Node.js")
    private = NpmRegistry(world.stack, "private", token="hunter2-of-npm")
    (world.folder / "package.json").write_text("{}")
    (world.folder / ".npmrc").write_text(f"registry={private.url}\n{private.url[5:]}:_authToken=${{CORP_TOKEN}}\n")
    env = {"CORP_TOKEN": "${cmd:echo hunter2-of-npm}", "npm_config_registry": private.url}
    world.env = {name: setting for name, setting in world.env.items() if not name.lower().startswith("npm_config_")}
    world.configure({"kid": {"command": "npx", "args": ["-y", private.name], "env": env}})
    assert world.json("--yes", "tools", "call", "kid.who") == "private 1.0.0"
