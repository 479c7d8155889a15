"""What the gateway knows of third-party servers before they are installed."""

import pytest

from gateway.runtime.snapshot_cache import shipped_snapshot
from gateway.settings.config import load_config
from gateway.settings.manifests import manifests
from gateway.settings.source import ConfigSource
from gateway.settings.workspace import Workspace
from tests.interop.cases import CASES
from tests.support.client import code
from tests.support.world import ROOT

THIRD_PARTY = [one for one in manifests().values() if one.package]
SERENA = "git+https://github.com/oraios/serena"


@pytest.fixture
def load(tmp_path):
    def load(entry, **variables):
        if isinstance(entry, str):
            command, *args = entry.split()
            entry = {"command": command, "args": args}
        source = ConfigSource.find(tmp_path / "config.json", tmp_path)
        return load_config(source, Workspace(tmp_path, variables), document={"mcpServers": {"it": entry}})

    return load


@pytest.mark.parametrize(
    ("line", "name", "has_snapshot"),
    [
        ("npx -y @upstash/context7-mcp", "context7", True),
        ("npx @playwright/mcp@latest --headless", "playwright-mcp", True),
        ("npx @playwright/mcp@{version}", "playwright-mcp", True),
        ("cmd /c npx -y --package=tavily-mcp@latest tavily-mcp", "tavily", True),
        ("uvx awslabs.aws-documentation-mcp-server@latest", "aws-documentation", True),
        ("uvx MCP_Server_Git@{version} --repository .", "git", True),
        ("uvx -p 3.13 --from serena-agent=={version} serena start-mcp-server", "serena", True),
        ("uvx excel-mcp-server stdio", "excel", True),
        ("npx @playwright/mcp@0.0.30", "playwright-mcp", False),
        ("npx @playwright/mcp@next", "playwright-mcp", False),
        ("uvx mcp-server-git<2026", "git", False),
        (f"uvx --from {SERENA} serena start-mcp-server", "serena", False),
        (f"uvx --from {SERENA}.git@main serena start-mcp-server", "serena", False),
        ("uvx --from serena-agent serena start-project-server", "serena", False),
        ("npx @playwright/mcp --caps=vision", "playwright-mcp", False),
        ("npx chrome-devtools-mcp --no-category-network", "chrome-devtools", False),
        ("npx mcp-remote https://example.com/mcp", "mcp-remote", False),
        (f"uvx --from {SERENA}-fork serena start-mcp-server", None, False),
        ("npx mcp-atlassian", None, False),  # On npm, that name is someone else's.
    ],
)
def test_a_launch_line_finds_its_manifest_and_only_a_snapshot_that_is_true_of_it(load, line, name, has_snapshot):
    spec = load(line.format(version=name and manifests()[name].version)).servers["it"]
    assert (spec.manifest and spec.manifest.name, spec.problem) == (name, None)
    assert spec.snapshot_name == (name if has_snapshot else None)


def test_variables_decide_whether_the_snapshot_holds(load):
    def holds(**variables):
        return bool(load("uvx mcp-atlassian", **variables).servers["it"].snapshot_name)

    assert holds(JIRA_URL="j", CONFLUENCE_URL="c", READ_ONLY_MODE="")
    assert not holds(JIRA_URL="j")
    assert not holds(JIRA_URL="j", CONFLUENCE_URL="c", READ_ONLY_MODE="true")


def test_a_server_gets_its_own_variables_and_no_others(load):
    entry = {"use": "atlassian", "env": {"JIRA_URL": "own"}}
    spec = load(entry, JIRA_URL="shell", JIRA_API_TOKEN="t0ken", NOTION_TOKEN="other").servers["it"]
    assert spec.env == {"JIRA_URL": "own", "JIRA_API_TOKEN": "t0ken"}
    assert spec.secrets.hide("t0ken") == "***"


def test_a_launch_line_gets_no_key_that_was_stored_for_another_entry(load, tmp_path):
    (tmp_path / ".env").write_text("NOTION_TOKEN=stored\n")
    assert load({"use": "notion"}).servers["it"].env == {"NOTION_TOKEN": "stored"}
    assert load("npx @notionhq/notion-mcp-server").servers["it"].env == {}


def test_arguments_follow_the_subcommand(load):
    launch = load({"use": "serena", "args": ["--project", "shop"]}).servers["it"].launch
    assert (launch.program, list(launch.args)) == ("serena", ["start-mcp-server", "--project", "shop"])


def test_a_missing_variable_is_told_unless_something_stands_in_for_it(load):
    line = "npx @brave/brave-search-mcp-server"
    config = load(line, BRAVE_API_KEY="")
    assert config.servers["it"].problem is None
    assert "needs BRAVE_API_KEY" in config.warnings[0]
    assert str(config.source.path) in config.warnings[0]
    assert not load(line, BRAVE_API_KEY="key").warnings
    assert not load(f"{line} --brave-api-key=key").warnings


@pytest.mark.parametrize("manifest", THIRD_PARTY, ids=lambda manifest: manifest.name)
def test_a_manifest_agrees_with_its_snapshot_and_its_case(load, manifest):
    (case,) = [case for case in CASES if case.name == manifest.name]
    spec = load({**case.launch_line, "env": case.env}, **case.exported).servers["it"]
    assert spec.manifest is manifest
    assert case.exported.items() <= spec.env.items()
    assert not manifest.unmet_needs(spec.launch, spec.env)
    assert all(manifest.passed_on({ways[0]: "set"}) for ways in manifest.needs)
    assert bool(manifest.listing) == bool(spec.snapshot_name) == bool(shipped_snapshot(manifest.name))
    assert not (manifest.keeps_state and manifest.scope), "Clients would see each other's state."


def test_only_entries_with_a_true_snapshot_are_listed_before_their_install(world):
    lines = {"new": ["@playwright/mcp@latest"], "old": ["@playwright/mcp@0.0.30"]}
    client = world.configure({name: {"command": "npx", "args": args} for name, args in lines.items()}).connect()
    assert {name for name in client.tools() if name.endswith("navigate")} == {"new_browser_navigate"}
    assert code(client.call("old_browser_navigate")) == "consent_required"


def test_the_table_of_servers_has_each_at_its_version():
    page = (ROOT / "docs/clients.md").read_text(encoding="utf-8")
    assert not [one.name for one in THIRD_PARTY if f"| `{one.name}` | {one.version} |" not in page]
