import re

import pytest

from gateway.settings.manifests import manifests
from gateway_browser.settings import Settings
from tests.servers.browser.pages import PASSWORD, add_feed, add_login
from tests.servers.support.browser import LOCAL, browser_processes, require_chromium, survivors
from tests.support.client import value


def test_the_manifest_passes_on_every_variable():
    assert set(Settings.variables()) <= set(manifests()["browser"].env)


@pytest.mark.slow
def test_an_installed_browser_renders_logs_in_and_scrolls_under_each_name(world, site):
    require_chromium()
    world.env["SHOP_PASSWORD"] = PASSWORD
    secrets = {"shop": {"value": "${SHOP_PASSWORD}", "domain": "127.0.0.1"}}
    window = {"browser": "chromium", "headless": True, "viewport": {"width": 1920, "height": 1080}}
    servers = {
        "browser": {"use": "browser", "config": {**LOCAL, "secrets": secrets}},
        "playwright": {"command": "npx", "args": ["@playwright/mcp-server"], "config": {**LOCAL, **window}},
        "puppeteer": {"use": "puppeteer", "config": {**LOCAL, "screenshot_output_dir": str(world.folder)}},
    }
    client = world.configure(servers, autoDownload=True).connect()

    def call(tool, **arguments):
        return value(client.call(tool, arguments))

    site.add("/price", "$49.99")
    app = (
        "<body><script>fetch('/price').then(r => r.text()).then(t => document.body.innerHTML = `<b>${t}</b>`)</script>"
    )
    call("playwright.navigate", url=site.add("/app", app))
    assert "<b>$49.99</b>" in call("playwright.get_html")["result"]
    assert call("playwright.execute_script", script="innerWidth") == {"result": 1920}

    call("browser.navigate", url=add_login(site), session="shop")
    email, password, button = re.findall(r"\[(\w+)\]", call("browser.snapshot", session="shop")["snapshot"])
    fields = [{"selector": email, "value": "ada@shop.test"}, {"selector": password, "secret": "shop"}]
    call("browser.fill_form", fields=fields, session="shop")
    assert call("browser.click", selector=button, session="shop")["title"] == "Account"

    call("puppeteer.navigate", url=add_feed(site, pages=5), wait_for="networkidle2")
    assert call("puppeteer.scroll")["reached_end"]
    assert call("puppeteer.wait_for_selector", selector=".row")["count"] == 50
    assert client.call("puppeteer.screenshot")["content"][1]["mimeType"] == "image/png"

    processes = browser_processes()
    client.close()
    assert processes
    assert not survivors(processes)
    assert len(world.installs()) == 1
    assert PASSWORD not in world.stderr
