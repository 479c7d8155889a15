import base64
import io
import re
import time
from pathlib import Path

import anyio
import pytest
from PIL import Image

from tests.servers.browser.pages import add_feed, add_login
from tests.servers.support.browser import held
from tests.servers.support.conventions import check_tools
from tests.servers.support.site import Reply, redirect

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

SHOP = """<title>Shop</title><link rel=icon href=data:,>
<h1>Widgets</h1><span class="price">$49.99</span><button id=more>More</button>
<input name=q><select name=size><option value=s>Small<option value=l>Large</select><input type=file>
<table><tr><th>Item<th>Stock<tr><td>Widget<td>12</table>
<script>fetch("/api/items/1").then(answer => answer.json()); console.warn("Stock is low")</script>"""
FORM = """<input id=name><textarea id=note></textarea><input id=count type=number><input id=agree type=checkbox>
<input id=locked disabled><select id=land onchange="setTimeout(() => city.add(new Option('Lyon')), 400)">
<option value=de>Germany<option value=fr>France</select><select id=city></select>
<select id=tags multiple><option>a<option>b<option>c</select><input id=fixed readonly>
<input id=day type=date><select id=days><option>1<option disabled>2</select>"""
STYLED_FORM = """<form><label><input type=radio name=size value=s>Small</label>
<label><input type=radio name=size value=l>Extra&nbsp;large</label>
<input type=checkbox id=gift name=gift style="position: absolute; z-index: -1"><label for=gift>Gift wrap</label>
<select name=city hidden><option>Lyon<option>Nice</select></form>"""


def slowly(body):
    return lambda request: time.sleep(0.6) or body


async def warned(browser, page, words):
    """The first reply, from `page` on, with such a warning. A busy browser may tell of an event a call late."""
    with anyio.fail_after(60):
        while not any(words in warning for warning in page.get("warnings", [])):
            page = await browser.call("snapshot")
    return page


async def test_the_examples_hold(browser, site, show):
    await show("<title>Home</title><link rel=icon href=data:,>")
    site.add("/api/items/1", Reply('{"id": 1}', headers={"Content-Type": "application/json"}))
    site.add("/shop", SHOP)
    await check_tools(browser, site)


async def test_navigate_gives_the_status_where_the_redirects_end(browser, site):
    site.add("/gone", Reply("<title>Gone</title>", 410))
    page = await browser.call("navigate", url=site.add("/old", redirect("/gone")), wait_for="load")
    assert page == {"url": f"{site.origin}/gone", "title": "Gone", "status": 410}


async def test_navigate_can_wait_for_a_selector(browser, show):
    await show("<body><script>setTimeout(() => document.body.innerHTML = '<b>late</b>', 400)</script>", wait_for="b")
    assert await browser.call("get_html", selector="b") == "<b>late</b>"


async def test_a_click_waits_for_the_page_that_it_loads(browser, site, show):
    site.add("/next", slowly("<title>Next</title>"))
    await show("<a href=/next hidden>Next</a><a href=/next>Next</a>")
    assert (await browser.call("click", selector="a"))["title"] == "Next"


async def test_a_click_waits_for_the_request_that_it_makes(browser, site, show):
    site.add("/data", slowly("Loaded"))
    await show("<button onclick=\"fetch('/data').then(r => r.text()).then(t => document.title = t)\">Go</button>")
    assert (await browser.call("click", selector="text=Go"))["title"] == "Loaded"


async def test_calls_follow_a_new_tab_and_come_back(browser, site, show):
    site.add("/popup", slowly("<title>Popup</title><button onclick='window.close()'>Done</button>"))
    await show("<title>First</title><button onclick=\"window.open('/popup')\">Open</button>")
    opened = await warned(browser, await browser.call("click", selector="button"), "A new tab opened")
    assert (opened["title"], opened["status"]) == ("Popup", 200)
    closed = await warned(browser, await browser.call("click", selector="text=Done"), "The tab closed")
    assert closed["title"] == "First"


async def test_a_pop_up_that_nobody_asked_for_is_closed(browser, site, show):
    site.add("/ad", "<title>Ad</title>")
    page = await show("<title>Story</title><script>window.open('/ad')</script>")
    assert (await warned(browser, page, f"A pop-up was closed: {site.origin}/ad"))["title"] == "Story"


