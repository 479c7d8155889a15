"""Two replicas, each with a home of its own, behind the shipped nginx config and on one real Redis."""

import itertools
import json
import threading
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx2
import pytest

from tests.support.client import RpcFailure, code, text, value
from tests.support.databases import Redis
from tests.support.package import LocalPackage
from tests.support.programs import require
from tests.support.world import ROOT, TOKEN, Served, World, accept, eventually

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
            "held": shared.child("held", ask=True),
            "new": shared.child("new", "--era", "modern"),
            "slow": shared.child("slow", rateLimit="3/hour"),
            "late": LocalPackage(shared.folder / "package").entry,
            "never": LocalPackage(shared.folder / "unwanted").entry,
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


APPEND = "await call('kid.append', key=inputs['key'])\n"
NEEDS_CONSENT = "try:\n    await call('never.lookup')\nexcept RuntimeError:\n    pass\n"


def parked_script(client, code, key):
    """The request that declines its question."""
    call = {"name": "gateway_run_script", "arguments": {"code": code, "inputs": {"key": key}}}
    asked = client.wait(client.send("tools/call", call))
    answers = {key: {"action": "decline"} for key in asked["inputRequests"]}
    return call | {"requestState": asked["requestState"], "inputResponses": answers}


def times_appended(cluster, key):
    return [one.get("key") for one in World(cluster.worlds[0].folder.parent).events("kid", "call")].count(key)


def test_a_script_that_has_called_a_tool_is_not_begun_again_at_the_other_replica(cluster):
    one, other = cluster.to_each(answer=accept)
    again = parked_script(one, APPEND + NEEDS_CONSENT, "before")
    with pytest.raises(RpcFailure, match="would repeat the steps"):
        other.wait(other.send("tools/call", again))
    assert value(one.wait(one.send("tools/call", again)))["calls"] == 2
    assert times_appended(cluster, "before") == 1


def test_a_call_that_the_other_replica_took_over_does_not_go_on_after_an_answer_in_the_panel(cluster):
    one, other = cluster.to_each(answer=accept)
    assert value(other.wait(other.send("tools/call", parked_script(one, NEEDS_CONSENT + APPEND, "after"))))

    def act(action, **given):
        url, headers = f"{cluster.replicas[0].address}/panel/{action}", {"authorization": f"Bearer {TOKEN}"}
        reply = httpx2.post(url, json=given, headers=headers, timeout=120, trust_env=False).raise_for_status()
        return json.loads(reply.text.rpartition("data: ")[2])["done"]

    question = eventually(lambda: [one for one in act("waiting")["questions"] if "script" in one["title"]])[0]
    assert act("answer", id=question["id"], install=False)["was_open"]
    eventually(lambda: not [job for job in act("waiting")["jobs"] if "script" in job["title"]])
    assert times_appended(cluster, "after") == 1


def test_an_approval_is_answered_at_the_other_replica_and_covers_one_call(cluster):
    one, other = cluster.to_each(answer=accept)
    twice = "await asyncio.gather(*[call('held.append', key='same') for _ in range(2)])"
    for call in (
        {"name": "held_append", "arguments": {"key": "direct"}},
        {"name": "gateway_run_script", "arguments": {"code": twice}},
    ):
        asked = one.wait(one.send("tools/call", call))
        answers = {key: {"action": "accept"} for key in asked["inputRequests"]}
        again = call | {"requestState": asked["requestState"], "inputResponses": answers}
        result = other.wait(other.send("tools/call", again))
    assert result["resultType"] == "input_required"
    shared = World(cluster.worlds[0].folder.parent)
    eventually(lambda: [event["key"] for event in shared.events("held", "call")] == ["direct", "same"])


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
