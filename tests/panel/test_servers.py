"""The Servers screen, in real Chromium."""

import json
import re
import sys

import json5
import pytest
from playwright.sync_api import expect

from tests.panel.support import MARKUP, button, check_looks
from tests.servers.support.site import Site
from tests.support.client import code, text, value
from tests.support.indexes import add_wheel, from_wheels
from tests.support.world import CHILD, eventually
from tests.team.provider import Provider

pytestmark = pytest.mark.slow

CONFIG = """{
  // My servers
  "mcpServers": {
    "kid": {
      // The one for tests
      "command": %(command)s,
      "args": %(args)s,
      "excludeTools": [
        "crash", // It does what it says
      ],
    },
    "odd": %(odd)s,
  },
  "projects": {"shop": {"mcpServers": {"db": %(db)s}}},
  "profiles": {"member": {"allowPanel": true}},
  "mcpSettings": {"search": {"backend": "keyword"}},
}
"""


@pytest.fixture(scope="module")
def configure():
    def write(world):
        odd = world.child("odd", tools=[{"name": MARKUP, "description": MARKUP}], description=MARKUP)
        parts = {**world.child("kid"), "odd": odd, "db": world.child("db")}
        world.configure({}).config.write_text(CONFIG % {key: json.dumps(part) for key, part in parts.items()})

    return write


@pytest.fixture
def config(daemon):
    """The config file, which is put back after the test."""
    before = daemon.world.config.read_text()
    yield daemon.world.config
    daemon.world.config.write_text(before)
    eventually(lambda: [one["name"] for one in daemon.act("servers")["done"]["servers"]] == ["kid", "odd", "db"])


def row(page, name):
    return page.get_by_role("listitem").filter(has=page.get_by_role("link", name=name, exact=True))


def written(config, name):
    return json5.loads(config.read_text())["mcpServers"].get(name)


def paste(page, pasted):
    button(page, "Add a server").click()
    button(page, "Paste JSON").click()
    page.get_by_label("From the server's README").fill(pasted)
    button(page, "Continue").click()


def test_it_shows_what_every_client_runs_in_every_project(page, daemon):
    daemon.open(page)
    pids = [value(client.call("kid_inspect"))["pid"] for client in (daemon.editor, daemon.terminal)]
    daemon.editor.call("db_echo", {"text": "a"})
    expect(row(page, "kid")).to_contain_text(re.compile(r"Running2 processesEach client.*\d tokens\d+ MB"))
    expect(page.get_by_role("region", name="Project shop")).to_contain_text(re.compile("db.*Running"))
    clients = page.get_by_role("region", name="Connected clients").get_by_role("listitem")
    expect(clients).to_have_text([re.compile(r"editor.*shop.*db, kid.*tokens"), re.compile(r"terminal.*blog.*kid")])
    expect(row(page, "odd")).to_contain_text(MARKUP)
    check_looks(page, "servers")

    page.get_by_role("link", name="kid").click()
    expect(page.locator("#server-instances tr").filter(has_text=str(pids[0]))).to_contain_text("editor in shop")
    check_looks(page, "server")
    starts = len(daemon.world.events("kid", "start"))
    button(page, "Restart").dblclick()
    expect(page.get_by_text("kid is running.")).to_be_visible()
    assert len(daemon.world.events("kid", "start")) == starts + 2
    assert value(daemon.terminal.call("kid_inspect"))["pid"] not in pids


def test_a_tool_is_switched_and_a_server_removed_with_comments_kept_and_all_undone(page, daemon, config):
    before = config.read_text()
    daemon.open(page, "servers?name=kid")

    def switch(tool, label):
        button(page.get_by_role("group", name=tool, exact=True), label).press("Enter")
        expect(button(page.get_by_role("group", name=tool), label)).to_have_attribute("aria-pressed", "true")

    switch("echo", "Ask")
    assert code(daemon.editor.call("kid_echo", {"text": "a"})) == "approval_required"
    switch("echo", "Hidden")
    assert "kid_echo" not in daemon.editor.tools()
    switch("echo", "Allowed")
    expect(button(page.get_by_role("group", name="echo"), "Allowed")).to_be_focused()
    assert text(daemon.editor.call("kid_echo", {"text": "a"})) == "a"
    assert config.read_text() == before

    button(page, "Remove").click()
    button(page.get_by_role("dialog"), "Remove").dblclick()
    expect(row(page, "odd")).to_be_visible()
    assert (written(config, "kid"), "// My servers" in config.read_text()) == (None, True)
    button(page, "Undo").dblclick()
    expect(row(page, "kid")).to_be_visible()
    assert config.read_text() == before

    page.get_by_role("switch", name="db").dblclick()
    expect(row(page, "db")).to_contain_text("Switched off")
    assert "db_echo" not in daemon.editor.tools()


