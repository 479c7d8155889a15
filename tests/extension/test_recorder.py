import contextlib
import csv
import json

import pytest
from playwright.sync_api import Error, expect

from tests.extension.shop import open_shop
from tests.extension.steps import centre_of, connect, export, press, start_recording

pytestmark = pytest.mark.slow

PRODUCTS = [
    ("Copper kettle", "$1,249.50"),
    ('Café mug, "large"', "$6.00"),
    ("=1+1 &lt;img src=x&gt;", "$12.25"),
    ("Tea cosy", None),
]


def test_from_recording_on_a_shop_to_a_csv(chromium, serve, home, site):
    gateway, page, url = serve("templates"), chromium.page, open_shop(site, PRODUCTS)
    page.goto(url)
    popup = chromium.press_toolbar_button()
    connect(popup, gateway.url, home.run("token").stdout)
    expect(popup.get_by_role("status")).to_have_text("Connected")
    popup.get_by_label("Template name").fill("Tea shop")
    press(popup, "Enter")
    start_recording(popup, page)

    def record(element, name=None, reading=None):
        page.mouse.click(*centre_of(element))
        expect(page.get_by_label("From each of the 4 items")).to_be_checked()
        if reading:
            page.get_by_label("Read as").select_option(reading)
        page.keyboard.type(name or "")
        name = page.get_by_label("Name").input_value()
        page.get_by_role("button", name="Add region").click()
        expect(page.get_by_role("status")).to_have_text(f"Added {name}")

    title = page.get_by_text("Copper kettle")
    page.mouse.move(*centre_of(title))
    assert page.locator("#boxes .current").bounding_box() == pytest.approx(title.bounding_box(), abs=1)
    record(title, name="name")
    record(page.get_by_text("$1,249.50"))
    record(page.get_by_text("Add to basket").first, name="mistake")
    press(page, "u")
    expect(page.get_by_role("status")).to_have_text("Removed mistake")
    record(title, reading="Link")
    assert (page.url, page.title()) == (url, "Shop")

    page.get_by_role("button", name="Done").click()
    popup = chromium.popup()
    expect(popup.locator("#regions code")).to_have_text([".product-name > a", ".price", ".product-name > a"])
    expect(popup.locator("#root-check")).to_have_text("4 items on this page")
    for root, verdict in [("li[[", "Not a CSS selector"), (".gone", "No items on this page")]:
        popup.get_by_label("Root selector").fill(root)
        expect(popup.locator("#root-check")).to_have_text(verdict)
    popup.get_by_label("Root selector").fill(".product")
    popup.get_by_role("button", name="Apply to page").click()
    expect(popup.get_by_role("heading", name="4 rows")).to_be_visible()
    expect(popup.get_by_role("cell", name="=1+1 <img src=x>")).to_be_visible()
    expect(popup.get_by_label("Problems")).to_have_text("price (1 of 4 items): Nothing matches .price.")

    saved = export(popup, "CSV")
    assert saved.suggested_filename == "tea-shop.csv"
    with saved.path().open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["name", "price", "link"],
            ["Copper kettle", "1249.5", f"{site.origin}/p/0"],
            ['Café mug, "large"', "6", f"{site.origin}/p/1"],
            ["'=1+1 <img src=x>", "12.25", f"{site.origin}/p/2"],
            ["Tea cosy", "", f"{site.origin}/p/3"],
        ]
    records = json.loads(export(popup, "JSON").path().read_bytes())
    assert records[2] == {"name": "=1+1 <img src=x>", "price": 12.25, "link": f"{site.origin}/p/2"}


def test_by_keyboard_alone_with_the_server_named_plugin(chromium, serve, home, site):
    gateway, page = serve("plugin"), chromium.page
    page.goto(open_shop(site, PRODUCTS))
    popup = chromium.press_toolbar_button()
    connect(popup, gateway.address.removeprefix("http://"), home.run("token").stdout)
    expect(popup.get_by_label("Template name")).to_be_focused()
    popup.keyboard.type("Heading\n")
    start_recording(popup, page)

    press(page, "Tab", "Tab", "Enter", "Escape", "Shift+Tab", "ArrowUp", "ArrowDown", "Enter", "Shift+Tab")
    expect(page.get_by_role("button", name="Add region")).to_be_focused()
    press(page, "Enter")
    expect(page.get_by_role("status")).to_have_text("Added title")
    press(page, "Escape")
    expect(page.locator("gateway-recorder")).to_have_count(0)

    popup = chromium.popup()
    expect(popup.get_by_role("button", name="Apply to page")).to_be_focused()
    press(popup, "Enter")
    expect(popup.get_by_role("cell")).to_have_text(["The Tea Shop"])

    with chromium.context.expect_page(lambda opened: "?tab=" in opened.url) as detached:
        popup.get_by_role("link", name="Open in a tab").focus()
        with contextlib.suppress(Error):  # The popup may close before it acknowledges the key.
            popup.keyboard.down("Enter")
    popup = detached.value
    expect(popup.get_by_role("button", name="Apply to page")).to_be_focused()
    press(popup, "Enter")
    expect(popup.get_by_role("cell")).to_have_text(["The Tea Shop"])
    popup.get_by_role("button", name="Delete").focus()
    press(popup, "Enter", "Tab", "Enter")
    expect(popup.get_by_label("Template name")).to_be_focused()
    assert home.json("tools", "call", "plugin.list_templates")["count"] == 0


def test_the_status_follows_the_token_and_the_gateway(chromium, serve, home, site):
    gateway = serve("templates")
    chromium.page.goto(site.add("/", "<p>"))
    popup = chromium.press_toolbar_button()
    status = popup.get_by_role("status")
    expect(status).to_have_text("Not set up")
    connect(popup, gateway.address, "wrong")
    expect(status).to_have_text("Token refused")
    expect(popup.get_by_role("alert")).to_contain_text("gateway token")
    connect(popup, gateway.address, home.run("token").stdout)
    expect(status).to_have_attribute("data-state", "good")
    gateway.stop()
    expect(status).to_have_text("Offline")
    serve("templates", port=gateway.address.rpartition(":")[2])
    expect(status).to_have_text("Connected")
    expect(popup.get_by_role("alert")).to_be_hidden()
