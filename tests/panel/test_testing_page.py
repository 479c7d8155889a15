"""The testing page, in real Chromium."""

import base64
import csv
import io
import json
import re
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from tests.panel.support import MARKUP, NARROW, button, check_looks, go_to, start_panel
from tests.support.client import value
from tests.support.indexes import add_wheel, from_wheels
from tests.support.world import TOKEN, eventually

pytestmark = pytest.mark.slow

SQUARE = b'<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>'
NULL = {"type": "null"}
SHAPES = {
    "type": "object",
    "required": ["label"],
    "$defs": {"Colour": {"enum": ["red", "green"]}, "Tree": {"anyOf": [{"$ref": "#/$defs/Tree"}, NULL]}},
    "properties": {
        "label": {"type": "string", "description": MARKUP},
        "ids": {"type": ["string", "array"]},
        "colour": {"anyOf": [{"$ref": "#/$defs/Colour"}, NULL], "default": "red"},
        "shade": {"allOf": [{"$ref": "#/$defs/Colour"}]},
        "width": {"oneOf": [{"const": "auto"}, {"type": "integer"}]},
        "code": {"type": ["integer", "string"]},
        "note": {"type": ["string", "null"]},
        "tree": {"$ref": "#/$defs/Tree"},
        "constructor": {"type": "boolean"},
        "ratio": {"type": "number", "maximum": 1},
    },
}
ODD_TOOLS = [{"name": MARKUP, "description": MARKUP}, {"name": "shapes", "inputSchema": SHAPES}]


@pytest.fixture(scope="module")
def configure():
    def write(world, **more):
        add_wheel(wheels := world.folder / "wheels", "1.0")
        servers = {
            "kid": world.child("kid", ask="append"),
            "odd": world.child("odd", tools=ODD_TOOLS),
            "packed": from_wheels(wheels),
        }
        profiles = {"viewer": {"allowPanel": True, "readOnly": True}}
        world.configure(servers | more, {"profiles": profiles}, activity="arguments", toolTimeout=600)

    return write


def open_tool(page, daemon, name, **options):
    server, _, tool = name.partition(".")
    daemon.open(page, f"test?server={server}&tool={tool}", **options)
    expect(page.locator("#execute")).to_be_enabled()


def field(page, name):
    return page.locator("#fields").get_by_label(re.compile(rf"^{name}\b"))


def part(page, title):
    return page.locator("#output").get_by_role("region", name=title, exact=True)


def execute(page, outcome="Success"):
    button(page, "Execute Tool").click()
    expect(page.locator("#outcome")).to_contain_text(outcome)


def sidebar(page, server):
    return page.locator("#servers").get_by_role("button", name=server)


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_bytes()


def received(page):
    """The arguments that a tool of `odd` has got, by its own account."""
    answer = json.loads(part(page, "Text").locator("pre").inner_text())
    return {key: item for key, item in answer.items() if key not in ("tool", "server", "serial")}


def calls(daemon, tool, server="kid"):
    return [call for call in daemon.world.events(server, "call") if call["name"] == tool]


def test_from_consent_to_a_saved_example(page, world):
    world.configure({"parsing": {"use": "parsing"}})
    page.goto(f"{start_panel(world).address}#/test")
    assert TOKEN not in page.url
    page.get_by_label("Tool", exact=True).select_option("find_all")
    button(page, "Execute Tool").click()
    expect(field(page, "selector")).to_have_accessible_description(re.compile("^This is required"))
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


def test_by_keyboard_in_a_narrow_window_every_part_of_a_result_shows_and_markup_stays_text(page, daemon):
    page.set_viewport_size(NARROW)
    daemon.open(page, "test?server=odd")
    expect(page.locator("#description")).to_have_text(MARKUP)
    eventually(lambda: "kid" in daemon.act("overview")["done"]["tools"])

    page.keyboard.press("/")
    page.keyboard.type("kid.mirror\n")
    expect(field(page, "result")).to_be_focused()
    structured = {"rows": [{MARKUP: MARKUP, "id": 2**60 + 1}]}
    blocks = [
        {"type": "text", "text": f"One row. {MARKUP}"},
        {"type": "text", "text": json.dumps(structured)},
        {"type": "image", "data": base64.b64encode(SQUARE).decode(), "mimeType": "image/svg+xml"},
    ]
    page.keyboard.insert_text(json.dumps(result := {"content": blocks, "structuredContent": structured}))
    page.keyboard.press("Control+Enter")
    expect(page.locator("#output td")).to_have_text([MARKUP, str(2**60 + 1)])
    expect(part(page, "Text").locator("pre")).to_have_text(f"One row. {MARKUP}")
    expect(page.locator("#output img")).to_have_js_property("naturalWidth", 7)
    assert downloaded(page, button(part(page, "Image"), "Download")) == SQUARE
    assert page.title() == "Test · gateway"
    check_looks(page, "test-parts")

    page.get_by_label("Raw JSON").check()
    assert json.loads(page.get_by_label("Arguments as JSON").input_value()) == {"result": result}


