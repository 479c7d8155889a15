import time

import httpx2
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.client import RpcFailure, code, text
from tests.support.world import TOKEN, eventually
from tests.team.person import log_in
from tests.team.provider import AUDIENCE

pytestmark = pytest.mark.slow


def test_a_call_says_how_to_sign_in_and_works_after_that(world, provider):
    client = world.configure({"far": {"url": provider.mcp_url}}).serve_http().connect()
    for _ in range(7):
        refused = client.call("far_whoami")
        assert (code(refused), "servers login far" in text(refused)) == ("needs_setup", True)
    log_in(world)
    assert text(client.call("far_whoami")) == "ada"
    assert TOKEN not in str(dict(provider.calls[0].headers)) + provider.calls[0].body.decode()
    assert all(path.stat().st_mode & 0o077 == 0 for path in world.home.glob("oauth*/*"))

    world.run("servers", "logout", "far")
    assert code(client.call("far_whoami")) == "needs_setup"
    assert world.json("tools", "search", "whoami")[0]["needs"] == ["sign-in"]
    log_in(world)
    assert "needs" not in world.json("tools", "search", "whoami")[0]


def test_an_expired_token_is_refreshed_once_across_processes_and_survives_an_outage(world, provider):
    world.configure({"far": {"url": provider.mcp_url}})
    log_in(world)
    clients = [world.connect(), world.connect()]
    assert [text(client.call("far_whoami")) for client in clients] == ["ada"] * 2

    provider.access_tokens.clear()
    calls = [(client, client.start("far_whoami")) for client in (clients * 3)[:5]]
    assert [text(client.wait(call)) for client, call in calls] == ["ada"] * 5
    assert provider.refreshes == 1

    provider.access_tokens.clear()
    provider.is_down = True
    assert "is kept" in text(clients[0].call("far_whoami"))
    provider.is_down = False
    assert eventually(lambda: text(clients[1].call("far_whoami")) == "ada", seconds=120)


def test_jwts_of_the_provider_get_their_profile_and_all_others_are_refused(world, provider):
    oidc = {"issuer": provider.origin, "audience": AUDIENCE, "profileClaim": "groups"}
    world.configure({"kid": world.child("kid")}, {"profiles": {"readers": {"readOnly": True}}}, oidc=oidc)
    served = world.serve_http()

    challenge = httpx2.post(served.url, trust_env=False).headers["www-authenticate"]
    metadata = httpx2.get(challenge.split('"')[1], trust_env=False).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (served.url, [provider.origin])

    reader = served.connect(provider.jwt(groups=["staff", "readers"]))
    assert ("kid_lookup" in reader.tools(), code(reader.call("kid_append"))) == (True, "forbidden")
    wrong = [
        {"aud": "another"},
        {"iss": "https://example.com"},
        {"exp": time.time() - 60},
        {"key": rsa.generate_private_key(65537, 2048)},
        {"key": "", "algorithm": "none"},
        {"key": "x" * 32, "algorithm": "HS256"},
    ]
    for status, token in [*((401, provider.jwt(groups="readers", **one)) for one in wrong), (403, provider.jwt())]:
        with pytest.raises(RpcFailure) as refusal:
            served.connect(token)
        assert refusal.value.code == status


def test_without_the_providers_keys_no_jwt_gets_in(world, provider):
    provider.is_down = True
    served = world.configure({}, oidc={"issuer": provider.origin, "audience": AUDIENCE}).serve_http()
    with pytest.raises(RpcFailure, match="cannot be fetched"):
        served.connect(provider.jwt())
    assert served.connect().tools()
