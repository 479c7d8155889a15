"""How each third-party server is set up and called. Its package and version are in its manifest.

A service's address is that of the stand-in site wherever the server lets it be set. Where it does not, no call is made
that would leave the machine.
"""

import contextlib
import shutil
import subprocess
import sys

from tests.support.databases import Mongo
from tests.support.third_party import REFUSED, SITE, Case
from tests.support.world import eventually, is_listening

KEY = "a-dummy-key"
NOTE, PAGE = "{folder}/note.txt", f"{SITE}/page"
CHROMIUM = shutil.which("chromium") or "chromium"
PORT = 8401
UUID = r"[0-9a-f]{8}-[0-9a-f-]{27}"
TIDES = {"connectionId": "preconfigured", "database": "sea", "collection": "tides"}
REMOTE = f"""
from mcp.server.mcpserver import MCPServer

server = MCPServer("tides", instructions="Hours are in UTC.", log_level="ERROR")

@server.tool()
def next_high_water(hour: int) -> float:
    return hour + 12.5

server.run("streamable-http", host="127.0.0.1", port={PORT})
"""


@contextlib.contextmanager
def repository(folder):
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    yield


def mongo(folder):
    database = Mongo()
    database.port = PORT
    return database


@contextlib.contextmanager
def remote_server(folder):
    with subprocess.Popen([sys.executable, "-c", REMOTE]) as process:
        try:
            eventually(lambda: is_listening(PORT), seconds=240)
            yield
        finally:
            process.kill()


