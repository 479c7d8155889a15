"""Whatever works against a server directly works through the gateway, for all four pairs of eras."""

import json

import pytest

from tests.support.client import RESERVED, RpcFailure, text, value
from tests.support.world import eventually

pytestmark = pytest.mark.slow

FORM = {"message": "Which?", "requestedSchema": {"type": "object", "properties": {}}}
ANSWERS = {
    "elicitation/create": {"action": "accept", "content": {"colour": "red"}},
    "sampling/createMessage": {"role": "assistant", "content": {"type": "text", "text": "hi"}, "model": "m"},
    "roots/list": {"roots": [{"uri": "file:///project"}]},
}


@pytest.fixture(params=["legacy", "modern"], ids=["legacy child", "modern child"])
def client(request, world, modern):
    world.configure({"kid": world.child("kid", "--era", request.param, "--instructions", "Always greet first.")})
    return world.connect(modern=modern, answer=lambda method, params: ANSWERS[method])


def test_results_errors_and_unknown_fields_pass_whole(client):
    image = {"type": "image", "data": "AAAA", "mimeType": "image/png", "future": 1}
    sent = {"content": [image], "structuredContent": {"n": 2**70}, "novel": [None], "_meta": {"x/y": "z"}}
    result = client.call("kid_mirror", {"result": sent})
    assert result.pop("resultType", None) == ("complete" if client.modern else None)
    assert bool(result["_meta"].pop(f"{RESERVED}serverInfo", None)) == client.modern
    assert result == sent

    with pytest.raises(RpcFailure, match="No luck") as failure:
        client.call("kid.mirror", {"error": {"code": 7, "message": "No luck", "data": {"why": "rain"}}})
    assert (failure.value.code, failure.value.data) == (7, {"why": "rain"})

    meta = value(client.call("kid_inspect", traceparent="00-abc", **{"gateway/caller": "boss"}))["params"]["_meta"]
    assert meta["traceparent"] == "00-abc"
    assert "gateway/caller" not in meta
    assert "Always greet first." in client.hello["instructions"]
    assert "extensions" not in client.hello["capabilities"]


def test_prompts_resources_and_completions_reach_their_server(client):
    assert [prompt["name"] for prompt in client.request("prompts/list")["prompts"]] == ["kid_greet"]
    prompt = client.request("prompts/get", {"name": "kid_greet", "arguments": {"who": "Ada"}})
    assert prompt["messages"][0]["content"]["text"] == "greet Ada from kid"

    assert [one["uri"] for one in client.request("resources/list")["resources"]] == ["note://shared", "note://kid"]
    assert client.request("resources/templates/list")["resourceTemplates"][0]["uriTemplate"] == "item://kid/{id}"
    read = client.request("resources/read", {"uri": "item://kid/7"})
    assert read["contents"] == [{"uri": "item://kid/7", "text": "item://kid/7 of kid"}]
    assert ("ttlMs" in read) == client.modern
    with pytest.raises(RpcFailure) as failure:
        client.request("resources/read", {"uri": "item://kid/missing"})
    assert failure.value.code == (-32602 if client.modern else -32002)

    asked = {"ref": {"type": "ref/prompt", "name": "kid_greet"}, "argument": {"name": "who", "value": "A"}}
    assert json.loads(client.request("completion/complete", asked)["completion"]["values"][0])["name"] == "greet"


def test_questions_of_every_kind_reach_the_client_over_several_rounds(client):
    for method, answer in ANSWERS.items():
        assert value(client.call("kid_ask", {"method": method, "params": FORM, "times": 2})) == [answer, answer]
    wrapped = {"name": "kid.ask", "arguments": {"method": "roots/list"}}
    assert value(client.call("gateway_call_tool", wrapped)) == [ANSWERS["roots/list"]]


def test_a_visit_has_an_id_only_in_the_era_that_knows_one(client):
    client.call("kid_ask", {"method": "elicitation/create", "params": {"mode": "url", "url": "https://example.com"}})
    assert ("elicitationId" in client.questions[0]["params"]) == (not client.modern)


def test_progress_and_logs_reach_the_caller(client):
    client.call("kid_sleep", {"seconds": 0, "steps": 2}, progressToken="mine")
    assert [(one["progressToken"], one["progress"]) for one in client.heard("progress")] == [("mine", 0), ("mine", 1)]

    if client.modern:
        client.call("kid_log")
        client.call("kid_log", **{f"{RESERVED}logLevel": "warning"})
    else:
        client.request("logging/setLevel", {"level": "warning"})
        client.call("kid_log")
    assert client.heard("message") == [{"level": "error", "data": "an error line"}]


def test_a_cancelled_call_is_cancelled_in_the_child_and_never_answered(client, world):
    slow = client.start("kid_sleep", {"seconds": 60})
    eventually(lambda: world.events("kid", "call"))
    client.cancel(slow)
    eventually(lambda: world.events("kid", "cancelled"))
    assert text(client.call("kid_echo", {"text": "next"})) == "next"
    assert not client.has_reply(slow)


def test_a_new_tool_is_announced_and_callable(client):
    listen_id = client.listen(toolsListChanged=True)
    client.call("kid_grow")
    heard = client.await_notification("tools/list_changed")
    assert heard.get("_meta", {}).get(f"{RESERVED}subscriptionId") == listen_id
    assert "kid_grown" in client.tools()
    assert value(client.call("kid_grown"))["tool"] == "grown"
    assert not client.heard("prompts/list_changed")


def test_a_subscription_outlives_a_crash_and_ends_when_asked(client, world):
    listen_id = client.listen(resourceSubscriptions=["note://kid"])
    client.call("kid_touch", {"uri": "note://kid"})
    assert client.await_notification("resources/updated")["uri"] == "note://kid"

    client.call("kid_crash")
    eventually(lambda: client.call("kid_touch", {"uri": "note://kid"}) and len(client.heard("resources/updated")) > 1)

    client.cancel(listen_id) if client.modern else client.request("resources/unsubscribe", {"uri": "note://kid"})
    eventually(lambda: world.events("kid", "unsubscribed") or world.events("kid", "cancelled"))
