"""The Activity screen, in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.panel.support import MARKUP, button, check_looks, go_to

pytestmark = pytest.mark.slow

TWICE = {"steps": [{"tool": "kid.echo", "arguments": {"text": word}} for word in ("one", "two")]}


@pytest.fixture(scope="module")
def configure():
    extra = {"workflows": {"twice": TWICE}, "profiles": {"guest": {"allowPanel": True}}}
    return lambda world: world.configure({"kid": world.child("kid")}, extra, activity="arguments")


def rows(page):
    return page.locator("#activity-list > li")


def opened(page, text):
    row = rows(page).filter(has=page.locator("summary", has_text=text)).first
    row.locator("summary").first.press("Enter")
    return row


def test_calls_show_live_open_to_their_contents_and_run_again(page, daemon):
    daemon.world.run("activity", "--clear")
    daemon.open(page, "activity")
    expect(page.get_by_text("No calls yet")).to_be_visible()
    daemon.editor.call("kid_echo", {"text": MARKUP})
    daemon.editor.call("kid_blob", {"size": 3, "unit": "long " * 4000})
    daemon.terminal.call("workflow_twice")
    daemon.terminal.call("kid_echo")
    daemon.world.attach(name=MARKUP).call("kid_lookup", {"key": "k", "password": "hunter2"})
    daemon.act("restart", name="kid")
    expect(rows(page)).to_have_count(6)
    expect(rows(page).first).to_contain_text("kid is restarted on request")
    expect(page.locator("figure strong")).to_have_text(["7", "1", re.compile(r"\d m?s")])
    expect(page.get_by_role("img", name="Failures over time: peak 1 failure")).to_be_visible()

    expect(opened(page, "2 steps").locator("li summary")).to_contain_text(["one", "two"])
    cut, hidden, whole = (opened(page, text) for text in ("kid.blob", "kid.lookup", "onerror=\\"))
    expect(cut.get_by_role("region", name="Arguments")).to_contain_text("only the start")
    expect(hidden.get_by_role("region", name="Result")).to_contain_text('"password": "***"')
    for row in (cut, hidden):
        expect(row.get_by_role("button")).to_have_text("Open in Test")
    expect(whole.get_by_role("region", name="Result")).to_contain_text(MARKUP)
    check_looks(page, "activity")

    for _ in range(60):
        daemon.editor.call("kid_sleep")
    expect(rows(page)).to_have_count(50 + 4)  # Those that are open stay.
    button(page, "Show older").click()
    expect(rows(page)).to_have_count(66)
    button(whole, "Run again").click()
    expect(page.get_by_role("textbox", name="text")).to_have_value(MARKUP)

    go_to(page, "Activity")
    page.get_by_label("Filter by client").select_option("terminal")
    expect(rows(page)).to_have_count(4)
    page.get_by_label("Failed only").check()
    page.reload()
    expect(rows(page)).to_have_text([re.compile("invalid_arguments")])
    page.get_by_label("Filter by text").fill("no such thing")
    expect(page.get_by_text("Nothing fits")).to_be_visible()


def test_the_holder_of_a_token_sees_only_their_own(daemon):
    token = daemon.world.json("tokens", "create", "ada", "--profile", "guest")["token"]
    daemon.editor.call("kid_echo", {"text": "the owner's"})
    daemon.act("call", token, name="kid.echo", arguments={"text": "ada's"})
    seen = daemon.act("activity", token)["done"]
    assert [(one["preview"], one["project"]) for one in seen["entries"]] == [('{"text":"ada\'s"}', None)]
    assert (seen["clients"], sum(one.get("calls", 0) for one in seen["plot"]["periods"])) == (["panel"], 1)
    adas, owners, *_ = daemon.act("activity")["done"]["entries"]
    assert adas["caller"] == "token:ada"
    assert "no longer kept" in daemon.act("activity-entry", token, id=owners["id"])["failed"]