async def test_navigate_waits_for_where_a_script_sends_the_page(site, show):
    site.add("/next", slowly(Reply("<title>Next</title>", 203)))
    page = await show("<title>Wait</title><script>onload = () => location = '/next'</script>")
    assert (page["title"], page["status"]) == ("Next", 203)


async def test_a_confirmation_is_dismissed_unless_the_click_accepts_it(browser, show):
    await show("<button onclick=\"document.title = confirm('Delete it?')\">Delete</button>")
    dismissed = await browser.call("click", selector="button")
    assert dismissed["title"] == "false"
    assert "Delete it?" in dismissed["warnings"][0]
    assert (await browser.call("click", selector="button", accept_dialog=True))["title"] == "true"


async def test_a_click_that_cannot_be_made_says_why(browser, show):
    await show("<button id=under>A</button><p hidden>B</p><div style='position: fixed; inset: 0'></div>")
    for selector, reason in {
        "#none": "not_found: Nothing matches '#none'",
        "p": "not_found: Only hidden elements match",
        "#under": "action_failed: '#under' is disabled, moving, or covered",
        "e999": "not_found: e999 is not on the page now",
        "div[[": "invalid_selector: ",
    }.items():
        assert (await browser.failure("click", selector=selector, timeout=500)).startswith(reason)


async def test_fields_of_every_kind_are_filled_in_order(browser, show):
    await show(FORM)
    values = {"name": "Zoë 'x' <b>", "note": "two\nlines", "count": 3, "agree": True, "land": "france", "city": "Lyon"}
    values["day"] = "2026-12-25"
    fields = [{"selector": f"#{name}", "value": value} for name, value in values.items()]
    assert (await browser.call("fill_form", fields=fields))["filled"] == 7
    script = "[document.all.name.value, note.value, count.value, agree.checked, land.value, city.value]"
    assert await browser.call("execute_script", script=script) == ["Zoë 'x' <b>", "two\nlines", "3", True, "fr", "Lyon"]
    assert (await browser.call("select_option", selector="#tags", value=["a", "c"]))["selected"] == ["a", "c"]


async def test_a_radio_group_and_fields_that_a_site_draws_itself_are_filled(browser, show):
    await show(STYLED_FORM)
    fields = [{"selector": "[name=size]", "value": "extra large"}, {"selector": "#gift", "value": True}]
    await browser.call("fill_form", fields=fields)
    await browser.call("select_option", selector="select", value="Nice")
    sent = await browser.call("execute_script", script="Object.fromEntries(new FormData(document.forms[0]))")
    assert sent == {"size": "l", "gift": "on", "city": "Nice"}


async def test_a_field_that_cannot_take_a_value_says_why(browser, show):
    await show(FORM)
    assert "either a value or a secret" in await browser.failure("fill_form", selector="#name")
    assert "is disabled" in await browser.failure("fill_form", selector="#locked", value="x")
    assert "Give true or false" in await browser.failure("fill_form", selector="#agree", value="maybe")
    assert "such as 2030-12-31" in await browser.failure("fill_form", selector="#day", value="12/25/2026")
    assert "is read-only" in await browser.failure("fill_form", selector="#fixed", value="x")
    assert "'2' is disabled" in await browser.failure("select_option", selector="#days", value=[2])
    assert "not a select" in await browser.failure("select_option", selector="#name", value="x")
    missing = await browser.failure("select_option", selector="#land", value="Peru", timeout=500)
    assert missing == "not_found: The list has no option 'Peru'. It has: 'Germany', 'France'."


async def test_keys_reach_the_page(browser, show):
    await show("<input onkeydown='document.title = `${event.ctrlKey} ${event.key}`'>")
    assert (await browser.call("press", key="ctrl + arrow down", selector="input"))["title"] == "true ArrowDown"
    assert "Unknown key" in await browser.failure("press", key="Banana")


