"""What the dialog previews is what Apply gives, and a slip in the popup costs nothing."""

import json

import pytest
from playwright.sync_api import expect

from tests.extension.steps import centre_of, connect, export, start_recording

pytestmark = pytest.mark.slow

# The script nests a link in a link and a div in a p, which no parser would.
KIOSK = """<!doctype html><meta charset=utf-8>
<style>main { display: flex; gap: 30px } main > a, a a { display: block } img { width: 60px; height: 40px }</style>
<main></main><script>
const make = (tag, className, html) => Object.assign(document.createElement(tag), { className, innerHTML: html });
for (const [name, price, note] of [
  ["boat", "$6.00", "1 299 reviews"],
  ["sled", "<del>$20.00</del> <ins>$12.25</ins>", "−5 °C"],
  ["kite", "$3.50", "Unrated"],
]) {
  const card = make("a", "card", `<img src="data:," data-src="/${name}.jpg">`);
  const paragraph = make("p", "", "");
  paragraph.append(make("div", "note", note));
  card.append(Object.assign(make("a", "maker", `${name} works`), { href: `/by/${name}` }));
  card.append(make("b", "price", price), paragraph);
  document.querySelector("main").append(card);
}
</script>"""


@pytest.fixture
def popup(chromium, serve, home, site):
    """On the kiosk's page, with an empty template called Kiosk."""
    gateway = serve("templates")
    chromium.page.goto(site.add("/", KIOSK))
    popup = chromium.press_toolbar_button()
    connect(popup, gateway.url, home.run("token").stdout)
    popup.get_by_label("Template name").fill("Kiosk")
    popup.keyboard.press("Enter")
    return popup


def record(page, element, name, previewed, *, reading=None, required=False):
    page.mouse.click(*centre_of(element))
    if reading:
        page.get_by_label("Read as").select_option(reading)
    expect(page.get_by_role("list", name="Preview").get_by_role("listitem")).to_have_text(previewed)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Required").set_checked(required)
    page.get_by_role("button", name="Add region").click()
    expect(page.get_by_role("status")).to_have_text(f"Added {name}")


def finish(chromium):
    chromium.page.get_by_role("button", name="Done").click()
    return chromium.popup()


def test_apply_gives_what_the_dialog_previewed(chromium, popup, site):
    page, names = chromium.page, ["boat", "sled", "kite"]
    links, images = ([site.origin + path.format(name) for name in names] for path in ("/by/{}", "/{}.jpg"))
    start_recording(popup, page)
    record(page, page.locator("ins"), "price", ["6", "12.25", "3.5"], required=True)
    record(page, page.get_by_text("boat works"), "maker", links, reading="Link")
    record(page, page.locator("img").first, "image", images)
    record(page, page.get_by_text("1 299 reviews"), "note", ["1299", "-5", "nothing"], reading="Number")

    popup = finish(chromium)
    popup.get_by_role("button", name="Apply to page").click()
    columns = {"price": [6, 12.25, 3.5], "maker": links, "image": images, "note": [1299, -5, None]}
    records = json.loads(export(popup, "JSON").path().read_bytes())
    assert {name: [each[name] for each in records] for name in columns} == columns

    page.evaluate("document.querySelectorAll('.price').forEach((each) => (each.className = 'cost'))")
    popup.get_by_role("button", name="Apply to page").click()
    expect(popup.get_by_role("alert")).to_contain_text("A required region of 'Kiosk' has no value. price")
    popup.get_by_label("price is required").uncheck()
    expect(popup.get_by_label("price is required")).to_be_enabled()
    popup.get_by_role("button", name="Apply to page").click()
    expect(popup.get_by_label("Problems")).to_contain_text("price (3 of 3 items)")

    page.evaluate("document.querySelectorAll('.card').forEach((each) => (each.className = 'tile'))")
    popup.get_by_role("button", name="Repair").click()
    proposals = popup.get_by_label("Proposals").get_by_role("listitem")
    expect(proposals).to_have_text(["The items: now .tile", "price: now .cost"])
    popup.get_by_role("button", name="Save selectors").click()
    expect(popup.get_by_label("Root selector")).to_have_value(".tile")
    popup.get_by_role("button", name="Apply to page").click()
    assert json.loads(export(popup, "JSON").path().read_bytes()) == records


def test_slips_in_the_popup_lose_nothing(chromium, popup, home):
    page = chromium.page
    start_recording(popup, page)
    record(page, page.get_by_text("$6.00"), "price", ["6", "12.25", "3.5"])
    record(page, page.get_by_text("boat works"), "maker", ["boat works", "sled works", "kite works"])
    popup = finish(chromium)

    popup.get_by_role("button", name="Delete").dblclick()
    expect(popup.get_by_role("button", name="Delete for good")).to_be_visible()
    popup.get_by_role("button", name="Keep").click()
    expect(popup.get_by_role("button", name="Delete for good")).to_be_hidden()
    popup.get_by_role("button", name="New").click()
    popup.get_by_label("Template name").fill(" Kiosk ")
    popup.keyboard.press("Enter")
    expect(popup.get_by_role("alert")).to_contain_text("already a template called 'Kiosk'")
    popup.get_by_role("button", name="Cancel").click()
    assert [each["region_count"] for each in home.json("tools", "call", "templates.list_templates")["templates"]] == [2]

    regions = popup.locator("#regions strong")
    popup.get_by_role("button", name="Remove price").dblclick()
    expect(regions).to_have_text(["maker"])
    popup.get_by_role("button", name="Remove maker").click()
    expect(popup.get_by_text("Removed maker")).to_be_visible()
    expect(popup.locator("#root")).to_have_value("")
    popup.get_by_role("button", name="Undo").click()
    expect(regions).to_have_text(["maker"])
    expect(popup.get_by_label("Root selector")).to_have_value(".card")
