import json
import socket
import threading
from urllib.parse import urlsplit

import httpx2
import psutil
import pytest

from tests.support.client import MODERN, RESERVED, RpcFailure, text, value
from tests.support.world import TOKEN, World, accept, eventually

pytestmark = pytest.mark.slow

INITIALIZE = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}
ENVELOPE = {f"{RESERVED}protocolVersion": MODERN, f"{RESERVED}clientCapabilities": {}}
BEARER = {"authorization": f"Bearer {TOKEN}"}


def post(served, headers, message=INITIALIZE):
    return httpx2.post(served.url, json=message, headers=headers, trust_env=False)


@pytest.fixture
def served(world):
    return world.configure({"kid": world.child("kid")}, corsOrigins=["https://app.example"]).serve_http()


def test_only_the_token_the_host_and_a_listed_origin_get_in(served):
    assert post(served, BEARER).status_code == 200
    assert post(served, {}).status_code == 401
    assert post(served, {"authorization": "Bearer wrong"}).headers["www-authenticate"].startswith("Bearer")
    assert post(served, {**BEARER, "host": "evil.example"}).status_code == 421
    for origin in ("https://evil.example", "null", "http://localhost:1"):
        assert post(served, {**BEARER, "origin": origin}).status_code == 403
    listed = post(served, {**BEARER, "origin": "https://app.example"})
    assert listed.headers["access-control-allow-origin"] == "https://app.example"
    assert httpx2.get(f"{served.address}/health", trust_env=False).json() == {"status": "ok", "service": "gateway"}
    assert post(served, {**BEARER, "content-type": "text/plain"}).status_code == 415


def test_the_token_is_made_once_and_kept_private(world):
    del world.env["GATEWAY_TOKEN"]
    served = world.configure({}).serve_http()
    token = world.json("token")["token"]
    assert "gateway_search_tools" in served.connect(token).tools()
    assert token not in world.stderr
    assert (world.home / "owner-token.json").stat().st_mode & 0o077 == 0


def test_no_auth_is_for_loopback_and_a_taken_port_is_explained(world):
    served = world.configure({}).serve_http("--no-auth")
    assert post(served, {}).status_code == 200
    assert post(served, {"origin": "chrome-extension://abc"}).status_code == 401
    serve = ["serve", "--transport", "streamable-http"]
    assert "--no-auth" in world.run(*serve, "--no-auth", "--host", "0.0.0.0", status=2).stderr
    assert "another --host or --port" in world.run(*serve, "--port", urlsplit(served.url).port, status=1).stderr


def test_modern_headers_must_agree_with_the_body(served):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "kid_echo", "_meta": ENVELOPE}}
    headers = {**BEARER, "mcp-protocol-version": MODERN, "mcp-method": "tools/call", "mcp-name": "kid_crash"}
    refused = post(served, headers, message)
    assert (refused.status_code, refused.json()["error"]["code"]) == (400, -32020)


def test_a_session_gets_changes_on_its_stream_and_can_be_ended(served):
    client = served.connect()
    client.open_stream()
    client.call("kid_grow")
    client.await_notification("tools/list_changed")
    assert client.http.delete(served.url).status_code == 200
    with pytest.raises(RpcFailure, match="session has ended"):
        client.tools()


def test_closing_a_modern_response_cancels_the_call(served, world):
    params = {"name": "kid_sleep", "arguments": {"seconds": 60}, "_meta": ENVELOPE}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    address = urlsplit(served.url)
    fields = {**BEARER, "host": address.netloc, "content-type": "application/json", "content-length": len(body)}
    fields |= {"mcp-protocol-version": MODERN, "mcp-method": "tools/call", "mcp-name": "kid_sleep"}
    head = "".join(f"{name}: {field}\r\n" for name, field in fields.items())
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(f"POST /mcp HTTP/1.1\r\n{head}\r\n{body}".encode())
        eventually(lambda: world.events("kid", "call"))
    assert eventually(lambda: world.events("kid", "cancelled"))