async def test_waiting_ends_when_an_element_goes_or_the_time_is_up(browser, show):
    await show("<p id=spinner>…</p><script>setTimeout(() => spinner.hidden = true, 300)</script>")
    assert (await browser.call("wait_for_selector", selector="p", state="hidden"))["count"] == 0
    assert (await browser.call("wait_for_selector", selector="e999", state="detached"))["count"] == 0
    assert (await browser.failure("wait_for_selector", selector="p", timeout=200)).startswith("timeout: Waiting for")


async def test_scrolling_is_bounded_on_an_endless_feed(browser, site):
    await browser.call("navigate", url=add_feed(site, pages=10**6))
    scrolled = await browser.call("scroll", max_scrolls=2)
    assert (scrolled["scrolls"], scrolled["reached_end"]) == (2, False)
    assert (await browser.call("scroll", pixels=-300))["scroll_y"] == scrolled["scroll_y"] - 300


async def test_scrolling_finds_the_pane_of_an_application(browser, site):
    await browser.call("navigate", url=add_feed(site, pages=3, style="main {height: 400px; overflow: auto}"))
    assert (await browser.call("scroll", wait_ms=500))["reached_end"]
    assert (await browser.call("wait_for_selector", selector=".row"))["count"] == 30


async def test_a_script_runs_in_any_form_whatever_the_pages_policy(browser, show):
    values = {
        "1 + 1;": 2,
        "const a = 2; a * 3": 6,
        "const a = await Promise.resolve(4); return a // done": 4,
        "async () => ({a: [await 1]})": {"a": [1]},
        "document.querySelectorAll('p')": ["<p>x</p>"],
        "[NaN, undefined, 5n, new Set([1]), '\\ud800']": [None, None, "5", [1], "\ufffd"],
        "let unused": None,
    }
    await show(Reply("<p>x</p>", headers={"Content-Security-Policy": "default-src 'none'"}))
    assert {script: await browser.call("execute_script", script=script) for script in values} == values


async def test_a_failing_script_runs_once_and_gives_its_error(browser, show):
    await show("<title></title>")
    failure = await browser.failure("execute_script", script="document.title += 'x'; JSON.parse('{')")
    assert failure.startswith("script_failed: The script failed: SyntaxError")
    assert await browser.call("execute_script", script="document.title") == "x"


async def test_a_page_that_is_stuck_in_a_script_is_replaced(browser, show):
    await show("<script>document.cookie = 'kept=1'</script>")
    assert (await browser.failure("execute_script", script="for (;;);", timeout=100)).startswith("timeout")
    assert "kept=1" in (await show("<script>document.title = document.cookie</script>"))["title"]


async def test_a_snapshot_is_short_and_its_references_can_be_clicked(browser, site, show):
    site.add("/frame", "<button onclick='top.document.title = `framed`'>Inside</button>")
    await show(
        """<div><div><h1>Shop</h1><p>Plain <b>text</b></p></div></div><p hidden>Unseen</p><a href=/cart>Cart</a>
        <table><tr><th>Item<th>Price<tr><td>Nut<td>$2</table><input type=password aria-label=PIN value=4711>
        <input type=checkbox aria-label=Gift checked><iframe src=/frame></iframe>"""
    )
    text = (await browser.call("snapshot"))["snapshot"]
    assert re.sub(r"\[\w+\]", "[]", text).splitlines() == [
        'heading "Shop" level=1',
        "Plain text",
        'link "Cart" [] <cart>',
        "table",
        "  Item | Price",
        "  Nut | $2",
        'textbox "PIN" []: ***',
        'checkbox "Gift" checked []',
        'iframe: button "Inside" []',
    ]
    assert (await browser.call("click", selector=re.findall(r"\[(\w+)\]", text)[-1]))["title"] == "framed"


async def test_a_screenshot_is_a_private_file_and_an_image_block(browser, show):
    bar = "<nav style='position: fixed; inset: 0 0 auto; height: 30px; background: blue'></nav>"
    await show(f"{bar}<div style='width: 200px; height: 50px; background: rgb(200, 0, 0)'></div>")
    result = await browser.result("screenshot", {"selector": "div"})
    path = Path(result.structured_content["path"])
    assert path.read_bytes() == base64.b64decode(result.content[1].data)
    assert Image.open(path).getcolors() == [(200 * 50, (200, 0, 0))]
    assert path.stat().st_mode & 0o077 == path.parent.stat().st_mode & 0o077 == 0
    assert await browser.call("execute_script", script="getComputedStyle(document.querySelector('nav')).opacity") == "1"


