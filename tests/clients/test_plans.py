"""What an import carries over, and what its plan names because it cannot."""

import json
import os
import time

import pytest

from gateway.errors import ConfigError
from gateway.management.editing import Editor
from gateway.management.gateway_entry import gateway_entry, place_in, renewed
from gateway.management.importing import Import
from gateway.management.origins import origins
from gateway.processes.environment import inherited
from gateway.settings.clients import CLIENTS
from gateway.settings.config import load_config
from gateway.settings.source import ConfigSource

URL = "http://127.0.0.1:9/mcp"
MEMORY = {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"]}
NPX_COPY = "~/.npm/_npx/15b0/node_modules"


def imported(source, wanted):
    plan = Import(source)
    for origin in origins(str(wanted)):
        plan.read(origin)
    plan.require_servers()
    with Editor(source.home, "import") as editor:
        plan.write(editor)
    return plan


def entries(plan):
    return {target.name: entry for target, entry in plan.new.items()}


def notes(plan):
    return " ".join([*(note for item in plan.items for note in item.notes), *plan.notes()])


def cursor(save, **servers):
    return save("~/.cursor/mcp.json", json.dumps({"mcpServers": servers}))


@pytest.mark.parametrize(
    ("name", "document"),
    [
        (".mcp.json", {"db": {"command": "db"}}),
        ("copied.json", {"$schema": "x", "db": {"command": "db"}}),
        ("settings.json", {"editor.fontSize": 12, "mcp": {"servers": {"db": {"command": "db"}}}}),
        ("opencode.json", {"mcp": {"timeout": {}, "servers": {"db": {"type": "local", "command": ["db"]}}}}),
    ],
)
def test_servers_are_found_wherever_a_client_puts_them(source, save, name, document):
    plan = imported(source, save(name, json.dumps(document)))
    assert ([item.found.name for item in plan.items], entries(plan)["db"]["command"]) == (["db"], "db")


@pytest.mark.parametrize("text", ["", "{}", '{"mcpServers": {}}', '{"mcpservers": {"db": {"command": "db"}}}'])
def test_a_file_with_no_servers_is_an_error(source, save, text):
    with pytest.raises(ConfigError, match="no servers in"):
        imported(source, save(".mcp.json", text))


@pytest.mark.parametrize("place", ["~/.claude.json", "~/.claude/settings.json", ".claude/settings.local.json"])
def test_a_rejected_server_stays_off(world, source, save, place):
    save(".mcp.json", json.dumps({"mcpServers": {"no": {"command": "a"}, "yes": {"command": "b"}}}))
    rejected = {"disabledMcpjsonServers": ["no"]}
    save(place, json.dumps({"projects": {str(world.folder): rejected}} if place == "~/.claude.json" else rejected))
    imported(source, "claude-code")
    assert {name: spec.enabled for name, spec in load_config(source).servers.items()} == {"no": False, "yes": True}


def test_moved_files_and_time_outs_are_honoured(world, source, save, monkeypatch):
    save("claude/.claude.json", json.dumps({"mcpServers": {"slow": {"command": "a"}}}))
    save("codex/config.toml", '[mcp_servers.late]\ncommand = "b"\nstartup_timeout_ms = 90500\n')
    save("~/.codex/config.toml", '[mcp_servers.unused]\ncommand = "c"\n')
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(world.folder / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(world.folder / "codex"))
    imported(source, "claude-code")
    imported(source, "codex")
    servers = load_config(source).servers
    assert (list(servers), servers["late"].start_timeout) == (["slow", "late"], 90.5)
    assert servers["slow"].tool_timeout() > 24 * 3600

    client = CLIENTS["claude-code"]
    new = gateway_entry(client, source, ("mcpServers",), search_mode=False, is_committed=False)
    assert renewed({**new, "timeout": 600_000}, new, keeps_mode=True)["timeout"] > 24 * 3600 * 1000


def test_the_gateway_goes_where_opencode_2_keeps_its_servers(source):
    location, _ = place_in(CLIENTS["opencode"], {"mcp": {"servers": {}}})
    entry = gateway_entry(CLIENTS["opencode"], source, location[:-1], search_mode=False, is_committed=True)
    assert location == ("mcp", "servers", "gateway")
    assert entry == {"type": "local", "command": ["gateway", "serve", "--shared"], "timeout": {"execution": 600_000}}


def test_a_registered_client_is_translated(source, save):
    oauth = {"clientId": "app", "callbackPort": 3118, "scopes": "read write"}
    save("~/.claude.json", json.dumps({"mcpServers": {"one": {"type": "http", "url": URL, "oauth": oauth}}}))
    codex = f'[mcp_servers.two]\nurl = "{URL}/2"\nscopes = ["read", "write"]\noauth.client_id = "app"\n'
    save("~/.codex/config.toml", f"mcp_oauth_callback_port = 3118\n{codex}")
    expected = {"clientId": "app", "scopes": ["read", "write"], "redirectUri": "http://localhost:3118/callback"}
    for client in ("claude-code", "codex"):
        assert [entry["oauth"] for entry in imported(source, client).new.values()] == [expected]


def test_denied_tools_stay_denied_and_the_rest_is_named(source, save, monkeypatch):
    db = {"command": "db", "alwaysLoad": True, "colour": "red", "env": {"KEY": "${NOT_SET}"}}
    save("~/.claude.json", json.dumps({"mcpServers": {"db": db, "far": {"type": "http", "url": URL}}}))
    rules = {"deny": ["mcp__db__drop", "mcp__dbx__other", "Bash"], "ask": ["mcp__db__write"]}
    save("~/.claude/settings.json", json.dumps({"permissions": rules}))
    passed_on = dict.fromkeys(("SSH_AUTH_SOCK", "AWS_PROFILE", "KUBECONFIG", "DO_NOT_TRACK"), "1")
    withheld = dict.fromkeys(("AWS_SECRET_ACCESS_KEY", "DATABASE_URL", "DB_NAME"), "s3cret")
    for name, value in (passed_on | withheld).items():
        monkeypatch.setenv(name, value)
    plan = imported(source, "claude-code")
    assert entries(plan)["db"]["excludeTools"] == ["drop"]
    assert entries(plan)["db"]["ask"] == ["write"]
    named = ["alwaysLoad", "colour", "NOT_SET", "servers login far", *withheld]
    assert [word for word in named if word not in notes(plan)] == []
    assert [word for word in ("s3cret", "dbx", *passed_on) if word in notes(plan)] == []
    assert inherited(passed_on | withheld) == passed_on


@pytest.mark.parametrize(
    "argument",
    [
        '{"apiKey":"s3cret"}',
        '"{\\"apiKey\\":\\"s3cret\\",\\"mode\\":\\"fast\\"}"',
        '--config={"nested": [{"token": "s3cret\\"\\u00e9"}]}',
        "{'password': 's3cret'}",
    ],
)
def test_a_key_inside_json_in_an_argument_is_moved(source, save, argument):
    imported(source, cursor(save, one={"command": "run", "args": ["--config", argument]}))
    assert "s3cret" not in source.path.read_text()
    assert load_config(source).servers["one"].entry.args == ["--config", argument]


@pytest.mark.parametrize(
    ("name", "env"), [("memory.jsonl", {}), ("memory.json", {}), ("my.jsonl", {"MEMORY_FILE_PATH": "my.jsonl"})]
)
def test_notes_move_with_their_server_and_never_replace_newer_ones(world, source, save, name, env):
    path = cursor(save, memory={**MEMORY, "env": env})
    kept = world.home / "data/memory" / env.get("MEMORY_FILE_PATH", "memory.jsonl")
    for text in ("first", "written since the import"):
        direct = save(f"{NPX_COPY}/{MEMORY['args'][1]}/dist/{name}", text)
        assert str(direct) in notes(imported(source, path))
        assert kept.read_text() == text
    assert load_config(source).servers["memory"].env == {key: str(kept) for key in env}

    kept.write_text("written through the gateway")
    assert "memory" not in notes(imported(source, path))
    direct.write_text("written directly")
    assert "does not move" in notes(imported(source, path))
    assert kept.read_text() == "written through the gateway"


def test_data_that_cannot_move_is_named(source, save):
    save(f"{NPX_COPY}/diary/package.json", "{}")
    written = save(f"{NPX_COPY}/diary/pages.db", "dear diary")
    os.utime(written, (time.time() + 3600,) * 2)
    said = notes(imported(source, cursor(save, memory=MEMORY, diary={"command": "npx", "args": ["diary"]})))
    assert ("set MEMORY_FILE_PATH" in said, str(written) in said, "package.json" in said) == (True, True, False)


def test_a_new_config_lists_only_what_was_imported_and_limits_results(world, source, save):
    default = ConfigSource(source.home)
    imported(default, cursor(save, mine={"command": "run"}))
    servers = load_config(default).servers
    assert [name for name, spec in servers.items() if spec.entry.listed] == ["mine"]
    assert 0 < servers["parsing"].max_result_chars < servers["mine"].max_result_chars < 100_000
    Editor(source.home, "import").undo()
    assert default.is_default
