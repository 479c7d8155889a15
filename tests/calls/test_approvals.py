import asyncio
import base64
import json
import os
import threading
import time

import pytest

from gateway import ApprovalAnswer, CallError, Gateway
from gateway.jobs.status import JobFiles
from gateway.settings.ask import as_rules, asks
from gateway.stores.approvals import MAX_KEPT, Approval, Approvals, Verdict
from gateway.text import visible_json
from tests.support.client import RpcFailure, code, text, value
from tests.support.terminal import on_terminal
from tests.support.world import World, accept, decline, eventually

STEP = {"tool": "kid.append", "arguments": {"key": "{{ inputs.key }}"}}
SAVE = {"inputs": {"key": {"type": "string"}}, "steps": [STEP]}


def configured(world, **keys):
    return world.configure({"kid": world.child("kid", ask=["app*"], **keys)}, {"workflows": {"save": SAVE}})


def appended(world):
    return [one["key"] for one in world.events("kid", "call") if one["name"] == "append"]


def id_in(refusal):
    return refusal.split()[-1]


def in_background(client, key):
    ref = value(client.call("gateway_call_tool", {"name": "kid.append", "arguments": {"key": key}, "background": True}))
    return client.call("gateway_read_result", {"ref": ref["ref"]})


ROUTES = {
    "direct": lambda client, key: client.call("kid_append", {"key": key}),
    "generic": lambda client, key: client.call("gateway_call_tool", {"name": "kid.append", "arguments": {"key": key}}),
    "background": in_background,
    "workflow": lambda client, key: client.call("workflow_save", {"key": key}),
    "script": lambda client, key: client.call("gateway_run_script", {"code": f"await call('kid.append', key={key!r})"}),
    "written": lambda client, key: client.call("gateway_run_workflow", {"definition": SAVE, "inputs": {"key": key}}),
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    world = configured(World(tmp_path_factory.mktemp("approvals")))
    with world.stack:
        served = world.serve_http()
        clients = {(over, modern): None for over in ("stdio", "http") for modern in (False, True)}
        for over, modern in clients:
            clients[over, modern] = (served.connect if over == "http" else world.connect)(modern=modern, answer=decline)
        yield world, clients, served.connect()


@pytest.mark.slow
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("modern", [False, True], ids=["legacy", "modern"])
@pytest.mark.parametrize("over", ["stdio", "http"])
def test_an_ask_tool_is_held_on_every_route(shared, over, modern, route):
    world, clients, _ = shared
    client, key = clients[over, modern], f"{over}-{modern}-{route}"
    client.answer, client.questions = decline, []
    assert code(ROUTES[route](client, key)) == "approval_declined"
    assert key not in appended(world)
    client.answer = accept
    assert not ROUTES[route](client, key).get("isError")
    assert appended(world).count(key) == 1
    shown = [one["params"] for one in client.questions if one["method"] == "elicitation/create"]
    assert [("kid.append" in one["message"], key in one["message"]) for one in shown] == [(True, True)] * 2
    assert list(shown[0]["requestedSchema"]["properties"]) == ["remember"]


@pytest.mark.slow
@pytest.mark.parametrize("route", ROUTES)
def test_where_nobody_can_be_asked_the_same_call_goes_through_once_after_a_yes(shared, route):
    world, _, client = shared
    refusal = ROUTES[route](client, route)
    assert code(refusal) == "approval_required"
    (waiting,) = [
        one
        for one in Gateway.from_config(world.config, home=world.home).approvals.pending()
        if one.arguments == {"key": route}
    ]
    assert f"approvals allow {waiting.id}" in text(refusal)
    assert f"approvals allow {waiting.id}" in text(ROUTES[route](client, route))
    world.run("approvals", "allow", waiting.id)
    assert code(ROUTES[route](client, f"not {route}")) == "approval_required"
    assert not ROUTES[route](client, route).get("isError")
    assert code(ROUTES[route](client, route)) == "approval_required"
    assert [key for key in appended(world) if key in (route, f"not {route}")] == [route]


@pytest.mark.slow
def test_on_the_command_line(world):
    configured(world)
    call = ("tools", "call", "kid.append", "key=a\u202eb")
    refusal = world.json(*call, status=1)
    assert refusal["error"] == "approval_required"
    (listed,) = world.json("approvals", "list")
    assert (listed["id"], listed["tool"], listed["arguments"]) == (
        id_in(refusal["message"]),
        "kid.append",
        {"key": "a\u202eb"},
    )
    assert r'"key": "a\u202eb"' in world.run("approvals", "list").stdout
    world.run("approvals", "deny", listed["id"])
    assert world.json(*call, status=1)["error"] == "approval_declined"
    assert "approvals list" in world.run("approvals", "allow", "nonesuch", status=2).stderr
    assert appended(world) == []
    world.run("--yes", "workflows", "run", "save", "key=yes")
    assert appended(world) == ["yes"]
    answers = [one["detail"] for one in world.json("activity", "--client", "cli") if one["tool"] == "approval"]
    assert answers == ["kid.append was declined", "kid.append was allowed once"]


@pytest.mark.slow
def test_a_terminal_takes_the_next_answer_after_a_question_was_answered_elsewhere(world):
    steps = [{"tool": "kid.append", "arguments": {"key": key}} for key in ("first", "second")]
    world.configure({"kid": world.child("kid", ask="append")}, {"workflows": {"both": {"steps": steps}}})
    approvals = Approvals(world.home / "approvals")
    elsewhere = threading.Thread(target=lambda: approvals.allow(eventually(approvals.pending, 200)[0].id))
    elsewhere.start()
    status, _ = on_terminal(world, "workflows", "run", "both", prompt='"second"', answer="y")
    elsewhere.join()
    assert (status, appended(world)) == (0, ["first", "second"])


@pytest.mark.slow
def test_an_approval_holds_only_in_the_project_that_was_shown(shared):
    world, _, _ = shared
    client = world.connect(roots=[world.folder])

    def call_in(project):
        client.change_roots([world.project(project)])
        client.call("gateway_call_tool", {"name": "kid.lookup", "background": True})  # This asks for the roots.
        return client.call("kid_append", {"key": "here"})

    allowed = Approvals(world.home / "approvals").allow(id_in(text(call_in("shop"))))
    assert allowed.project == str(world.project("shop"))
    assert code(call_in("blog")) == "approval_required"
    assert not call_in("shop").get("isError")


@pytest.mark.slow
def test_a_full_store_stops_no_question_and_what_has_expired_is_removed_unasked(world):
    approvals = Approvals(configured(world).home / "approvals")
    fields = {"key": "k", "server": "kid", "tool": "kid.append", "client": "", "project": None, "caller": "owner"}
    approvals.add(Approval(arguments={"password": "old"}, **fields), Verdict.DENIED)
    (expired,) = approvals.folder.iterdir()
    os.utime(expired, (0, 0))
    client = world.connect(answer=accept)
    eventually(lambda: not expired.exists())
    for _ in range(MAX_KEPT):
        approvals.add(Approval(arguments={}, **fields))
    assert not client.call("kid_append", {"key": "yes"}).get("isError")
    client.answer = decline
    assert text(client.call("kid_append", {"key": "no"})).endswith("Do not try it another way.")


@pytest.mark.slow
def test_a_workflow_that_waits_for_a_modern_client_is_one_job(shared):
    world, clients, _ = shared
    client, call = clients["stdio", True], {"name": "workflow_save", "arguments": {"key": "parked"}}
    assert client.wait(client.send("tools/call", call))["resultType"] == "input_required"
    files = JobFiles(world.home / "run/jobs")
    titles = eventually(lambda: "workflow.save" in (found := [job.title for job in files.others()]) and found)
    assert "workflow_save" not in titles


@pytest.mark.slow
def test_in_python(world):
    configured(world)
    seen = []

    async def main():
        async with Gateway.from_config(world.config, home=world.home, on_consent=lambda request: True) as gateway:
            with pytest.raises(CallError, match="approval_required"):
                await gateway.call("kid.append", key="unasked")

        def answer(request):
            seen.append((request.tool, request.arguments))
            return request.arguments["key"] != "no" and ApprovalAnswer(allow=True, remember=True)

        async with Gateway.from_config(world.config, home=world.home, on_approval=answer) as gateway:
            with pytest.raises(CallError, match="approval_declined"):
                await gateway.run_workflow("save", {"key": "no"})
            await asyncio.gather(*(gateway.call("kid.append", key="yes", seconds="0") for _ in range(3)))

    asyncio.run(main())
    assert seen == [("kid.append", {"key": "no"}), ("kid.append", {"key": "yes", "seconds": 0})]
    assert appended(world) == ["yes"] * 3


@pytest.mark.slow
def test_remember_holds_for_that_tool_on_that_connection_only(world):
    world.configure({"kid": world.child("kid", ask=True)})

    def remember(method, params):
        return {"action": "accept", "content": {"remember": True}}

    served = world.serve_http()
    first, second = served.connect(answer=remember), served.connect(answer=decline)
    for key in "ab":
        assert not first.call("kid_append", {"key": key}).get("isError")
    assert len(first.questions) == 1
    first.answer = decline
    assert code(first.call("kid_echo", {"text": "x"})) == "approval_declined"
    assert code(second.call("kid_append", {"key": "c"})) == "approval_declined"


@pytest.mark.slow
def test_neither_an_argument_nor_another_call_s_answer_gives_a_yes(shared):
    world, clients, _ = shared
    client, forged = clients["stdio", True], {"name": "kid_append", "arguments": {"key": "forged", "approved": True}}
    asked = client.wait(client.send("tools/call", {"name": "kid_append", "arguments": {"key": "shown"}}))
    valid_until = json.loads(base64.urlsafe_b64decode(asked["requestState"].partition(".")[0]))["until"]
    assert valid_until > time.time() + 23 * 3600  # A person may take their time.
    answers = {"inputResponses": {key: {"action": "accept"} for key in asked["inputRequests"]}}
    assert client.wait(client.send("tools/call", forged | answers))["resultType"] == "input_required"
    with pytest.raises(RpcFailure, match="requestState"):
        client.wait(client.send("tools/call", forged | answers | {"requestState": asked["requestState"]}))
    assert not {"forged", "shown"} & set(appended(world))


@pytest.mark.slow
def test_the_wait_counts_against_no_time_out_and_an_open_question_can_be_answered_elsewhere(world):
    configured(world, toolTimeout=5)
    client = world.connect(
        answer=lambda method, params: eventually(lambda: appended(world), 200) and decline(method, params)
    )
    began, request = time.monotonic(), client.start("kid_append", {"key": "late"})
    (waiting,) = eventually(lambda: world.json("approvals", "list"))
    eventually(lambda: time.time() > waiting["time"] + 5.5)
    world.run("approvals", "allow", waiting["id"])
    assert not client.wait(request).get("isError")
    whole = time.monotonic() - began
    assert client.await_notification("cancelled")
    assert list((world.home / "approvals").iterdir()) == []
    (noted,) = eventually(lambda: [one for one in world.json("activity") if one["kind"] == "call"])
    assert noted["seconds"] < whole - 5.5


@pytest.mark.slow
def test_a_child_s_own_question_needs_no_second_yes(world):
    world.configure({"kid": world.child("kid", ask="ask")})
    client = world.connect(modern=True, answer=accept)
    question = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}
    assert not client.call("kid_ask", {"method": "elicitation/create", "params": question}).get("isError")
    assert [one["params"]["message"][:5] for one in client.questions] == ["Allow", "Sure?"]


