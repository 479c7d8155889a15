import time

import pytest

from tests.support.client import value
from tests.support.world import accept, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def client(world):
    return world.configure({"kid": world.child("kid", cache=True)}).connect(answer=accept)


def serial(client, **arguments):
    return value(client.call("kid_lookup", arguments))["serial"]


def test_a_cached_call_does_not_reach_the_child_until_a_write(client, world):
    assert serial(client, key={"a": 1, "b": 2}) == 1
    hit = client.call("kid_lookup", {"key": {"b": 2, "a": 1}})
    assert (value(hit)["serial"], hit["_meta"]["gateway/cached"]) == (1, True)
    assert len(world.events("kid", "call")) == 1
    assert serial(client, key="other") == 2
    client.call("kid_append")
    assert serial(client, key="other") == 4


@pytest.mark.parametrize(
    ("cache", "settings", "is_cached"),
    [(None, {}, False), (["lookup"], {}, True), (["blob"], {}, False), (True, {"cacheToolResults": False}, False)],
)
def test_only_named_tools_are_cached(world, cache, settings, is_cached):
    client = world.configure({"kid": world.child("kid", cache=cache)}, **settings).connect()
    assert (serial(client) == serial(client)) == is_cached


def test_an_entry_expires(world):
    client = world.configure({"kid": world.child("kid", cache=True, cacheTTL=0.2)}).connect()
    first = serial(client)
    time.sleep(0.3)
    assert serial(client) != first


def test_failures_and_interactive_calls_are_not_cached(client, world):
    flaky = {"marker": "failed", "how": "error"}
    assert client.call("kid_fail_once", flaky)["isError"]
    assert value(client.call("kid_fail_once", flaky)) == value(client.call("kid_fail_once", flaky))
    for _ in range(2):
        client.call("kid_ask", {"method": "elicitation/create"})
    assert len(client.questions) == 2


def test_a_read_that_overlapped_a_write_is_not_stored(client, world):
    read = client.start("kid_lookup", {"seconds": 1})
    eventually(lambda: world.events("kid", "call"))
    client.call("kid_append")
    assert value(client.wait(read))["serial"] != serial(client, seconds=1)


def test_identical_calls_share_one_until_the_last_leaves(client, world):
    first, *others = [client.start("kid_lookup", {"seconds": 1}) for _ in range(4)]
    eventually(lambda: world.events("kid", "call"))
    client.call("gateway_list_servers")
    client.cancel(first)
    assert {value(client.wait(call))["serial"] for call in others} == {1}
    assert not world.events("kid", "cancelled")

    abandoned = client.start("kid_lookup", {"seconds": 60})
    eventually(lambda: len(world.events("kid", "call")) == 2)
    client.cancel(abandoned)
    assert eventually(lambda: world.events("kid", "cancelled"))


def test_the_cache_is_shared_between_processes_and_can_be_cleared(client, world):
    assert serial(client) == 1
    assert world.json("tools", "call", "kid.lookup")["serial"] == 1
    assert len(world.events("kid", "start")) == 1
    world.run("tools", "call", "kid.append")
    assert serial(client) == 2
    assert world.json("cache", "clear")["cached"] == 1
    assert serial(client) == 3


def test_a_glob_never_swallows_a_write_and_a_write_counts_while_the_cache_is_off(world):
    servers = {"kid": world.child("kid", cache=["*"])}
    client = world.configure(servers).connect()
    serials = [
        value(client.call(f"kid_{name}"))["serial"] for name in ("lookup", "append", "append", "lookup", "lookup")
    ]
    assert serials == [1, 2, 3, 4, 4]
    world.configure(servers, cacheToolResults=False).run("tools", "call", "kid.append")
    world.configure(servers)
    assert serial(client) != 4
