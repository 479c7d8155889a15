"""Two replicas, each with a home of its own, behind the shipped nginx config and on one real Redis."""

import itertools
import threading
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest

from tests.support.client import RpcFailure, code, text, value
from tests.support.databases import Redis
from tests.support.package import LocalPackage
from tests.support.programs import require
from tests.support.world import ROOT, Served, World, accept, eventually

pytestmark = pytest.mark.slow


@dataclass
class Cluster:
    redis: Redis
    worlds: list[World]
    replicas: list[Served]
    front: Served
    token: str

    def to_each(self, **options):
        return [replica.connect(self.token, modern=True, **options) for replica in self.replicas]


def start_nginx(world, replicas):
    program = require("nginx", "apt install nginx-light")

    def command(port):
        site = (ROOT / "config/nginx.conf").read_text().replace(":8766", f":{port}")
        for shipped, replica in zip((":8767", ":8768"), replicas, strict=True):
            site = site.replace(f"{shipped} ", f":{urlsplit(replica.url).port} ")
        folders = "".join(f"{kind}_temp_path {kind}; " for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        whole = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders}\n{site} }}"
        (world.folder / "nginx.conf").write_text(whole)
        return [program, "-p", world.folder, "-c", "nginx.conf", "-e", "nginx.log"], {}

    return Served(None, f"http://127.0.0.1:{world.start_server(command)}", world.stack)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    shared = World(tmp_path_factory.mktemp("cluster"))
    worlds = [World(shared.folder / name) for name in "ab"]
    with Redis("s3cret/pass", persistent=True) as redis, worlds[0].stack, worlds[1].stack, shared.stack:
        servers = {
            "kid": shared.child("kid", cache=["lookup"], maxResultChars=5000),
            "new": shared.child("new", "--era", "modern"),
            "slow": shared.child("slow", rateLimit="3/hour"),
            "late": LocalPackage(shared.folder / "package").entry,
        }
        for world in worlds:
            world.configure(servers, {"profiles": {"all": {"allowInstall": True}}}, redisUrl=redis.url)
        replicas = [world.serve_http() for world in worlds]
        token = worlds[0].json("tokens", "create", "ada", "--profile", "all")["token"]
        yield Cluster(redis, worlds, replicas, start_nginx(shared, replicas), token)
        assert "s3cret" not in worlds[0].stderr + worlds[1].stderr


def test_a_cache_hit_its_invalidation_and_a_reference_cross_replicas(cluster):
    one, other = cluster.to_each()
    first = value(one.call("kid_lookup"))
    hit = other.call("kid_lookup")
    assert (value(hit), hit["_meta"]["gateway/cached"]) == (first, True)
    other.call("kid_append")
    assert "gateway/cached" not in one.call("kid_lookup")["_meta"]

    ref = value(one.call("kid_blob", {"size": 9000}))["ref"]
    assert value(other.call("gateway_read_result", {"ref": ref}))["text"] == "x" * 9000
    assert code(cluster.replicas[1].connect().call("gateway_read_result", {"ref": ref})) == "result_expired"
    assert cluster.worlds[1].json("cache", "clear")["stored"] == 1
    assert code(one.call("gateway_read_result", {"ref": ref})) == "result_expired"


def test_the_rate_limit_is_shared(cluster):
    results = [client.call("slow_lookup") for client in cluster.to_each() * 2]
    assert [bool(result.get("isError")) for result in results] == [False, False, False, True]
    assert code(results[-1]) == "rate_limited"


@pytest.mark.parametrize(
    "call", [{"name": "new_ask", "arguments": {"method": "elicitation/create"}}, {"name": "late_lookup"}]
)
def test_a_childs_round_and_consent_are_answered_at_the_other_replica(cluster, call):
    one, other = cluster.to_each(answer=accept)
    asked = one.wait(one.send("tools/call", call))
    again = {
        **call,
        "requestState": asked["requestState"],
        "inputResponses": {key: {"action": "accept"} for key in asked["inputRequests"]},
    }
    assert value(other.wait(other.send("tools/call", again)))
    if call["name"] == "late_lookup":
        with pytest.raises(RpcFailure, match="used already"):
            one.wait(one.send("tools/call", again))


def test_a_revoked_token_is_refused_by_both(cluster):
    token = cluster.worlds[0].json("tokens", "create", "bob")["token"]
    assert "already" in cluster.worlds[1].run("tokens", "create", "bob", status=2).stderr
    clients = [replica.connect(token) for replica in cluster.replicas]
    cluster.worlds[1].run("tokens", "revoke", "bob")
    for client in clients:
        with pytest.raises(RpcFailure, match="not valid"):
            client.tools()


def test_nginx_spreads_modern_calls_and_keeps_a_session_at_one_replica(cluster, modern):
    client = cluster.front.connect(cluster.token, modern=modern)
    assert len({value(client.call("kid_inspect"))["cwd"] for _ in range(6)}) == (2 if modern else 1)


def test_without_redis_calls_go_on_uncached_and_tokens_are_refused(cluster):
    owners = [replica.connect(modern=True) for replica in cluster.replicas]
    guest = cluster.to_each()[0]
    cached = value(owners[0].call("kid_lookup"))
    with cluster.redis.stopped():
        assert value(owners[0].call("kid_lookup")) != cached
        assert value(owners[1].call("kid_append"))
        assert text(owners[0].call("kid_blob", {"size": 9000})) == "x" * 9000
        with pytest.raises(RpcFailure) as refusal:
            guest.tools()
        assert refusal.value.code == 503
    assert guest.tools()
    assert eventually(lambda: value(owners[0].call("kid_lookup")) != cached)


def test_no_call_fails_during_a_rolling_restart(cluster):
    outcomes, is_over = [], threading.Event()

    def keep_calling(client):
        for number in itertools.takewhile(lambda _: not is_over.is_set(), itertools.count()):
            try:
                outcomes.append(text(client.call("kid_sleep", {"seconds": number % 3 / 20})).split()[0])
            except (RpcFailure, AssertionError) as failure:
                outcomes.append(str(failure))

    threads = [
        threading.Thread(target=keep_calling, args=(cluster.front.connect(cluster.token, modern=True),))
        for _ in range(4)
    ]
    [thread.start() for thread in threads]
    try:
        for number, world in enumerate(cluster.worlds):
            eventually(lambda enough=len(outcomes) + 20: len(outcomes) > enough)  # noqa: B008
            assert cluster.replicas[number].stop() == 0
            cluster.replicas[number] = world.serve_http(port=urlsplit(cluster.replicas[number].url).port)
    finally:
        is_over.set()
        [thread.join() for thread in threads]
    assert set(outcomes) == {"slept"}
