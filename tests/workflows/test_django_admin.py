"""The shipped script against a real Django admin, and the manual's script against the same site."""

import contextlib
import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.servers.support.browser import LOCAL
from tests.support import pins
from tests.support.client import code, text, value
from tests.support.namespace import loopback_only
from tests.test_docs import block

pytestmark = pytest.mark.slow

CHANGES = """
DELETE FROM auth_user WHERE id = 2;
UPDATE auth_user SET email = 'new@example.com', first_name = 'Zoë' WHERE id = 999;
UPDATE auth_user SET is_staff = 1 WHERE id = 1050;
INSERT INTO auth_user (username, password, first_name, last_name, email, is_staff, is_superuser, is_active, date_joined)
VALUES ('bob', '', '', 'O''Neil', '', 0, 0, 1, '2026-01-01');
"""


@pytest.fixture
def origin(world):
    packages = world.folder / "packages"
    install = ["pip", "install", "--quiet", "--python", sys.executable, "--target", packages, *pins.DJANGO]
    subprocess.run([find_uv_bin(), *install], check=True)
    servers = {
        name: {"command": sys.executable, "args": ["-m", f"gateway_{name}"], "config": config, "startTimeout": 120}
        for name, config in {"http": LOCAL, "parsing": LOCAL, "storage": {}}.items()
    }
    for name, server in servers.items():  # Or they would keep the table and the login in the real home folder.
        server["env"] = {"MCP_SERVER_DATA_DIR": str(world.folder / name)}
    workflows = {"django_admin_changes": {"use": "django_admin_changes"}}
    world.configure(servers, {"workflows": workflows}, toolTimeout=120)
    (world.project("workflows") / "titles.py").write_text(block("scripts.md", "python"))
    site = [sys.executable, "-S", Path(__file__).with_name("django_site.py"), "site.db"]
    with loopback_only():
        port = world.start_server(lambda port: ([*site, str(port)], {"PYTHONPATH": str(packages)}))
        yield f"http://127.0.0.1:{port}"


def test_all_pages_of_rows_are_stored_and_a_second_run_reports_exactly_what_changed(world, origin):
    client, results = world.connect("--expose", "search"), []

    def call(name, /, **arguments):
        results.append(client.call(name, arguments))
        return value(results[-1])

    hit = call("gateway_search_tools", query="log in to Django admin and report changed rows", limit=3)["tools"][0]
    inputs = {"url": f"{origin}/admin/auth/user/", "table": "users"}
    login = {"username": "ada", "password": "open sesame"}
    assert call("gateway_call_tool", name=hit["name"], arguments=inputs | login) == {"rows": 1050, "first_run": True}

    with contextlib.closing(sqlite3.connect(world.folder / "site.db")) as database:
        database.executescript(CHANGES)
    report = call("gateway_call_tool", name=hit["name"], arguments=inputs)
    assert [(row["pk"], row["username"], row["last_name"]) for row in report["added"]] == [("1051", "bob", "O'Neil")]
    assert [(row["pk"], row["username"]) for row in report["removed"]] == [("2", "user0002")]
    assert {row["pk"]: {name: one["to"] for name, one in row["fields"].items()} for row in report["changed"]} == {
        "999": {"email": "new@example.com", "first_name": "Zoë"},
        "1050": {"is_staff": "True"},
    }
    counted = "SELECT count(DISTINCT username) AS users, sum(is_staff = 'True') AS staff FROM users"
    stored = call(
        "gateway_run_script", code="(await call('storage.sql_query', **inputs))['rows']", inputs={"sql": counted}
    )
    assert stored["value"] == [{"users": 1050, "staff": 2}]
    assert len(results) <= 5
    assert sum(len(json.dumps(result)) for result in results) <= 5000

    refused = client.call(hit["name"], inputs | login | {"password": "wrong", "session": "another"})
    assert (code(refused), "The login failed" in text(refused)) == ("assertion_failed", True)
    titles = value(client.call("workflow.titles", {"url": f"{origin}/admin/login/"}))
    assert titles[f"{origin}/admin/"] == "Log in | Django site admin"