def test_two_panels_editing_at_once_lose_nothing(page, daemon, config):
    other = daemon.open(page.context.new_page(), "servers?name=kid")
    for one, addition in ((daemon.open(page, "servers?name=kid"), '"toolTimeout": 7'), (other, '"prefix": "k"')):
        button(one, "Edit").click()
        entry = one.get_by_label("Entry")
        entry.fill(entry.input_value().replace("// The one for tests", f"// The one for tests\n  {addition}, // New"))
    button(other, "Save").click()
    expect(other.get_by_text("Saved kid.")).to_be_visible()
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile('"prefix": "k".*changed while you edited', re.DOTALL))
    check_looks(page, "conflict")
    assert "toolTimeout" not in written(config, "kid")

    entry = page.get_by_label("Entry")
    entry.fill(entry.input_value().replace("// New", '// New\n  "prefix": "k", "scope": "all",'))
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("kid was not saved: 'scope'")
    entry.fill(entry.input_value().replace(' "scope": "all",', ""))
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    button(other, "Undo").click()
    expect(other.get_by_role("alert").filter(has_text="no longer the latest change")).to_be_visible()
    assert '\n      "toolTimeout": 7, // New\n      "prefix": "k",\n' in config.read_text()
    assert "// It does what it says" in config.read_text()


def test_a_server_is_added_from_its_readme_or_the_catalogue_with_its_secret(page, daemon, config):
    entry = {"command": sys.executable, "args": ["-S", str(CHILD)], "env": {"KID_API_KEY": "<YOUR_API_KEY>"}}
    paste(daemon.open(page), '{"mcpServers": {"new": {"command" "x"}}}')
    expect(page.get_by_role("dialog")).to_contain_text("line 1, column 35")
    page.get_by_label("From the server's README").fill(f'```json\n"new": {json.dumps(entry)}\n```')
    button(page, "Continue").click()
    page.get_by_label("KID_API_KEY").fill("s3cr$t-${of}-mine")
    check_looks(page, "add")
    button(page, "Add").dblclick()
    expect(page.get_by_role("heading", name="new", exact=True)).to_be_visible()
    assert value(daemon.terminal.call("new_inspect"))["env"]["KID_API_KEY"] == "s3cr$t-${of}-mine"
    assert "s3cr" not in config.read_text() + page.content()

    page.get_by_role("link", name="All servers").click()
    button(page, "Add a server").click()
    expect(page.get_by_role("list", name="Catalogue")).to_contain_text("parsing")
    check_looks(page, "catalogue")
    page.get_by_label("Search the catalogue").fill("brave own")
    page.get_by_role("button", name="brave-search-mcp").click()
    page.get_by_label("Only for the project").fill(str(daemon.world.project("blog")))
    button(page, "Add").click()
    expect(page.locator("#server-title")).to_contain_text("Needs setup")
    check_looks(page, "setup")
    page.locator("#server-blanks").get_by_label("BRAVE_API_KEY").fill("a-key-of-my-own")
    page.keyboard.press("Enter")
    expect(page.locator("#server-title")).to_contain_text("Not installed")
    assert "a-key-of-my-own" not in config.read_text()
    listed = [any("brave" in name for name in client.tools()) for client in (daemon.editor, daemon.terminal)]
    assert listed == [False, True]


