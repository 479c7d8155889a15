"""What all screens share: addresses, the token and its rights, and the connection to the gateway."""

from urllib.parse import urlsplit

import httpx2
import pytest
from playwright.sync_api import expect

from tests.panel.support import button, check_looks, go_to, start_panel
from tests.support.world import TOKEN

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def configure():
    profiles = {"viewer": {"allowPanel": True, "readOnly": True}}
    return lambda world: world.configure({"kid": world.child("kid")}, {"profiles": profiles})


def test_each_screen_has_an_address_and_keeps_what_was_typed(page, daemon):
    daemon.editor.tools()
    page.goto(f"{daemon.panel.address}#server=kid&tool=echo")
    page.get_by_role("textbox", name="text").fill("kept")
    assert TOKEN not in page.url
    go_to(page, "Servers")
    expect(page).to_have_title("Servers · gateway")
    expect(page.get_by_role("link", name="kid")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("textbox", name="text")).to_have_value("kept")
    assert page.url.endswith("#/test?server=kid&tool=echo")
    check_looks(page, "test")


def test_a_wrong_or_revoked_token_locks_the_page_and_a_read_only_one_changes_nothing(page, daemon):
    token = daemon.world.json("tokens", "create", "guest", "--profile", "viewer")["token"]
    for action in ("restart", "install", "save-example", "remove-example"):
        refusal = daemon.post(action, token, name="kid")
        assert (refusal.status_code, "read-only" in refusal.text) == (403, True)

    daemon.open(page, token="wrong")
    expect(page.get_by_role("alert")).to_contain_text("wrong, has expired")
    check_looks(page, "locked")
    page.get_by_label("Link or token").fill(f"{daemon.address}?token={token}")
    button(page, "Continue").click()
    expect(page.get_by_role("link", name="kid")).to_be_visible()
    daemon.world.run("tokens", "revoke", "guest")
    expect(page.get_by_role("alert")).to_contain_text("was revoked")
    expect(page.get_by_role("link", name="kid")).to_be_hidden()


def test_a_gateway_that_stops_is_shown_as_such_and_the_page_carries_on_when_it_is_back(page, daemon):
    daemon.editor.call("kid_echo", {"text": "a"})
    daemon.open(page)
    running = page.locator("#screen-servers").get_by_text("running").first
    expect(running).to_be_visible()
    assert daemon.panel.stop() == 0
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(running).to_be_hidden()
    check_looks(page, "stopped")
    daemon.panel = start_panel(daemon.world, urlsplit(daemon.address).port)
    expect(running).to_be_visible()


def test_the_panel_needs_its_token_even_without_auth(page, world):
    served = world.configure({"kid": world.child("kid")}).serve_http("--no-auth")
    assert page.goto(f"{served.address}/panel").status == 401
    expect(page.get_by_role("alert")).to_contain_text("gateway panel")
    assert httpx2.post(f"{served.address}/panel/install", json={"name": "kid"}, trust_env=False).status_code == 401
    opened = page.goto(f"{served.address}/panel?token={TOKEN}")
    assert opened.status == 200
    assert "default-src 'none'" in opened.headers["content-security-policy"]
    assert "unsafe" not in opened.headers["content-security-policy"]
