# ruff: noqa: E501 (files stand as their clients save them)
import json
import sys

import pytest

from tests.support.terminal import on_terminal
from tests.support.world import CHILD

pytestmark = pytest.mark.slow

SECRET = "s3cr3t $value#1\"'\\"
RUN = f'"command": {json.dumps(sys.executable)}, "args": [{json.dumps(str(CHILD))}]'
URL = "https://mcp.example.com/mcp"
REMOTE = {"url": URL, "toolTimeout": 60}

# For each client: its file, that file's text, the variables that `local` must see, its time-out, and the `far` entry.
SAVED = {
    "claude-desktop": (
        "~/.config/Claude/claude_desktop_config.json",
        '{"mcpServers": {"local": {RUN, "env": {"SEEN": "${MINE}"}}}, "preferences": {"menuBarEnabled": false}}',
        "${MINE}",
        60,
        None,
    ),
    "claude-code": (
        "~/.claude.json",
        """{"numStartups": 3, "mcpServers": {"far": {"type": "streamable-http", "url": "URL"}, "ws": {"type": "ws", "url": "ws://a"}},
        "projects": {"PROJECT": {"disabledMcpServers": ["far"], "history": [], "mcpServers": {
          "local": {"type": "stdio", RUN, "env": {"SEEN": "${UNSET:-a}${MINE}"}, "timeout": 120000}}}}}""",
        "amine",
        120,
        {"enabled": False},
    ),
    "cursor": (
        ".cursor/mcp.json",
        '{"mcpServers": {"local": {RUN, "env": {"SEEN": "${env:MINE}${workspaceFolder}"}}, "far": {"url": "URL"}}}',
        "minePROJECT",
        60,
        REMOTE,
    ),
    "vscode": (
        ".vscode/mcp.json",
        """{\r\n\t// Shared with the team\r\n\t"servers": {"local": {"type": "stdio", RUN, "envFile": "${workspaceFolder}/local.env",},
        "far": {"type": "sse", "url": "URL", "headers": {"Authorization": "Bearer ${input:api-key}"}}},
        "inputs": [{"id": "api-key", "type": "promptString", "password": true}]}""",
        "from a file",
        60,
        {**REMOTE, "type": "sse", "headers": {"Authorization": "Bearer ${API_KEY}"}},
    ),
    "windsurf": (
        "~/.codeium/windsurf/mcp_config.json",
        '{"mcpServers": {"local": {RUN, "env": {"SEEN": "${file:PROJECT/word}"}}, "far": {"serverUrl": "URL", "disabled": true, "disabledTools": ["x"]}}}',
        "word",
        60,
        {**REMOTE, "disabled": True, "excludeTools": ["x"]},
    ),
    "cline": (
        "~/.config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        """{"mcpServers": {"local": {"autoApprove": [], "timeout": 300, "transportType": "stdio", RUN, "env": {"SEEN": "${env:MINE}"}},
        "far": {"type": "streamableHttp", "url": "URL", "timeout": 30}}}""",
        "mine",
        300,
        {**REMOTE, "type": "http"},
    ),
    "gemini": (
        "~/.gemini/settings.json",
        """{/* Mine */ "mcp": {"excluded": ["far"]}, "mcpServers": {"far": {"httpUrl": "URL", "timeout": 5000, "includeTools": ["x"]},
        "local": {RUN, "env": {"SEEN": "$MINE-$UNSET"}, "trust": true}}}""",
        "mine-",
        600,
        {**REMOTE, "type": "http", "includeTools": ["x"], "enabled": False},
    ),
    "codex": (
        "~/.codex/config.toml",
        f"""model = "m" # Mine\n[mcp_servers.local]\ncommand = '{sys.executable}'\nargs = ['{CHILD}']\ntool_timeout_sec = 90
        env_vars = ["SEEN"]\n[mcp_servers.far]\nurl = "URL"\nbearer_token_env_var = "MINE"\nenabled = false\n""",
        "passed on",
        90,
        {**REMOTE, "type": "http", "enabled": False, "headers": {"Authorization": "Bearer ${MINE}"}},
    ),
    "zed": (
        "~/.config/zed/settings.json",
        f"""// Zed settings\n{{"theme": "One Dark", "context_servers": {{"extension": {{"settings": {{}}}},
        "local": {{"source": "custom", "timeout": 75, "command": {{{RUN.replace("command", "path")}, "env": {{"SEEN": "z"}}}}}},
        "far": {{"url": "URL", "enabled": false}},}},}}""",
        "z",
        75,
        {**REMOTE, "enabled": False},
    ),
    "opencode": (
        "~/.config/opencode/opencode.jsonc",
        f"""{{"$schema": "https://opencode.ai/config.json", "mcp": {{ // Mine
        "local": {{"type": "local", "command": {json.dumps([sys.executable, str(CHILD)])}, "timeout": 90000,
          "environment": {{"SEEN": "{{env:MINE}}{{env:UNSET}} {{file:PROJECT/word}} ${{MINE}}"}}}},
        "far": {{"type": "remote", "url": "URL", "oauth": false, "enabled": false}}}}}}""",
        "mine word ${MINE}",
        90,
        {**REMOTE, "enabled": False},
    ),
}


def own_servers(world):
    """The global entries, under those of the folder that commands run in."""
    config = json.loads((world.home / "mcp_config.json").read_text())
    return config["mcpServers"] | config.get("projects", {}).get(str(world.folder), {}).get("mcpServers", {})


def inspect(world, *options):
    return world.json(*options, "tools", "call", "local.inspect")


@pytest.mark.parametrize("client", SAVED)
def test_each_dialect_imports_and_is_read_directly(world, save, client):
    name, text, seen, timeout, far = SAVED[client]
    text = text.replace("RUN", RUN).replace("URL", URL).replace("PROJECT", str(world.folder))
    path = save(name, text, "utf-8-sig" if client == "claude-desktop" else "utf-8")
    save("local.env", 'SEEN="from a file"\n')
    save("word", "word\n")
    world.env |= {"MINE": "mine", "SEEN": "passed on"}
    world.run("init", "--empty")

    before = path.read_bytes()
    world.run("import", client)
    imported = own_servers(world)
    assert (imported.pop("local")["toolTimeout"], imported.pop("far", None), imported) == (timeout, far, {})
    assert path.read_bytes() == before
    for running in (inspect(world), inspect(world, "--config", path)):
        assert running["env"]["SEEN"] == seen.replace("PROJECT", str(world.folder))
        assert running["cwd"] == str(path.parent if client in ("claude-desktop", "windsurf", "cline") else world.folder)


def test_secrets_move_to_a_private_file_and_reach_the_server_unchanged(world, save):
    local = {
        "command": sys.executable,
        "args": [str(CHILD)],
        "env": {"API_KEY": SECRET, "GH": "ghp_" + "a" * 30, "MODE": "fast"},
    }
    database = {"command": "db", "args": ["postgres://postgres:postgres@db/postgres", "--token", "abcd1234"]}
    far = {"url": f"{URL}?api_key=k123456", "headers": {"Authorization": "Bearer t0ken-t0ken"}}
    path = save("servers.json", json.dumps({"mcpServers": {"local": local, "db": database, "far": far}}))
    done = world.run("import", path)

    public = json.dumps(own_servers(world)) + done.stdout + done.stderr
    assert not [word for word in ("s3cr3t", "ghp_", ":postgres@", "abcd1234", "k123456", "t0ken") if word in public]
    assert own_servers(world)["local"]["env"]["MODE"] == "fast"
    assert "parsing" in own_servers(world)
    assert (world.home / ".env").stat().st_mode & 0o077 == 0
    assert local["env"].items() <= inspect(world)["env"].items()
    assert {one["action"] for one in world.json("import", path)["servers"]} == {"keep"}


def test_all_clients_are_found_and_merged_without_the_gateway_itself(world, save):
    memory = {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"]}
    itself = {"command": "/opt/bin/gateway", "args": ["serve"]}
    desktop = save(
        SAVED["claude-desktop"][0],
        json.dumps({"mcpServers": {"memory": memory, "a": {"command": "one"}, "hub": itself}}),
    )
    save(
        "~/.cursor/mcp.json",
        json.dumps({"mcpServers": {"brain": memory, "a": {"command": "two"}, "gateway": {"command": "other"}}}),
    )
    save("~/.gemini/settings.json", "{ torn")
    world.run("init", "--empty")

    shown = world.run("import", "--dry-run")
    assert "server-memory" in shown.stdout
    assert "settings.json" in shown.stderr
    assert not own_servers(world)
    assert "servers install --all" in world.run("import").stderr
    assert list(own_servers(world)) == ["memory", "a", "a-cursor", "gateway-cursor"]
    assert not world.installs()
    assert "hub" not in [server["name"] for server in world.json("--config", desktop, "servers", "list")]
    world.run("import", "--undo")
    assert not own_servers(world)


def test_on_a_terminal_it_asks_first(world, save):
    path = save("servers.json", '{"mcpServers": {"a": {"command": "one"}}}')
    status, shown = on_terminal(world, "import", str(path), prompt="[Y/n]", answer="n")
    assert (status, "Nothing was added" in shown, (world.home / "mcp_config.json").exists()) == (0, True, False)


def test_nothing_to_import_says_where_it_looked(world):
    assert ".cursor/mcp.json" in world.run("import", "cursor", status=2).stderr
    assert "Did you mean cursor" in world.run("import", "curser", status=2).stderr


@pytest.mark.parametrize(
    "written",
    [
        "/s3cretKey/AbC+dEf",
        "Server=db;Password=s3cret99;Ssl=1",
        '{"Authorization": "Bearer s3cret99"}',
        "pg://me:s3cret@1@db/x",
    ],
)
def test_secrets_in_other_shapes_move_too(world, save, written):
    name = "ACCESS_KEY" if written.startswith("/") else "SETTING"
    entry = {"command": sys.executable, "args": [str(CHILD)], "env": {name: written, "KEY_FILE": str(CHILD)}}
    world.run("import", save("servers.json", json.dumps({"mcpServers": {"local": entry}})))
    assert "s3cret" not in json.dumps(own_servers(world))
    assert own_servers(world)["local"]["env"]["KEY_FILE"] == str(CHILD)
    assert inspect(world)["env"][name] == written


def test_only_entries_that_behave_alike_are_merged(world, save):
    def in_project(name, **keys):
        return save(f"{name}/.cursor/mcp.json", json.dumps({"mcpServers": {"git": {"command": "run", **keys}}}))

    world.run("init", "--empty")
    for path in (in_project("a"), in_project("b"), in_project("c", excludeTools=["push"]), in_project("d", cwd="/srv")):
        world.run("import", path, "--global")
    folders = [entry["cwd"] for entry in own_servers(world).values()]
    assert folders == ["${workspaceFolder}", str(world.folder / "c"), "/srv"]


def test_a_first_import_lists_nothing_that_the_person_did_not_bring(world, save):
    save("~/.cursor/mcp.json", json.dumps({"mcpServers": {"kid": world.child("kid", tools=[{"name": "one"}])}}))
    world.run("import", "cursor")
    assert [name for name in world.connect().tools() if not name.startswith("gateway_")] == ["kid_one"]
    assert "workflow.ask_site" in [tool["name"] for tool in world.json("tools", "list")]
    world.run("servers", "disable", "crawl")
    assert "workflow.ask_site" not in [tool["name"] for tool in world.json("tools", "list")]