def test_a_large_result_is_paged_and_is_copied_and_downloaded_whole(page, daemon):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    texts = ["=1+1", " @SUM(A1)", "-2+3", "-3.5%", 'Zoë; "a",\nb', "long " * 100]
    rows = [{"n": -n, "=text": texts[n % len(texts)]} for n in range(3000)]
    open_tool(page, daemon, "kid.mirror")
    field(page, "result").fill(json.dumps({"content": [], "structuredContent": {"rows": rows}}))
    execute(page)
    table = part(page, "rows")
    expect(table).to_contain_text("3,000 rows")
    button(table, "Next").dblclick()
    expect(table.locator("td").first).to_have_text("-200")
    table.get_by_label("Page").fill("99")
    page.keyboard.press("Enter")
    button(table.locator("tr").last, "All 500 characters").click()
    expect(table.locator("tr").last.locator("td")).to_have_text(["-2999", texts[-1]])
    assert json.loads(downloaded(page, button(table, "JSON"))) == rows
    sheet = downloaded(page, button(table, "CSV")).decode("utf-8-sig")
    heading, *cells = csv.reader(io.StringIO(sheet, newline=""))
    assert (heading, len(cells), cells[1][0]) == (["n", "'=text"], 3000, "-1")
    assert [text for _, text in cells[:6]] == ["'=1+1", "' @SUM(A1)", "'-2+3", *texts[3:]]
    check_looks(page, "test-rows")

    page.get_by_label("Tool", exact=True).select_option("blob")
    field(page, "unit").fill(unit := "a😀 word\n")  # The first page would end inside the emoji.
    field(page, "size").fill("100000")
    execute(page)
    text = part(page, "Text")
    first = text.locator("pre").text_content()
    button(text, "Next").click()
    assert (unit * 100_000).startswith(first + text.locator("pre").text_content())
    assert downloaded(page, button(text, "Download")).decode() == unit * 100_000
    button(text, "Copy").click()
    expect(page.get_by_text("Copied all of it.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == unit * 100_000


def test_any_value_can_be_entered_and_what_is_sent_is_on_screen(page, daemon):
    open_tool(page, daemon, "odd.shapes")
    page.get_by_label("Send label as").select_option(label="empty string")
    page.get_by_label("Send note as").select_option(label="null")
    page.get_by_label("Send width as").select_option(label="integer")
    for name, text in {"ids": "12345", "ratio": ".5", "width": "+7", "code": "007"}.items():
        field(page, name).fill(text)
    for name, label in {"colour": "green", "shade": "red", "constructor": "false"}.items():
        field(page, name).select_option(label=label)
    execute(page)
    sent = {"label": "", "ids": "12345", "colour": "green", "shade": "red", "width": 7, "code": "007", "note": None}
    assert received(page) == (sent := sent | {"constructor": False, "ratio": 0.5})

    field(page, "ids").fill('["a"]')
    expect(field(page, "ids")).to_have_accessible_description("Sent as a list.")
    expect(page.locator("#outcome")).to_have_text("The earlier input succeeded.")
    page.get_by_label("Raw JSON").check()
    raw = page.get_by_label("Arguments as JSON")
    assert json.loads(raw.input_value()) == sent | {"ids": ["a"]}
    raw.fill("{oops")
    page.get_by_label("Raw JSON").click()
    expect(raw).to_have_accessible_description(re.compile("not valid JSON"))
    sent = {"label": "a\r\nb", "ids": "[1]", "code": "12", "width": "auto", "further": "1", "unwanted": 2**60 + 1}
    raw.fill(json.dumps(sent))
    page.get_by_label("Raw JSON").uncheck()
    page.reload()
    expect(field(page, "unwanted")).to_have_value(str(sent.pop("unwanted")))
    button(page, "Remove unwanted").click()
    execute(page)
    assert received(page) == sent


def test_a_wrong_value_is_named_at_its_field_and_no_success_stays(page, daemon):
    open_tool(page, daemon, "odd.shapes")
    field(page, "label").fill("a")
    execute(page)
    before = len(calls(daemon, "shapes", "odd"))
    for text, outcome, message in (("1,5", "Not sent", "Must be a number, with a point"), ("2", "Failed", "maximum")):
        field(page, "ratio").fill(text)
        field(page, "label").focus()
        execute(page, outcome)
        expect(page.locator("#outcome")).not_to_contain_text("Success")
        expect(field(page, "ratio")).to_have_accessible_description(re.compile(message))
        expect(page.locator("#fields").get_by_role("alert")).to_be_in_viewport()
    expect(part(page, "Error").locator("pre")).to_have_text(re.compile(r"maximum of 1\.$"))
    check_looks(page, "test-invalid")
    assert len(calls(daemon, "shapes", "odd")) == before


def test_an_ask_tool_is_held_a_double_click_is_one_run_and_a_question_is_a_dialog(page, daemon):
    open_tool(page, daemon, "kid.append")
    field(page, "key").fill(MARKUP)
    button(page, "Execute Tool").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("kid.append.*bold", re.DOTALL))
    button(page, "Deny").click()
    expect(page.locator("#output")).to_contain_text("approval_declined")
    button(page, "Execute Tool").click()
    expect(button(page, "Allow")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="Show the question")).to_be_visible()
    assert not calls(daemon, "append")
    page.reload()
    button(page, "Allow").click()
    expect(page.locator("#outcome")).to_contain_text("Success")
    assert [call["key"] for call in calls(daemon, "append")] == [MARKUP]

    page.get_by_label("Tool", exact=True).select_option("echo")
    field(page, "text").fill("once")
    before = len(calls(daemon, "echo"))
    button(page, "Execute Tool").dblclick(delay=150)
    expect(part(page, "Text").locator("pre")).to_have_text("once")

    page.get_by_label("Tool", exact=True).select_option("ask")
    question = {"message": "Who?", "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}}}
    field(page, "method").fill("elicitation/create")
    field(page, "params").fill(json.dumps(question))
    button(page, "Execute Tool").click()
    page.get_by_role("dialog").get_by_label("name").fill("Ada")
    button(page, "Send").click()
    expect(page.locator("#output td")).to_have_text(["accept", '{"name":"Ada"}'])
    assert len(calls(daemon, "echo")) == before + 1


def test_a_call_and_an_install_outlive_the_sidebar_and_a_reload(page, daemon):
    open_tool(page, daemon, "kid.sleep")
    field(page, "seconds").fill("300")
    field(page, "steps").fill("150")
    button(page, "Execute Tool").dblclick()
    progress = page.locator("#output").get_by_role("progressbar")
    expect(progress).to_have_attribute("max", "150")

    sidebar(page, "packed").click()
    button(page, "Install").click()
    expect(page.get_by_role("dialog")).to_contain_text("kid-server")
    page.reload()
    button(page, "Download and install").click()
    sidebar(page, "kid").click()
    expect(page.locator("#details-facts")).to_contain_text("Running · process")
    expect(field(page, "seconds")).to_have_value("300")
    expect(progress).to_have_attribute("max", "150")
    check_looks(page, "test-running")
    assert (len(calls(daemon, "sleep")), daemon.world.events("kid", "cancelled")) == (1, [])
    button(page, "Cancel").click()
    expect(page.locator("#outcome")).to_have_text("Cancelled")
    eventually(lambda: daemon.world.events("kid", "cancelled"))
    button(page, "Restart").click()
    pid = calls(daemon, "sleep")[0]["pid"]
    expect(page.locator("#details-facts")).to_contain_text(re.compile(rf"Running · process (?!.*\b{pid}\b)"))

    sidebar(page, "packed").click()
    field(page, "text").fill("installed", timeout=120_000)
    execute(page)
    page.reload()
    expect(part(page, "Text").locator("pre")).to_have_text("installed")


def test_a_script_takes_inputs_prints_names_its_failing_line_and_is_cancelled(page, daemon):
    open_tool(page, daemon, "kid.echo")
    page.get_by_role("link", name="Script").click()
    code, inputs = page.get_by_label("Code", exact=True), page.get_by_label("inputs")
    code.click()  # Unlike typing, this waits until the editor is shown.
    code.press_sequentially('for n in [1]:\nprint("at", n)')
    script = f'{code.input_value()}\n[{{"said": await call("kid.echo", text=inputs["word"])}}]'
    code.fill(script)
    inputs.fill("[]")
    button(page, "Run Script").click()
    expect(inputs).to_have_accessible_description(re.compile("one JSON object"))
    inputs.fill(json.dumps({"word": MARKUP}))
    button(page, "Run Script").click()
    expect(part(page, "Value").locator("td")).to_have_text([MARKUP])
    expect(part(page, "Printed").locator("pre")).to_have_text("at 1")
    check_looks(page, "test-script")

    for wrong, message in (("x = (1 +)", "Line 2: "), ("1 / 0", "Line 2: ZeroDivisionError")):
        code.fill(f'print("before")\n{wrong}\nprint("after")')
        code.press("Control+Enter")
        expect(code).to_have_accessible_description(re.compile(f"^{message}"))
    expect(part(page, "Last printed").locator("pre")).to_have_text("before")
    check_looks(page, "test-script-error")

    before = len(calls(daemon, "lookup")), len(daemon.world.events("kid", "cancelled"))
    code.fill('await call("kid.lookup", seconds=300)')
    button(page, "Run Script").click()
    eventually(lambda: len(calls(daemon, "lookup")) > before[0])
    page.reload()
    expect(page.locator("#output")).to_contain_text("line 1 (kid.lookup)")
    button(page, "Cancel").click()
    expect(page.locator("#outcome")).to_have_text("Cancelled")
    eventually(lambda: len(daemon.world.events("kid", "cancelled")) > before[1])

    go_to(page, "Activity")
    row = page.locator("#activity-list > li").filter(has_text="for n in")
    row.locator("summary").first.click()
    button(row, "Run again").click()
    expect(code).to_have_value(script)


def test_a_read_only_profile_changes_nothing(page, daemon):
    token = daemon.world.json("tokens", "create", "guest", "--profile", "viewer")["token"]
    before = len(calls(daemon, "echo"))
    open_tool(page, daemon, "kid.lookup", token=token)
    execute(page)
    expect(page.locator("#screen-test").get_by_role("button", name=re.compile("Save|[sS]tart|Install"))).to_have_count(
        0
    )
    assert "Unknown tool" in daemon.act("call", token, name="kid.echo", arguments={"text": "a"})["failed"]
    page.get_by_role("link", name="Script").click()
    page.get_by_label("Code", exact=True).fill('await call("kid.echo", text="a")')
    button(page, "Run Script").click()
    expect(page.locator("#outcome")).to_contain_text("Failed")
    assert len(calls(daemon, "echo")) == before


def test_the_page_follows_the_config_the_server_and_the_gateway_and_keeps_what_was_typed(page, daemon, configure):
    world = daemon.world

    def offer(name, *flags, **properties):
        tools = [{"name": "find", "inputSchema": {"type": "object", "properties": properties}}]
        configure(world, moving=world.child(name, *flags, tools=tools))

    offer("first", term={"type": "string"}, old={"type": "string"})
    open_tool(page, daemon, "moving.find")
    field(page, "term").fill("kept")
    field(page, "old").fill("12")
    offer("broken", "--exit-at-start")
    expect(page.locator("#last-error")).to_contain_text("was refused")
    button(page, "Start").click()
    expect(button(page, "Start")).to_have_attribute("aria-busy", "false")
    world.config.write_text(world.config.read_text().replace('"mcpSettings":', '"mcpSettings"'))
    expect(page.locator("#test-problems")).to_contain_text(re.compile(r"config\.json, line \d+"))
    check_looks(page, "test-broken")

    offer("mended", term={"type": "string"}, seconds={"type": "number"})
    expect(field(page, "seconds")).to_be_visible()
    expect(page.locator("#screen-test .notice:visible")).to_have_count(0)
    execute(page)
    assert received(page) == {"term": "kept", "old": "12"}

    field(page, "seconds").fill("300")
    button(page, "Execute Tool").click()
    eventually(lambda: len(calls(daemon, "find", "mended")) == 2)
    psutil.Process(world.daemon_pid()).kill()
    expect(page.locator("#screen-test").get_by_text("Running").filter(visible=True)).to_have_count(0)
    daemon.panel = start_panel(world, urlsplit(daemon.address).port)
    expect(page.locator("#outcome")).to_have_text("Outcome unknown")
    expect(field(page, "term")).to_have_value("kept")
