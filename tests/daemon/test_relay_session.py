"""What a relay makes of the lines that pass it, without a daemon."""

import json
import subprocess
import sys

from hypothesis import given
from hypothesis import strategies as st

from gateway.cli import _relay_options
from gateway.daemon.session import Session
from gateway.protocol.codec import dumps

IDS = st.integers() | st.text(st.characters(codec="utf-8"), max_size=6)


def line(**message):
    return dumps({"jsonrpc": "2.0", **message}) + b"\n"


def session_after(*messages):
    session = Session()
    for message in messages:
        session.from_client(line(**message))
    return session


@given(st.dictionaries(IDS, st.sampled_from(["open", "answered", "failed", "cancelled"]), max_size=8))
def test_exactly_the_calls_in_flight_are_failed(fates):
    session = session_after(*({"id": one, "method": "tools/call", "params": {}} for one in fates))
    for request_id, fate in fates.items():
        if fate == "cancelled":
            session.from_client(line(method="notifications/cancelled", params={"requestId": request_id}))
        elif fate != "open":
            assert session.from_daemon(line(id=request_id, **{"result" if fate == "answered" else "error": {}}))
    assert [json.loads(told)["id"] for told in session.after_loss()] == [one for one in fates if fates[one] == "open"]
    assert not session.after_loss()


@given(st.binary(max_size=30) | st.sampled_from([b"[]", b'{"id":[],"method":1}', b'{"id":{}}', b"[" * 100_000]))
def test_what_is_no_message_is_left_to_the_daemon(data):
    session = Session()
    assert (session.from_client(data), session.is_waiting) == (None, False)


def test_only_what_still_holds_is_replayed_and_its_answers_stay_with_the_relay():
    session = session_after(
        {"id": 1, "method": "initialize", "params": {}},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "resources/subscribe", "params": {"uri": "a"}},
        {"id": 3, "method": "resources/subscribe", "params": {"uri": "b"}},
        {"id": 4, "method": "resources/unsubscribe", "params": {"uri": "a"}},
    )
    for request_id in range(1, 5):
        session.from_daemon(line(id=request_id, result={}))
    hello, _, subscription = map(json.loads, session.replay())
    assert (hello["method"], subscription["params"]) == ("initialize", {"uri": "b"})
    assert not session.from_daemon(line(id=hello["id"], result={}))


def test_an_unanswered_handshake_is_repeated_and_an_open_question_is_withdrawn():
    session = session_after({"id": 7, "method": "initialize", "params": {}})
    session.from_daemon(line(id=1, method="elicitation/create", params={}))
    assert [json.loads(told)["params"] for told in session.after_loss()] == [{"requestId": 1}]
    assert [json.loads(again)["id"] for again in session.replay()] == [7]


def test_only_a_plainly_right_command_line_takes_the_short_way():
    assert _relay_options(["--config=a", "serve", "--shared", "--expose", "search"]) == {
        "--config": "a",
        "--expose": "search",
    }
    others = (["--help"], ["--expose", "x"], ["--reply-within", "-1"], ["--transport", "http"], ["--home"])
    assert [_relay_options(["serve", "--shared", *words]) for words in others] == [None] * 5


def test_the_relay_imports_next_to_nothing():
    script = "import sys, gateway.cli, gateway.daemon.relay; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not imported & {"asyncio", "pydantic", "typer", "logging", "dataclasses", "subprocess", "filelock"}
