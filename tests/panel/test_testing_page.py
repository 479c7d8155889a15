"""The testing page, in real Chromium."""

import base64
import json
import re

import pytest
from playwright.sync_api import expect

from tests.panel.support import MARKUP, button, start_panel
from tests.support.client import value
from tests.support.world import TOKEN, eventually

pytestmark = pytest.mark.slow

SQUARE = base64.b64encode(b'<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>').decode()


def open_panel(page, world):
    page.goto(f"{start_panel(world).address}#/test")


def field(page, name):
    return page.get_by_label(re.compile(rf"^{name} "))


def test_from_consent_to_a_saved_example(page, world):
    open_panel(page, world.configure({"parsing": {"use": "parsing"}}))
    assert TOKEN not in page.url
    page.get_by_label("Tool", exact=True).select_option("find_all")
    button(page, "Execute Tool").click()
    expect(page.get_by_text("selector is required.")).to_be_visible()
    field(page, "html").fill("<li>axolotl</li><li>quokka</li>")
    field(page, "selector").fill("li")

    button(page, "Execute Tool").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"parsing\.find_all.*MB"))
    button(page, "Skip").click()
    expect(page.locator("#output")).to_contain_text("consent_declined")
    assert not world.installs()

    button(page, "Execute Tool").click()
    button(page, "Download and install").click()
    expect(page.locator("#output")).to_contain_text(re.compile("Installing|Creating|Downloading"))
    expect(page.locator("#outcome")).to_contain_text(
        re.compile(r"Success.*Execution time: [\d.]+ m?s"), timeout=240_000
    )
    expect(page.locator("#output td")).to_have_text(["li", "axolotl", "li", "quokka"])
    expect(page.locator("#calls")).to_contain_text("find_all")
    expect(page.locator("#log")).to_contain_text("Installed parsing")

    client = world.connect()
    assert not value(client.call("gateway_search_tools", {"query": "axolotl"}))["tools"]
    button(page, "Save as Example").click()
    expect(button(page, "Saved 1")).to_be_visible()
    hits = eventually(lambda: value(client.call("gateway_search_tools", {"query": "axolotl"}))["tools"])
    assert hits[0]["name"] == "parsing.find_all"
    saved = value(client.call("gateway_describe_tool", {"name": "parsing.find_all"}))["examples"][-1]
    assert (saved["input"]["selector"], saved["output"][1]["text"]) == ("li", "quokka")

    button(page, "Clear").click()
    expect(field(page, "html")).to_have_value("")
    page.reload()
    button(page, "Saved 1").click()
    expect(field(page, "selector")).to_have_value("li")
    button(page, "Remove Saved 1").click()
    expect(button(page, "Saved 1")).to_have_count(0)


def test_by_keyboard_in_a_narrow_window_markup_stays_text_and_images_show(page, world):
    odd = world.child("odd", tools=[{"name": MARKUP, "description": MARKUP}])
    page.set_viewport_size({"width": 360, "height": 700})
    world.configure({"odd": odd, "kid": world.child("kid")}).run("servers", "refresh", "--all")
    open_panel(page, world)
    expect(page.locator("#description")).to_have_text(MARKUP)
    expect(page.locator("#server")).to_contain_text("kid")

    page.keyboard.press("/")
    page.keyboard.type("kid.mirror\n")
    expect(field(page, "result")).to_be_focused()
    image = {"type": "image", "data": SQUARE, "mimeType": "image/svg+xml"}
    result = {"content": [image], "structuredContent": {"rows": [{MARKUP: MARKUP, "id": 2**60 + 1}]}}
    page.keyboard.insert_text(json.dumps(result))
    page.keyboard.press("Control+Enter")
    expect(page.locator("#output td")).to_have_text([MARKUP, str(2**60 + 1)])
    expect(page.locator("#output img")).to_have_js_property("naturalWidth", 7)
    assert (page.title(), page.locator("b").count()) == ("Test · gateway", 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_label("Raw JSON").check()
    assert json.loads(page.get_by_label("Arguments as JSON").input_value()) == {"result": result}


def test_a_call_can_be_cancelled_and_a_server_restarted(page, world):
    open_panel(page, world.configure({"kid": world.child("kid")}))
    page.get_by_label("Tool", exact=True).select_option("sleep")
    field(page, "seconds").fill("60")
    button(page, "Execute Tool").click()
    pid = eventually(lambda: world.events("kid", "call"))[0]["pid"]
    button(page, "Cancel").click()
    eventually(lambda: world.events("kid", "cancelled"))
    button(page, "Restart").click()
    expect(page.locator("#details-facts")).to_contain_text(re.compile(rf"running · process (?!{pid}\b)"))
