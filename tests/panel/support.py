"""What the tests of the panel's screens share. The fixtures are in conftest.py."""

import json
import os
import subprocess
from pathlib import Path

import httpx2

from tests.support.world import TOKEN, Served

MARKUP = "<img src=x onerror=\"document.title='hacked'\"><b>bold</b>"
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


def start_panel(world, port=0):
    """`gateway panel`, whose link is the `address`."""
    command = [*world.program, "panel", "--port", str(port)]
    process = subprocess.Popen(command, env=world.env, cwd=world.folder, stdout=subprocess.PIPE, text=True)
    world.stack.enter_context(process)
    served = Served(process, "", world.stack)
    world.stack.callback(served.stop)
    served.address = process.stdout.readline().strip()
    return served


class Daemon:
    """A daemon with its panel, and two clients: `editor` in the folder `shop`, and `terminal` in `blog`."""

    def __init__(self, world):
        self.world = world
        self.editor = world.attach(name="editor", cwd=world.project("shop"))
        self.terminal = world.attach(name="terminal", cwd=world.project("blog"))
        self.panel = start_panel(world)
        self.address = self.panel.address.partition("?")[0]

    def open(self, page, place="servers", token=TOKEN):
        """`place` is what follows #/ in the address."""
        page.goto(f"{self.address}?token={token}#/{place}")
        return page

    def post(self, action, token=TOKEN, **given):
        headers = {"authorization": f"Bearer {token}"}
        return httpx2.post(f"{self.address}/{action}", json=given, headers=headers, timeout=120, trust_env=False)

    def act(self, action, token=TOKEN, **given):
        """The last event of the action, which has `done` or `failed`."""
        return json.loads(self.post(action, token, **given).raise_for_status().text.rpartition("data: ")[2])


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def go_to(page, screen):
    page.get_by_role("navigation", name="Screens").get_by_role("link", name=screen).click()


def check_looks(page, name):
    """The page fits a narrow window, and shows markup as text.

    With PANEL_SCREENSHOTS set to a folder, it is also saved there in light, in dark and narrow.
    """
    folder = os.environ.get("PANEL_SCREENSHOTS")
    for look, scheme, size in (("narrow", "light", NARROW), ("dark", "dark", WIDE), ("light", "light", WIDE)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        if folder:
            page.screenshot(path=Path(folder, f"{name}-{look}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    assert page.locator("b, img[src=x]").count() == 0
