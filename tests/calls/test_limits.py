import time

import pytest

from tests.support.client import code, text, value
from tests.support.world import eventually

pytestmark = pytest.mark.slow


def test_wrong_arguments_never_reach_the_child(world):
    client = world.configure({"kid": world.child("kid")}).connect()
    refused = client.call("kid_echo", {"text": 5})
    assert code(refused) == "invalid_arguments"
    assert "'text'" in text(refused)
    assert '"required":["text"]' in text(refused)
    assert not world.events("kid", "call")


def test_a_slow_call_times_out_is_cancelled_and_frees_its_slot(world):
    client = world.configure({"kid": world.child("kid", toolTimeout=1, maxConcurrentCalls=1)}).connect()
    assert code(client.call("kid_sleep", {"seconds": 60})) == "timeout"
    eventually(lambda: world.events("kid", "cancelled"))
    assert text(client.call("kid_echo", {"text": "mine"})) == "mine"


def test_progress_a_slow_start_and_a_slow_person_do_not_use_up_the_time(world, modern):
    def ponder(method, params):
        time.sleep(1.3)
        return {"roots": []}

    world.configure({"kid": world.child("kid", "--start-delay", "1.2")}, toolTimeout=1, autoDiscoverTools=False)
    client = world.connect(modern=modern, answer=ponder)
    assert text(client.call("kid_sleep", {"seconds": 1.5, "steps": 15})) == "slept 1.5"
    assert value(client.call("kid_ask", {"method": "roots/list"})) == [{"roots": []}]


def test_progress_cannot_keep_a_call_alive_for_ever(world):
    client = world.configure({"kid": world.child("kid")}, toolTimeout=0.2).connect()
    assert code(client.call("kid_sleep", {"seconds": 60, "steps": 2000})) == "timeout"


@pytest.mark.parametrize(("own", "shared"), [(3, 64), (16, 3)])
def test_a_child_never_sees_more_calls_than_the_cap(world, own, shared):
    client = world.configure({"kid": world.child("kid", maxConcurrentCalls=own)}, maxConcurrentCalls=shared).connect()
    calls = [client.start("kid_sleep", {"seconds": 0.1}) for _ in range(15)]
    assert {text(client.wait(call)) for call in calls} == {"slept 0.1"}
    assert max(call["running"] for call in world.events("kid", "call")) == 3


def test_a_full_queue_refuses_and_holds_up_no_other_server(world):
    servers = {"slow": world.child("slow", maxConcurrentCalls=1), "kid": world.child("kid")}
    client = world.configure(servers, maxConcurrentCalls=2).connect()
    calls = [client.start("slow_sleep", {"seconds": 60}) for _ in range(514)]
    assert code(client.wait(calls[-1])) == "busy"
    assert text(client.call("kid_echo", {"text": "free"})) == "free"
    for call in reversed(calls):
        client.cancel(call)
    assert text(client.call("slow_echo", {"text": "drained"})) == "drained"


def test_the_rate_limit_says_when_to_come_back(world):
    client = world.configure({"kid": world.child("kid", rateLimit="2/hour")}).connect()
    *allowed, refused = [client.call("kid_lookup") for _ in range(3)]
    assert [value(result)["serial"] for result in allowed] == [1, 2]
    assert code(refused) == "rate_limited"
    assert "Try again in 3" in text(refused)


@pytest.mark.parametrize("retries", [True, False])
def test_a_read_is_retried_once_after_a_crash(world, retries):
    client = world.configure({"kid": world.child("kid")}, retryFailedCalls=retries).connect()
    result = client.call("kid_fail_once", {"marker": "crashed", "how": "crash"})
    assert bool(result.get("isError")) != retries
    assert len(world.events("kid", "call")) == 1 + retries


def test_the_circuit_opens_after_five_crashes_but_not_after_tool_errors(world):
    client = world.configure({"kid": world.child("kid"), "other": world.child("other")}).connect()
    for _ in range(6):
        assert text(client.call("other_mirror", {"result": {"content": [], "isError": True}})) == ""
    assert [code(client.call("kid_crash")) for _ in range(6)] == ["server_exited"] * 5 + ["circuit_open"]
    assert text(client.call("other_echo", {"text": "fine"})) == "fine"


def test_slow_calls_and_waits_in_the_queue_neither_open_the_circuit_nor_restart_the_server(world):
    client = world.configure({"kid": world.child("kid", toolTimeout=0.8, maxConcurrentCalls=1)}).connect()
    assert [code(client.call("kid_sleep", {"seconds": 60})) for _ in range(6)] == ["timeout"] * 6
    long = client.start("kid_sleep", {"seconds": 60, "steps": 3000})
    queued = [text(client.call("kid_echo", {"text": "a"})) for _ in range(5)]
    assert all("was not made" in said for said in queued)
    client.cancel(long)
    eventually(lambda: text(client.call("kid_echo", {"text": "fine"})) == "fine", seconds=10)
    assert len(world.events("kid", "start")) == 1
