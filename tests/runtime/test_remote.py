"""Remote servers that restart, chatter and stall."""

import json
import queue
import threading

import pytest

from tests.servers.support.site import Reply, Site
from tests.support.client import RpcFailure, code, text
from tests.support.world import eventually

pytestmark = pytest.mark.slow

EVENTS = {"Content-Type": "text/event-stream"}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "far", "version": "1"}}
NOISE = 'data: ping\n\n: comment\n\ndata:\n\ndata: "ping"\n\ndata: {"type": "ping"}\n\nevent: ping\ndata: 1\n\n'


def refusal(status, message, error_code=-32000):
    return Reply(json.dumps({"jsonrpc": "2.0", "id": None, "error": {"code": error_code, "message": message}}), status)


class Far:
    """A legacy server on both transports. Its one tool tells the number of its session."""

    def __init__(self, site):
        self.session, self.calls, self.noise = 0, 0, ""
        self.to_strangers = Reply(status=404)
        self.interfere = lambda message: None
        self.test_is_over = threading.Event()
        self._events = queue.Queue()
        self.urls = {"http": site.add("/mcp", self._streamable), "sse": site.add("/sse", self._stream)}
        site.add("/messages", self._message)

    def connect(self, world, transport="http", **keys):
        return world.configure({"far": {"url": self.urls[transport], "type": transport, **keys}}).connect()

    def never_answer(self):
        self.test_is_over.wait()
        return Reply(status=503)

    def forget_stream(self):
        """As when a proxy drops it without telling either end."""
        self._events = queue.Queue()

    def _streamable(self, request):
        if request.method != "POST":
            return Reply(status=405)
        message = json.loads(request.body)
        if message["method"] != "initialize" and request.headers["mcp-session-id"] != str(self.session):
            return self.to_strangers
        if reply := self.interfere(message) or ("id" not in message and Reply(status=202)):
            return reply
        return Reply(self._answer(message), headers={**EVENTS, "mcp-session-id": self.session})

    def _stream(self, request):
        self._events = queue.Queue()
        self._events.put(b"event: endpoint\ndata: /messages\n\n")
        return Reply(iter(self._events.get, None), headers=EVENTS)

    def _message(self, request):
        if reply := self.interfere(message := json.loads(request.body)):
            return reply
        if "id" in message:
            self._events.put(self._answer(message).encode())
        return Reply(status=202)

    def _answer(self, message):
        self.session += message["method"] == "initialize"
        self.calls += message["method"] == "tools/call"
        results = {
            "initialize": HELLO,
            "tools/list": {"tools": [{"name": "session", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": str(self.session)}]},
        }
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": results.get(message["method"], {})}
        return f"{self.noise}data: {json.dumps(reply)}\n\n"


@pytest.fixture
def far():
    with Site() as site:
        yield (far := Far(site))
        far.test_is_over.set()


def session(client):
    result = client.call("far_session")
    assert not result.get("isError"), text(result)
    return int(result["content"][0]["text"])


def test_a_restarted_server_is_initialised_again_however_it_refuses_the_old_session(world, far):
    client = far.connect(world)
    session(client)
    for far.to_strangers in (
        refusal(400, "Bad Request: Server not initialized"),
        refusal(400, "Bad Request: No valid session ID provided"),
        Reply("Bad Request", 400),
        Reply("Unauthorized: Session not found", 401),
        Reply("Unexpected message, expect initialize request", 422),
        Reply(status=404),
    ):
        far.session, calls = far.session + 1, far.calls
        assert (session(client), far.calls) == (far.session, calls + 1)

    far.session, far.to_strangers = far.session + 1, Reply("Internal Server Error", 500)
    assert code(client.call("far_session")) == "server_exited"  # It may have run, so it is not sent again.
    assert session(client) == far.session


def test_the_refusal_of_one_request_leaves_the_session_alone(world, far):
    client = far.connect(world)
    first = session(client)
    for refusals in (
        {"tools/call": refusal(400, "session_name is too long", -32602)},
        {"tools/call": refusal(400, "session_name is too long", -32602), "ping": refusal(400, "Unknown", -32601)},
    ):
        far.interfere = lambda message, refusals=refusals: refusals.get(message["method"])
        with pytest.raises(RpcFailure, match="too long"):
            client.call("far_session")
    far.interfere = lambda message: None
    assert session(client) == first


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_events_that_are_no_messages_are_skipped(world, far, transport):
    far.noise = NOISE
    client = far.connect(world, transport)
    assert session(client) == session(client)
    far.noise = "".join(f'data: {{"jsonrpc": "2.0", "id": {number}, "result": {{\n\n' for number in range(20))
    with pytest.raises(RpcFailure, match="not valid JSON"):
        client.call("far_session")


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_what_a_server_leaves_unanswered_holds_up_no_later_call(world, far, transport):
    stalled = []

    def stall(message):
        if message["method"].startswith("notifications/") or message.get("params", {}).get("arguments"):
            stalled.append(message["method"])
            return far.never_answer()
        return None

    far.interfere = stall
    client = far.connect(world, transport, startTimeout=600)
    first = session(client)
    call = client.start("far_session", {"stall": True})
    eventually(lambda: "tools/call" in stalled)
    client.cancel(call)
    eventually(lambda: "notifications/cancelled" in stalled)
    assert session(client) == first


def test_a_dead_stream_of_replies_is_replaced(world, far):
    client = far.connect(world, "sse", toolTimeout=2, startTimeout=4)

    def session_if_it_answers():
        return not client.call("far_session").get("isError") and far.session

    first = eventually(session_if_it_answers, seconds=120)
    far.forget_stream()
    assert code(client.call("far_session")) == "timeout"
    assert eventually(session_if_it_answers, seconds=120) > first
