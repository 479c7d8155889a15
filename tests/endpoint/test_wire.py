"""What the stdio endpoint makes of unusual and wrong messages."""

import json
import subprocess

import pytest

from tests.support.client import RESERVED, RpcFailure, code, text, value
from tests.support.world import accept, eventually

ASK = {"name": "kid_ask", "arguments": {"method": "roots/list"}}


@pytest.fixture
def world(world):
    return world.configure({"kid": world.child("kid")})


def refusal(client, line, request_id):
    client.write_bytes(line + b"\n")
    with pytest.raises(RpcFailure) as failure:
        client.wait(request_id)
    return failure.value


def test_wrong_messages_are_refused_and_the_connection_goes_on(world):
    client = world.connect()
    assert refusal(client, b"not json", None).code == -32700
    assert refusal(client, b"[]", None).code == -32600
    assert refusal(client, b'{"id":"a","method":"tools/call","params":[1]}', "a").code == -32600
    assert refusal(client, b'{"id":"b","method":"tools/call","params":{}}', "b").code == -32602
    assert refusal(client, b'{"id":"c","method":"tasks/get"}', "c").code == -32601
    assert refusal(client, b'{"id":"d","method":"tools/list","params":{"cursor":"x"}}', "d").code == -32602
    assert "too_large" in str(refusal(client, b'{"id":"e","params":' + b"[" * 5000 + b"]" * 5000 + b"}", "e"))
    assert "64 MB" in str(refusal(client, b'{"id":"f","params":"' + b"x" * (65 << 20) + b'"}', "f"))
    assert text(client.call("kid_echo", {"text": "half \ud83d an emoji\u2028"})) == "half \ud83d an emoji\u2028"


def test_an_unknown_version_is_refused_with_the_supported_one(world):
    meta = {f"{RESERVED}protocolVersion": "2099-01-01", f"{RESERVED}clientCapabilities": {}}
    line = json.dumps({"id": "x", "method": "tools/list", "params": {"_meta": meta}}).encode()
    failure = refusal(world.connect(modern=True), line, "x")
    assert (failure.code, failure.data["supported"]) == (-32022, ["2026-07-28"])


def test_an_unknown_tool_names_the_nearest(world):
    with pytest.raises(RpcFailure, match="Did you mean kid_echo") as failure:
        world.connect().call("kid_ecko")
    assert failure.value.code == -32602


def test_overlapping_requests_may_share_an_id_and_a_progress_token(world):
    calls = [
        {
            "id": 1,
            "method": "tools/call",
            "params": {"name": "kid_sleep", "arguments": {"seconds": seconds, "steps": 1}},
        }
        for seconds in (0.2, 0.1)
    ]
    for call in calls:
        call["params"]["_meta"] = {"progressToken": "same"}
    world.run("servers", "refresh", "kid")
    script = "".join(json.dumps(one) + "\n" for one in [{"id": 0, "method": "initialize", "params": {}}, *calls])
    messages = [json.loads(line) for line in world.run("serve", stdin=script).stdout.splitlines()]
    assert sorted(text(one["result"]) for one in messages if one.get("id") == 1) == ["slept 0.1", "slept 0.2"]
    assert sorted(one["params"]["message"] for one in messages if "method" in one) == ["0.1 s", "0.2 s"]


def test_files_serve_as_standard_streams(world, tmp_path):
    (tmp_path / "in").write_text('{"id":1,"method":"ping"}')
    with (tmp_path / "in").open() as source, (tmp_path / "out").open("w") as target:
        subprocess.run([*world.program, "serve"], stdin=source, stdout=target, env=world.env, check=True)
    assert json.loads((tmp_path / "out").read_text()) == {"jsonrpc": "2.0", "id": 1, "result": {}}


def test_a_handle_resumes_only_its_own_request_and_only_once(world):
    client = world.connect(modern=True, answer=accept)
    parked = client.wait(client.send("tools/call", ASK))
    answers = {"inputResponses": dict.fromkeys(parked["inputRequests"], {"roots": []})}  # noqa: RUF024
    again = {**ASK, **answers, "requestState": parked["requestState"]}
    for forged in ({"name": "kid_echo"}, {"requestState": parked["requestState"] + "x"}):
        with pytest.raises(RpcFailure, match="requestState"):
            client.wait(client.send("tools/call", {**again, **forged}))
    assert value(client.wait(client.send("tools/call", again))) == [{"roots": []}]
    with pytest.raises(RpcFailure, match="used already"):
        client.wait(client.send("tools/call", again))


def test_a_client_is_asked_only_what_it_declared(world, modern):
    client = world.connect(modern=modern)
    assert value(client.request("tools/call", ASK))[0]["refused"]["code"] == -32601


def test_a_child_hears_that_the_roots_changed(world):
    client = world.connect(answer=accept)
    client.write({"method": "notifications/roots/list_changed"})
    assert eventually(lambda: world.events("kid", "roots/list_changed"))


def test_a_structured_list_is_wrapped_for_the_era_that_takes_only_objects(world, modern):
    world.configure({"kid": world.child("kid", "--era", "modern")})
    result = world.connect(modern=modern).call("kid_mirror", {"result": {"content": [], "structuredContent": [1]}})
    assert result["structuredContent"] == ([1] if modern else {"result": [1]})


def test_a_20_mb_result_passes_and_one_over_the_limit_fails(world):
    client = world.connect()
    assert len(text(client.call("kid_blob", {"size": 20_000_000}))) == 20_000_000
    assert code(client.call("kid_blob", {"size": 70_000_000})) == "too_large"
    assert text(client.call("kid_echo", {"text": "fine"})) == "fine"
