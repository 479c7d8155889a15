"""A client's rules for tools become the gateway's, or are named in the plan."""

import json

import pytest

from gateway.management.connecting import Connection, Steps
from gateway.management.editing import Editor
from gateway.management.importing import Import
from gateway.management.origins import origins
from gateway.settings.clients import CLIENTS

KEYS = ("includeTools", "excludeTools", "ask")


def imported(source, client):
    plan = Import(source)
    for origin in origins(client):
        plan.read(origin)
    with Editor(source.home, "import") as editor:
        plan.write(editor)
    (entry,) = json.loads(source.path.read_text())["mcpServers"].values()
    return {key: entry[key] for key in KEYS if key in entry}, " ".join(plan.items[0].notes)


@pytest.mark.parametrize(
    ("rules", "expected", "named"),
    [
        ({"ask": ["mcp__my_db"], "deny": ["mcp__my_db__drop_*"]}, {"excludeTools": ["drop_*"], "ask": ["*"]}, ""),
        ({"ask": ["mcp__*__delete*", "mcp__other__x", "Bash(rm:*)"]}, {"ask": ["delete*"]}, ""),
        ({"ask": ["mcp__*"], "allow": ["mcp__my_db__read"]}, {"ask": ["*"]}, "allow mcp__my_db__read"),
        ({"deny": ["mcp__*drop*", "mcp__*_wipe"]}, {"excludeTools": ["*drop*", "*_wipe"]}, ""),
        ({"deny": ["mcp__my_db___reset"]}, {"excludeTools": ["_reset"]}, ""),
        (
            {"deny": ["mcp__my_db__my*"], "ask": ["mcp__my_db__*db*"]},
            {"excludeTools": ["*.my*"], "ask": ["*.*db*"]},
            "",
        ),
        ({"deny": ["mcp__my_db__*"]}, {"excludeTools": ["*"]}, ""),
        ({"deny": ["mcp__my_db__query(sql:DROP*)"]}, {}, "deny mcp__my_db__query(sql:DROP*)"),
    ],
)
def test_claude_code(source, save, rules, expected, named):
    save("~/.claude.json", json.dumps({"mcpServers": {"my.db": {"command": "db"}}}))
    save("~/.claude/settings.json", json.dumps({"permissions": rules}))
    entry, notes = imported(source, "claude-code")
    assert entry == expected
    assert notes.partition("new names: ")[2] == named


def rule(decision, priority, *lines):
    return "\n".join(["[[rule]]", f'decision = "{decision}"', f"priority = {priority}", *lines, ""])


@pytest.mark.parametrize(
    ("policy", "expected", "named"),
    [
        (rule("deny", 1, 'mcpName = "db"', 'toolName = ["drop", "wipe"]'), {"excludeTools": ["drop", "wipe"]}, ""),
        (rule("ask_user", 1, 'toolName = ["mcp_db_write", "db__send", "mcp_web_get"]'), {"ask": ["write", "send"]}, ""),
        (
            rule("allow", 9, 'toolName = "mcp_db_read"') + rule("ask_user", 1, 'mcpName = "*"'),
            {"ask": ["*", "!read"]},
            "",
        ),
        (
            rule("deny", 1, 'mcpName = "db"') + rule("allow", 9, 'toolName = "mcp_*_read"'),
            {"includeTools": ["read"]},
            "",
        ),
        (
            rule("ask_user", 1, 'toolName = "*"', "toolAnnotations = {destructiveHint = true}"),
            {"ask": ["destructive"]},
            "",
        ),
        (
            rule("deny", 1, 'toolName = "mcp_db_query"', 'argsPattern = "DROP"'),
            {},
            "deny mcp_db_query with argsPattern",
        ),
        (
            rule("ask_user", 1, 'mcpName = "db"') + rule("allow", 2, 'toolName = "mcp_db_d*"'),
            {"ask": ["*", "!*.d*"]},
            "",
        ),
        (
            "".join(rule(what, rank, 'mcpName = "db"') for rank, what in enumerate(["ask_user", "allow", "ask_user"])),
            {"ask": ["*"]},
            "allow *",
        ),
        (rule("deny", 1, 'toolName = "run_shell_command"'), {}, ""),
        ("[[rule", {}, "mine.toml, which cannot be read"),
    ],
)
def test_gemini_cli(source, save, policy, expected, named):
    save("~/.gemini/settings.json", json.dumps({"mcpServers": {"db": {"command": "db"}}}))
    save("~/.gemini/policies/mine.toml", policy)
    entry, notes = imported(source, "gemini")
    assert entry == expected
    assert notes.endswith(named) if named else not notes


def test_a_rule_reaches_a_server_that_was_imported_before(source, save):
    save("~/.claude.json", json.dumps({"mcpServers": {"db": {"command": "db"}}}))
    assert imported(source, "claude-code")[0] == {}
    save("~/.claude/settings.json", json.dumps({"permissions": {"ask": ["mcp__db__write"]}}))
    assert imported(source, "claude-code")[0] == {"ask": ["write"]}


@pytest.mark.parametrize("agrees", [True, False])
def test_in_search_mode_connect_says_what_the_client_loses_and_offers_approvals(source, world, agrees):
    said = []
    steps = Steps(lambda targets: {}, lambda: None, lambda: [{}] * 500, said.append, lambda question: agrees)
    Connection(CLIENTS["cursor"], source, world.folder / "user/mcp.json", None, steps).make(None)
    assert "no longer a tool's own name" in said[1]
    assert '"ask": "destructive"' in said[2]
    assert json.loads(source.path.read_text())["mcpSettings"].get("ask") == ("destructive" if agrees else None)