CASES = [
    Case(
        "filesystem",
        args=["{folder}"],
        is_light=True,
        calls=[
            ("write_file", {"path": "{folder}/new.txt", "content": "Ebbe \N{WATER WAVE}"}, "wrote"),
            ("read_text_file", {"path": "{folder}/new.txt"}, "Ebbe"),
            ("read_text_file", {"path": "{folder}/missing.txt"}, "ENOENT"),
        ],
    ),
    Case(
        "memory",
        is_light=True,
        env={"MEMORY_FILE_PATH": "{folder}/memory.jsonl"},
        calls=[
            (
                "create_entities",
                {"entities": [{"name": "Tide", "entityType": "event", "observations": ["noon"]}]},
                "Tide",
            ),
            ("search_nodes", {"query": "noon"}, "Tide"),
        ],
    ),
    Case(
        "sequential-thinking",
        calls=[
            (
                "sequentialthinking",
                {"thought": "a", "thoughtNumber": 1, "totalThoughts": 2, "nextThoughtNeeded": True},
                "thoughtNumber",
            ),
            (
                "sequentialthinking",
                {"thought": "b", "thoughtNumber": "2", "totalThoughts": 2, "nextThoughtNeeded": "false"},
                '"thoughtHistoryLength": 2',
            ),
        ],
    ),
    Case(
        "everything",
        is_light=True,
        repaired={"simulate-research-query.execution": "It requires a task, which the gateway runs for the client."},
        calls=[
            ("get-sum", {"a": 2, "b": 3}, "5"),
            ("get-tiny-image", {}, "image/png"),
            ("get-structured-content", {"location": "Chicago"}, "temperature"),
            ("get-annotated-message", {"messageType": "error"}, "priority"),
            ("get-resource-links", {"count": 2}, "resource_link"),
        ],
    ),
    Case(
        "time",
        is_light=True,
        local=r" Use '[^']+' as local timezone[^.]*\.",
        varying=r"\d{4}-\d\d-\d\d|\w+day",
        calls=[
            ("convert_time", {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}, "21:00"),
            ("get_current_time", {"timezone": "Nowhere"}, "Nowhere"),
        ],
    ),
    Case(
        "git",
        setting=repository,
        needs_programs=("git",),
        calls=[
            ("git_add", {"repo_path": "{folder}", "files": ["note.txt"]}, "staged"),
            ("git_diff_staged", {"repo_path": "{folder}"}, "High water"),
        ],
    ),
    Case(
        "fetch",
        args=["--allow-private-ips"],
        calls=[("fetch", {"url": PAGE, "raw": True}, "High water"), ("fetch", {"url": f"{SITE}/closed"}, "401")],
    ),
    Case("github-archived", exported={"GITHUB_PERSONAL_ACCESS_TOKEN": KEY}, calls=[("get_issue", {}, REFUSED)]),
    Case(
        "slack-archived",
        exported={"SLACK_BOT_TOKEN": KEY, "SLACK_TEAM_ID": "T1"},
        calls=[("slack_post_message", {"channel_id": "", "text": ""}, "Missing required")],
    ),
    Case(
        "playwright-mcp",
        args=["--headless", "--isolated", "--no-sandbox", "--executable-path", CHROMIUM],
        needs_programs=("chromium",),
        varying=r"\d{4}-\d\d-\d\dT[\d-]+Z",
        calls=[
            ("browser_navigate", {"url": PAGE}, "Tide table"),
            ("browser_snapshot", {}, "High water"),
            ("browser_evaluate", {"function": "() => 6 * 7"}, "42"),
        ],
    ),
    Case(
        "chrome-devtools",
        args=[
            "--headless",
            "--isolated",
            "--no-usage-statistics",
            "--no-performance-crux",
            f"--executablePath={CHROMIUM}",
            "--chromeArg=--no-sandbox",
        ],
        exported={"CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1"},
        needs_programs=("chromium",),
        calls=[("new_page", {"url": PAGE, "timeout": 120000}, "/page"), ("take_snapshot", {"pageId": 2}, "High water")],
    ),
    Case("selenium", calls=[("navigate", {"url": PAGE}, "No active")]),
    Case(
        "context7",
        exported={"CONTEXT7_API_KEY": KEY},
        env={"CONTEXT7_API_URL": SITE},
        calls=[("resolve-library-id", {"libraryName": "tides", "query": "high water"}, "Bad key")],
    ),
    Case(
        "notion",
        exported={"NOTION_TOKEN": KEY},
        env={"BASE_URL": SITE},
        calls=[("API-get-self", {}, "Bad key"), ("API-post-search", {"query": "tides", "page_size": 3}, "Bad key")],
    ),
    Case(
        "firecrawl",
        exported={"FIRECRAWL_API_KEY": KEY, "FIRECRAWL_API_URL": SITE},
        varying=r'(?<="origin":)"[^"]+"',  # It names its client, which is now the gateway.
        needs_node_22=True,
        calls=[("firecrawl_scrape", {"url": PAGE, "formats": ["markdown"]}, "Bad key")],
    ),
    Case(
        "atlassian",
        exported={
            "JIRA_URL": SITE,
            "JIRA_PERSONAL_TOKEN": KEY,
            "CONFLUENCE_URL": SITE,
            "CONFLUENCE_PERSONAL_TOKEN": KEY,
        },
        env={"FASTMCP_CHECK_FOR_UPDATES": "off", "PYTHONHASHSEED": "0"},  # Some defaults are in a set's order.
        calls=[("jira_get_issue", {"issue_key": "SEA-1"}, "401"), ("confluence_search", {"query": "tides"}, "401")],
    ),
    Case(
        "serena",
        args=["--enable-web-dashboard=false"],
        exported={"SERENA_USAGE_REPORTING": "false"},
        varying=r"session id is `\w+`",
        calls=[("initial_instructions", {}, "semantic coding")],
    ),
    Case(
        "desktop-commander",
        args=["--no-onboarding"],
        exported={"DESKTOP_COMMANDER_DISABLE_TELEMETRY": "1"},
        env={"DC_FLAG_URL": PAGE},
        local=r"Running on .*?(?=Examples:)| \\n\\n\S \w+: Prefer paths within.*?paths first\.",
        needs_programs=("chromium",),
        calls=[
            ("write_file", {"path": "{folder}/new.txt", "content": "Ebb"}, "wrote"),
            ("read_file", {"path": NOTE}, "High water"),
        ],
    ),
    Case(
        "markitdown",
        calls=[
            ("convert_to_markdown", {"uri": PAGE}, "# Tides"),
            ("convert_to_markdown", {"uri": f"file://{NOTE}"}, "High water"),
        ],
    ),
    Case(
        "dbhub",
        exported={"DSN": "sqlite:///:memory:"},
        needs_node_22=True,
        calls=[
            ("execute_sql", {"sql": "create table tides (hour); insert into tides values (12)"}, "success"),
            ("execute_sql", {"sql": "select hour from tides"}, "12"),
        ],
    ),
    Case("aws-documentation", calls=[("read_documentation", {"url": PAGE}, "supported domains")]),
    Case(
        "sentry",
        args=["--insecure-http"],
        exported={"SENTRY_ACCESS_TOKEN": KEY, "SENTRY_HOST": SITE.removeprefix("http://")},
        needs_node_22=True,
        calls=[("find_organizations", {}, "rejected")],
    ),
    Case(
        "mongodb-mcp",
        exported={"MDB_MCP_TELEMETRY": "disabled", "MDB_MCP_CONNECTION_STRING": f"mongodb://127.0.0.1:{PORT}"},
        setting=mongo,
        varying=UUID,
        needs_node_22=True,
        calls=[
            ("insert-many", {**TIDES, "documents": [{"_id": 1, "hour": 12}]}, "nserted"),
            ("find", {**TIDES, "filter": {"hour": {"$gt": 6}}}, "hour"),
        ],
    ),
    Case(
        "kubernetes",
        exported={"K8S_SERVER": SITE, "K8S_TOKEN": KEY, "K8S_SKIP_TLS_VERIFY": "true"},
        calls=[("ping", {}, '"content": []'), ("kubectl_context", {"operation": "get"}, "env-context")],
    ),
    Case(
        "mcp-remote",
        args=[f"http://127.0.0.1:{PORT}/mcp", "--header", "Authorization:${AUTH_HEADER}"],
        env={"AUTH_HEADER": f"Bearer {KEY}"},
        setting=remote_server,
        calls=[("next_high_water", {"hour": 1}, "13.5"), ("next_high_water", {"hour": "2"}, "14.5")],
    ),
    Case("tavily", exported={"TAVILY_API_KEY": KEY}, calls=[]),
    Case("brave-search-mcp", exported={"BRAVE_API_KEY": KEY}, calls=[("brave_web_search", {}, REFUSED)]),
    Case(
        "supabase",
        args=["--api-url", SITE, "--features=account,database"],
        exported={"SUPABASE_ACCESS_TOKEN": KEY},
        env={"SUPABASE_CONTENT_API_URL": SITE},
        calls=[("list_projects", {}, "Unauthorized")],
    ),
    Case(
        "figma",
        args=["--stdio"],
        local=r"(?<=image directory): [^\"]+",
        exported={"FIGMA_API_KEY": KEY, "DO_NOT_TRACK": "1"},
        calls=[("get_figma_data", {}, REFUSED)],
    ),
    Case(
        "excel",
        calls=[
            ("create_workbook", {"path": "{folder}/tides.xlsx"}, "tides.xlsx"),
            ("describe_workbook", {"path": "{folder}/tides.xlsx"}, "Sheet"),
        ],
    ),
]