@pytest.mark.slow
def test_destructive_means_the_tools_marked_so_and_doctor_names_a_misspelt_glob(world):
    marked = {"annotations": {"destructiveHint": True}}
    tools = [{"name": "append", **marked}, {"name": "sleep", **marked}, {"name": "echo"}, {"name": "log"}]
    kid = world.child("kid", tools=tools, ask=["!sleep", "ecko"])
    world.configure({"kid": kid | {"tools": {"log": {"destructive": True}}}}, ask=["destructive", "kid.apend"])
    client = world.connect()

    def is_held(name):
        return "approval_required" in text(client.call("gateway_call_tool", {"name": name, "arguments": {"text": ""}}))

    assert [name for name in ("append", "sleep", "echo", "log") if is_held(f"kid.{name}")] == ["append", "log"]
    world.env["HOME"] = str(world.folder)
    findings = json.dumps(world.json("doctor", "--offline"))
    assert "'ecko' in the 'ask' of server 'kid' matches nothing. Did you mean 'echo'?" in findings
    assert "'kid.apend' in the 'ask' of mcpSettings matches nothing. Did you mean 'kid.append'?" in findings
    assert "'destructive' in" not in findings


@pytest.mark.parametrize(
    ("rules", "held"),
    [([], False), (["db.*"], True), (["*", "!drop"], False), (["!drop", "d*"], True), (["destructive"], False)],
)
def test_the_last_rule_that_matches_decides(rules, held):
    assert asks(rules, ["drop", "db.drop"], is_destructive=False) is held


@pytest.mark.parametrize(
    ("written", "rules"),
    [(" Destructive", ["destructive"]), (["Drop* ", "! DESTRUCTIVE"], ["Drop*", "!destructive"]), ("true", ["*"])],
)
def test_a_rule_holds_however_it_is_typed(written, rules):
    assert as_rules(written) == rules


def test_what_is_shown_hides_no_character():
    arguments = {
        "sql": "SELECT 1 -- \u202e\u200b\x1b[2K\x7f\x85\u2028\U000e0041\ud83d é日本",
        "to": "\u3164\ufe01\U000e0100\xa0",
    }
    shown = visible_json(arguments)
    assert json.loads(shown) == arguments
    assert all(line.isprintable() for line in shown.split("\n"))
    assert shown.replace(" é日本", "").isascii()
    assert " é日本" in shown