def test_a_server_is_installed_updated_and_rolled_back(page, daemon, config):
    add_wheel(wheels := daemon.world.folder / "wheels", "1.0")
    daemon.act("add", entries={"packed": json.dumps(from_wheels(wheels))})
    button(daemon.open(page, "servers?name=packed"), "Install").click()
    expect(button(page, "Skip")).to_be_focused()
    button(page, "Download and install").click()
    expect(page.get_by_text("Installed packed.")).to_be_visible(timeout=120_000)
    expect(button(page, "Roll back")).to_have_count(0)
    add_wheel(wheels, "2.0")
    button(page, "Update").click()
    expect(page.get_by_text("Updated packed to 2.0.")).to_be_visible(timeout=120_000)
    button(page, "Roll back").click()
    expect(page.get_by_text("Rolled packed back to 1.0.")).to_be_visible()
    assert value(daemon.editor.call("packed_inspect"))["env"]["KID_VERSION"] == "1.0"


def test_signing_in(page, daemon, config):
    with Site() as site:
        daemon.act("add", entries={"far": json.dumps({"url": Provider(site).mcp_url})})
        assert code(daemon.editor.call("far_whoami")) == "needs_setup"
        daemon.open(page, "servers?name=far")
        expect(page.locator("#server-title")).to_contain_text("Needs sign-in")
        button(page, "Sign in").click()
        button(page, "Decline").click()
        expect(page.get_by_text("It was cancelled")).to_be_visible()
        button(page, "Sign in").click()
        button(page, "Open the page").click()
        expect(page.get_by_text("Signed in to far.")).to_be_visible()
        expect(page.get_by_role("dialog")).to_have_count(0)
        assert text(daemon.editor.call("far_whoami")) == "ada"


def test_a_mistake_in_the_config_is_shown_with_its_line_until_it_is_mended(page, daemon, config):
    good, problems = config.read_text(), page.locator("#config-problems .notice")
    daemon.open(page)
    config.write_text(good.replace('"args": ', '"args" ', 1))
    expect(problems).to_have_text([re.compile(r"config\.json, line 7.*last good config stays.*\"args\" \[", re.DOTALL)])
    page.get_by_role("switch", name="kid").click()
    expect(page.locator(".toast")).to_contain_text("line 7")

    workflow = daemon.world.project("workflows") / "sweep.json"
    workflow.write_text('{"steps": [\n{"tool": "kid.echo"},\n{"tol": "kid.echo"}\n]}')
    config.write_text(good.replace("excludeTools", "excludeTool"))
    expect(problems).to_have_text([re.compile(r"json, line 8.*'excludeTools'"), re.compile(r"sweep\.json, line 3")])
    check_looks(page, "problems")
    workflow.unlink()
    config.write_text(good)
    expect(problems).to_have_count(0)


def test_a_broken_server_says_why_until_it_is_mended(page, daemon, config):
    daemon.act("add", entries={"frail": json.dumps(daemon.world.child("frail", "--exit-at-start"))})
    button(daemon.open(page, "servers?name=frail"), "Start").click()
    expect(page.locator("#server-notices")).to_contain_text("frail")
    check_looks(page, "broken")
    config.write_text(re.sub(r',\s*"--exit-at-start"', "", config.read_text()))
    expect(page.locator("#server-tools")).to_contain_text("echo")
    expect(page.locator("#server-notices")).to_be_empty()
    expect(page.locator(".toast")).to_have_count(0)


def test_only_the_owner_manages(page, daemon):
    token = daemon.world.json("tokens", "create", "guest", "--profile", "member")["token"]
    edits = ("add", "entry", "save-entry", "fill-in", "switch", "set-scope", "set-permission", "remove", "undo")
    others = ("catalogue", "read-pasted", "update", "roll-back", "sign-in", "sign-out", "approvals", "decide")
    for action in (*edits, *others, "install-wanted", "dismiss-wanted"):
        assert daemon.post(action, token, name="kid").status_code == 403, action
    shop = str(daemon.world.project("shop"))
    assert "Unknown server" in daemon.act("restart", token, name="db", project=shop)["failed"]
    assert daemon.act("servers", token)["done"].keys() == {"servers"}

    daemon.open(page, token=token)
    expect(page.locator("#server-groups").get_by_role("link")).to_have_text(["kid", "odd"])
    page.get_by_role("link", name="odd").click()
    expect(page.locator("#server-tools")).to_contain_text(MARKUP)
    expect(page.locator("#server-title").get_by_role("button")).to_have_text([re.compile("[sS]tart"), "Test"])
    check_looks(page, "guest")
