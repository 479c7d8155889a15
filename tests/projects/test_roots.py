"""Roots belong to a client, and a child that asks for them has them before its first call."""

import pytest

from tests.support.client import value
from tests.support.world import eventually

pytestmark = pytest.mark.slow


def roots_seen(client):
    return [root["uri"].rpartition("/")[2] for root in value(client.call("kid_inspect"))["roots"]]


@pytest.mark.parametrize("is_listed", [False, True], ids=["new", "listed before"])
def test_the_first_call_finds_the_roots_in_place(world, modern, is_listed):
    world.configure({"kid": world.child("kid", "--wants-roots")})
    if is_listed:
        world.run("servers", "refresh", "kid")
    assert roots_seen(world.connect(modern=modern, roots=[world.project("shop")])) == ["shop"]


@pytest.mark.parametrize("route", ["http", "daemon"])
def test_clients_with_other_roots_get_another_instance_and_other_cached_results(world, modern, route):
    world.configure({"kid": world.child("kid", "--wants-roots", scope="user", cache=True)})
    connect = world.serve_http().connect if route == "http" else world.attach
    shop, blog, also_shop = (connect(modern=modern, roots=[world.project(name)]) for name in ("shop", "blog", "shop"))
    assert [roots_seen(client) for client in (shop, blog, also_shop, connect())] == [["shop"], ["blog"], ["shop"], []]
    assert also_shop.call("kid_inspect")["_meta"]["gateway/cached"]
    if not modern:
        also_shop.change_roots([world.project("blog")])
        assert (roots_seen(also_shop), roots_seen(shop)) == (["blog"], ["shop"])


def test_first_calls_that_come_at_once_are_not_mixed_up(world):
    kid = world.child("kid", "--wants-roots", "--start-delay", "0.5", scope="user", cache=True)
    world.configure({"kid": kid}, autoDiscoverTools=False)
    clients = {name: world.attach(roots=[world.project(name)]) for name in ("a", "b", "c")}
    calls = {name: client.start("kid_inspect") for name, client in clients.items()}
    for name, client in clients.items():
        assert value(client.wait(calls[name]))["roots"] == [{"uri": world.project(name).as_uri()}]


def test_two_gateways_do_not_share_a_cached_answer_that_depends_on_roots(world):
    world.configure({"kid": world.child("kid", "--wants-roots", cache=True)})
    assert [roots_seen(world.connect(roots=[world.project(name)])) for name in ("a", "b")] == [["a"], ["b"]]


def test_a_clients_own_instance_follows_its_roots_without_a_restart(world):
    client = world.configure({"kid": world.child("kid", "--wants-roots")}).attach(roots=[world.project("shop")])
    assert roots_seen(client) == ["shop"]
    client.change_roots([world.project("blog")])
    eventually(lambda: roots_seen(client) == ["blog"])
    assert len(world.events("kid", "start")) == 1


def test_a_first_call_without_roots_spoils_nothing_for_a_client_that_has_some(world):
    world.configure({"kid": world.child("kid", "--wants-roots", "--start-delay", "0.2", scope="user")})
    world.run("tools", "call", "kid.lookup")
    assert roots_seen(world.connect(roots=[world.project("shop")])) == ["shop"]


def test_a_shared_instance_that_was_refused_roots_serves_no_client_that_has_some(world):
    world.configure({"kid": world.child("kid", scope="user")})
    without, rooted = world.attach(), world.attach(roots=[world.project("shop")])
    assert "refused" in value(without.call("kid_ask", {"method": "roots/list"}))[0]
    assert len({value(client.call("kid_inspect"))["pid"] for client in (without, rooted)}) == 2
