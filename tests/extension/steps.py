"""What a person does in the popup and on the page."""

import contextlib

from playwright.sync_api import Error, expect


def connect(popup, url, token):
    popup.get_by_label("Server URL").fill(url)
    popup.get_by_label("Token").fill(token)
    popup.keyboard.press("Enter")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def centre_of(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def export(popup, kind):
    with popup.expect_download() as download:
        popup.get_by_role("button", name=f"Export {kind}").click()
    return download.value


def start_recording(popup, page):
    """The popup closes itself, perhaps before Playwright hears that the key was pressed."""
    expect(popup.get_by_role("button", name="Record regions")).to_be_focused()
    with popup.expect_event("close"), contextlib.suppress(Error):
        popup.keyboard.down("Enter")
    expect(page.get_by_role("region", name="Recorder")).to_be_visible()
