"""The Waiting screen, in real Chromium."""

import json

import httpx2
import pytest
from playwright.sync_api import expect

from tests.panel.support import MARKUP, button, check_looks, go_to
from tests.support.client import code, text, value
from tests.support.indexes import add_wheel, from_wheels
from tests.support.world import TOKEN, eventually

pytestmark = pytest.mark.slow

FORM = {
    "type": "object",
    "required": ["email"],
    "properties": {
        "email": {"type": "string", "format": "email", "title": "Email", "description": MARKUP},
        "seats": {"type": "integer", "minimum": 1, "default": 2, "title": "Seats"},
        "room": {"type": "string", "title": "Room", "oneOf": [{"const": "a", "title": "Attic"}, {"const": "b"}]},
        "extras": {"type": "array", "title": "Extras", "items": {"enum": ["tea", "cake"]}},
        "news": {"type": "boolean", "title": "Send news"},
        "note": {"type": "string"},
    },
}
QUESTION = {"method": "elicitation/create", "params": {"message": f"Who books? {MARKUP}", "requestedSchema": FORM}}


@pytest.fixture(scope="module")
def configure():
    def write(world):
        add_wheel(wheels := world.folder / "wheels", "1.0")
        servers = {"kid": world.child("kid", ask="append"), "packed": from_wheels(wheels)}
        world.configure(servers, {"profiles": {"member": {"allowPanel": True}}})

    return write


def start(daemon, action, token=TOKEN, **given):
    """Begins a job and leaves, as a page does that is reloaded. Gives its id."""
    headers = {"authorization": f"Bearer {token}"}
    with httpx2.stream("POST", f"{daemon.address}/{action}", json=given, headers=headers, trust_env=False) as response:
        return next(json.loads(line[6:])["job"] for line in response.iter_lines() if '"job"' in line)


def test_approvals_installs_and_questions_wait_in_one_place(page, daemon):
    daemon.open(page)
    for key in (MARKUP, "other"):
        assert code(daemon.editor.call("kid_append", {"key": key})) == "approval_required"
    assert code(daemon.terminal.call("packed_echo", {"text": "a"})) == "consent_required"
    job = start(daemon, "call", name="kid.ask", arguments=QUESTION)
    expect(page.get_by_role("link", name="Waiting 4")).to_be_visible()
    expect(page).to_have_title("(4) Servers · gateway")
    go_to(page, "Waiting")
    question = page.get_by_role("form", name="kid.ask")
    question.get_by_label("Email").fill("ada")
    check_looks(page, "waiting")

    approvals = page.get_by_role("form", name="kid.append")
    expect(approvals.first).to_contain_text("editor in shop")
    button(approvals.first, "Allow").dblclick()  # The next one moves under the pointer.
    expect(approvals).to_have_count(1)
    assert value(daemon.editor.call("kid_append", {"key": MARKUP}))["key"] == MARKUP
    button(approvals, "Deny").click()
    expect(approvals).to_have_count(0)
    assert code(daemon.editor.call("kid_append", {"key": "other"})) == "approval_declined"

    expect(question.get_by_label("Email")).to_have_value("ada")
    button(question, "Send").click()
    expect(question.get_by_role("alert")).to_contain_text("Email:")
    question.get_by_label("Email").fill("ada@example.org")
    question.get_by_label("Room").select_option(label="Attic")
    question.get_by_label("cake").check()
    button(question, "Send").click()
    content = {"email": "ada@example.org", "seats": 2, "room": "a", "extras": ["cake"], "news": False}
    assert daemon.act("resume", id=job)["done"]["value"] == [{"action": "accept", "content": content}]

    button(page.get_by_role("form", name="Install packed?"), "Download and install").click()
    expect(page.get_by_text("packed is installed.")).to_be_visible(timeout=120_000)
    assert text(daemon.terminal.call("packed_echo", {"text": "a"})) == "a"
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()


def test_a_job_shows_its_progress_and_only_the_owner_or_its_holder_cancels_it(page, daemon):
    call = {"name": "kid.sleep", "arguments": {"seconds": 200, "steps": 400}, "background": True}
    reference = value(daemon.editor.call("gateway_call_tool", call))["ref"]
    job = daemon.open(page, "waiting").get_by_role("listitem").filter(has_text="kid.sleep")
    expect(job).to_contain_text("editor in shop")
    expect(job.get_by_role("progressbar")).to_have_attribute("max", "400")
    check_looks(page, "jobs")

    token = daemon.world.json("tokens", "create", "guest", "--profile", "member")["token"]
    (theirs,) = daemon.act("waiting")["done"]["jobs"]
    own = start(daemon, "call", token, name="kid.append", arguments={})
    seen = eventually(lambda: (found := daemon.act("waiting", token)["done"])["questions"] and found)
    assert [one["id"] for one in seen["jobs"]] == [own]
    assert daemon.act("cancel", token, id=theirs["id"])["done"] == {"was_running": False}
    assert "no longer kept" in daemon.act("resume", id=own)["failed"]
    assert daemon.act("cancel", token, id=own)["done"] == {"was_running": True}

    button(page, "Cancel kid.sleep").click()
    expect(job).to_have_count(0)
    assert code(daemon.editor.call("gateway_read_result", {"ref": reference})) == "cancelled"
    eventually(lambda: daemon.world.events("kid", "cancelled"))


def test_a_question_of_the_pages_own_call_is_a_dialog_and_outlives_a_reload(page, daemon):
    daemon.open(page, "test?server=kid&tool=append")
    button(page, "Execute Tool").click()
    expect(page.get_by_role("dialog")).to_contain_text("kid.append")
    calls = len(daemon.world.events("kid", "call"))
    page.reload()
    page.evaluate("location.hash = '#/waiting'")
    other = daemon.open(page.context.new_page(), "waiting")
    button(other, "Allow").click()
    eventually(lambda: len(daemon.world.events("kid", "call")) == calls + 1)
    expect(button(page, "Allow")).to_have_count(0)


def test_a_script_still_answers_an_install_question_as_released(daemon):
    daemon.act("add", entries={"late": json.dumps({"command": "uvx", "args": ["never-installed"]})})
    headers, events = {"authorization": f"Bearer {TOKEN}"}, []
    request = {"json": {"name": "late"}, "headers": headers, "timeout": 60, "trust_env": False}
    with httpx2.stream("POST", f"{daemon.address}/install", **request) as response:
        for line in (line for line in response.iter_lines() if line.startswith("data: ")):
            events.append(event := json.loads(line[6:]))
            if "consent" in event:
                daemon.act("answer", id=event["id"], install=False)
    assert events[-1]["failed"].startswith("consent_declined")