def test_clients_with_the_same_ids_and_tokens_get_their_own(served, modern):
    clients = {seconds: served.connect(modern=modern) for seconds in (0.3, 0.2)}
    ids = {s: client.start("kid_sleep", {"seconds": s, "steps": 1}, progressToken=1) for s, client in clients.items()}
    for seconds, client in clients.items():
        assert text(client.wait(ids[seconds])) == f"slept {seconds}"
        assert [one["message"] for one in client.heard("progress")] == [f"{seconds} s"]


def test_a_question_goes_to_the_caller_and_is_refused_when_that_is_a_guess(served, world, modern):
    asker, bystander = served.connect(modern=modern, answer=accept), served.connect(answer=accept)
    question = {"method": "elicitation/create"}
    assert value(asker.call("kid_ask", question))[0]["action"] == "accept"

    slow = bystander.start("kid_sleep", {"seconds": 60})
    eventually(lambda: len(world.events("kid", "call")) == 2)
    assert "several clients" in value(asker.call("kid_ask", question))[0]["refused"]["message"]
    assert not bystander.questions
    bystander.cancel(slow)


def test_a_hundred_vanished_clients_share_one_child(served, world):
    def visit(number):
        client = served.connect(modern=number % 2)
        pids.add(value(client.call("kid_inspect"))["pid"])
        client.close()

    pids = set()
    served.connect().tools()
    visit(0)
    eventually(lambda: world.json("activity"))  # Its store is opened just after the first call, and stays open.
    before = psutil.Process(served.process.pid).num_fds()
    visits = [threading.Thread(target=visit, args=(number,)) for number in range(100)]
    [thread.start() for thread in visits]
    [thread.join() for thread in visits]
    assert len(pids) == 1
    assert eventually(lambda: psutil.Process(served.process.pid).num_fds() <= before + 2)


def test_a_call_in_flight_finishes_after_sigterm(served, world):
    client = served.connect()
    client.open_stream()
    slow = client.start("kid_sleep", {"seconds": 1})
    eventually(lambda: world.events("kid", "call"))
    assert served.stop() == 0
    assert text(client.wait(slow)) == "slept 1"


def test_match_runs_a_process_for_each_era_and_auto_runs_one(world):
    entries = {protocol: world.child(protocol, "--era", "both", protocol=protocol) for protocol in ("match", "auto")}
    served = world.configure(entries).serve_http()
    clients = [served.connect(), served.connect(modern=True)]
    for server, count in (("match", 2), ("auto", 1)):
        assert len({value(client.call(f"{server}_inspect"))["pid"] for client in clients}) == count


@pytest.mark.parametrize("protocol", ["legacy", "modern"])
def test_a_remote_child_works_and_is_met_again_after_it_restarts(world, modern, protocol):
    far = World(world.folder / "far")
    world.stack.enter_context(far.stack)
    remote = far.configure({"kid": far.child("kid")}).serve_http()
    world.env["FAR_TOKEN"] = TOKEN
    entry = {"url": remote.url, "headers": {"Authorization": "Bearer ${FAR_TOKEN}"}, "protocol": protocol}
    client = world.configure({"far": entry}).connect(modern=modern, answer=accept)

    assert len(text(client.call("far_kid_blob", {"size": 3_000_000}))) == 3_000_000
    assert value(client.call("far_kid_ask", {"method": "elicitation/create"}))[0]["action"] == "accept"
    client.call("far_kid_sleep", {"seconds": 0, "steps": 2}, progressToken=5)
    assert len(client.heard("progress")) == 2

    remote.stop()
    far.serve_http(port=urlsplit(remote.url).port)
    assert value(client.call("far_kid_append"))["serial"] == 1
    assert [call["name"] for call in far.events("kid", "call")].count("append") == 1
    assert TOKEN not in "".join(path.read_text(errors="replace") for path in world.home.rglob("*.*"))