async def test_a_font_or_a_frame_that_never_loads_holds_nothing_up(browser, site, show):
    with held() as never:
        site.add("/font", never)
        font = "<style>@font-face {font-family: late; src: url(/font)} p {font-family: late}</style>"
        await show(f"{font}<p>Words</p>", wait_for="p")
        assert (await browser.call("screenshot"))["width"] == 1280


async def test_a_tall_screenshot_is_shrunk_for_the_model_and_a_huge_one_refused(browser, show):
    await show("<body style='margin: 0; height: 9000px'>")
    result = await browser.result("screenshot", {"full_page": True})
    assert result.structured_content["height"] == 9000
    assert Image.open(io.BytesIO(base64.b64decode(result.content[1].data))).height == 8000
    await show("<body style='height: 900000px'>")
    assert (await browser.failure("screenshot", full_page=True)).startswith("too_large")


@pytest.mark.parametrize(
    ("html", "kind"),
    [
        ("<div class=g-recaptcha style='height: 78px'></div>", "reCAPTCHA"),
        ("<div class=cf-turnstile></div>", "Cloudflare"),
        ("<form><img src=/captcha.png width=90 height=30><input></form>", "image captcha"),
        ("<div class=g-recaptcha data-size=invisible></div><div class=h-captcha hidden></div>", None),
        ("<h1>How a captcha works</h1><p>Verify that you are human.</p>", None),
    ],
)
async def test_a_captcha_that_shows_is_reported(show, html, kind):
    page = await show(html)
    assert page.get("captcha") == kind
    assert ("warnings" in page) == bool(kind)


async def test_html_holds_what_open_shadow_roots_show(browser, show):
    await show("""<!doctype html><p>A &amp; B</p><price-tag id=tag><b>5</b></price-tag><script>
        const root = tag.attachShadow({mode: "open"});
        root.innerHTML = "<style>b {}</style>&lt; <slot></slot> <span></span>";
        root.lastChild.attachShadow({mode: "open"}).innerHTML = "<i>EUR</i>";</script>""")
    tag = '<price-tag id="tag">&lt; <b>5</b> <span><i>EUR</i></span></price-tag>'
    assert await browser.call("get_html", selector="#tag") == tag
    assert (await browser.call("get_html")).startswith(f"<!DOCTYPE html><html><head></head><body><p>A &amp; B</p>{tag}")


async def test_tabs_are_listed_switched_and_closed(browser, site):
    async def call(tool, **arguments):
        return await browser.call(tool, session="tabs", **arguments)

    site.add("/second", "<title>Second</title>")
    await call("navigate", url=site.add("/", "<title>First</title><a href=/second target=_blank>Go</a>"), wait_for="a")
    result = await browser.result("execute_script", {"script": "document.links[0].click()", "session": "tabs"})
    while len(result.content) == 1:  # Even a result that is only a value tells of the tab.
        result = await browser.result("get_html", {"session": "tabs"})
    assert "It is tab 2" in result.content[1].text
    third = await call("navigate", url=site.add("/third", "<title>Third</title>"), new_tab=True, wait_for="load")
    assert third["tab"] == 3
    page = await call("tabs", switch_to=1)
    assert (page["title"], [tab["url"] for tab in page["tabs"]]) == (
        "First",
        [site.origin + path for path in ("/", "/second", "/third")],
    )
    page = await call("tabs", close=1)
    assert (page["title"], [tab["tab"] for tab in page["tabs"]]) == ("Third", [2, 3])
    assert "open ones are [2, 3]" in await browser.failure("tabs", switch_to=1, session="tabs")
    await call("tabs", close=2)
    assert "no earlier page" in await browser.failure("go_back", session="tabs")
    assert (await call("snapshot"))["title"] == "Third"


async def test_going_back_and_forward_follows_pages_and_an_applications_own_history(browser, site, show):
    await show("<title>First</title>")
    await browser.call("navigate", url=site.add("/app", Reply("<title>App</title>", 203)), wait_for="load")
    await browser.call("execute_script", script="history.pushState(null, '', '/app/detail')")
    assert "no later page" in await browser.failure("go_back", forward=True)
    pages = [await browser.call("go_back", forward=forward) for forward in (False, False, True)]
    assert [(page["url"].removeprefix(site.origin), page["status"]) for page in pages] == [
        ("/app", 203),
        ("/", 200),
        ("/app", 203),
    ]


async def test_hovering_opens_a_menu(browser, show):
    menu = "<nav>Menu<p><a href=#sale>Sale</a></nav>"
    await show(f"<style>nav {{margin: 300px}} nav:not(:hover) p {{display: none}}</style>{menu}")
    await browser.call("hover", selector="nav")
    assert (await browser.call("click", selector="a"))["url"].endswith("#sale")


async def test_selectors_reach_into_frames(browser, site, show):
    site.add("/card", "<input id=number><input type=radio name=kind value=a><input type=radio name=kind value=b>")
    site.add("/pay", f"<iframe src=http://localhost:{site.port}/card></iframe>")
    await show("<p title='a >> b'>Text</p><iframe srcdoc=Ad></iframe><iframe id=pay src=/pay></iframe>")
    fields = [{"selector": "#pay >> iframe >> #number", "value": "4242"}, {"selector": "[name=kind]", "value": "b"}]
    await browser.call("fill_form", fields=fields, timeout=2000)
    assert 'value="b"' in await browser.call("get_html", selector="iframe >> iframe >> :checked")
    assert "4242" in (await browser.call("snapshot"))["snapshot"]
    assert (await browser.call("wait_for_selector", selector="[name=kind]", timeout=100))["count"] == 2
    assert "Text" in await browser.call("get_html", selector="body >> [title='a >> b']")


@pytest.mark.parametrize("event", ["keyup", "keydown", "change", "blur"])
async def test_a_button_that_waits_for_typing_is_enabled(browser, show, event):
    button = "<button id=send disabled onclick='document.title = q.value'>Send</button>"
    await show(f"<input id=q on{event}='send.disabled = !this.value'>{button}")
    await browser.call("fill_form", selector="#q", value="hello")
    assert (await browser.call("click", selector="#send"))["title"] == "hello"


async def test_the_pages_api_calls_and_console_outlast_a_link_but_not_navigate(browser, site, show):
    site.add("/api/items", Reply('{"items": ["Zoë"]}', 201))  # JSON with the label of HTML.
    site.add("/next", "<title>Next</title>")
    await show(
        """<link rel=icon href=data:,><script>(async () => {
        await (await fetch("/api/items", {method: "POST", body: '{"page": 2}'})).json();
        await (await fetch("/api/gone")).text();
        console.log("Loaded", 1);
        document.write("<a href=/next>Next</a>");
        missing();
    })()</script>""",
        wait_for="a",
    )
    await browser.call("get_requests")
    await browser.call("click", selector="a")
    items, gone = (await browser.call("get_requests", url_contains="/api/"))["requests"]
    assert (items["status"], items["sent"], items["json"]) == (201, {"page": 2}, {"items": ["Zoë"]})
    assert (gone["status"], gone["text"]) == (404, "Not found")
    [brief] = (await browser.call("get_requests", after=items["id"], include_bodies=False))["requests"]
    assert (brief["url"], "text" in brief) == (gone["url"], False)
    everything, errors = [str(await browser.call("get_console", level=level)) for level in ("all", "error")]
    assert ("Loaded 1" in everything, "Loaded 1" in errors, "missing is not defined" in errors) == (True, False, True)
    await show("Another page")
    assert await browser.call("get_requests") == {"requests": []}


async def test_a_login_form_or_an_empty_shell_in_place_of_the_page_is_warned_of(browser, site, show):
    moved = await browser.call("navigate", url=add_login(site), wait_for="load")
    assert f"a login form at {site.origin}/login" in moved["warnings"][0]
    assert "warnings" not in await browser.call("navigate", url=moved["url"], wait_for="load")
    assert "shows nothing" in (await show("<div id=root>Loading...</div><script>fail()</script>"))["warnings"][0]
    assert "warnings" not in await show("<div id=root></div><script>root.append('Hello')</script>")
