"""Sign-ins with a client that was registered beforehand, and without a browser."""

import json
import re
import socket

import pytest

from tests.support.client import text
from tests.support.world import free_port
from tests.team.person import log_in, redirect_of
from tests.team.services import CLIENT_ID, SECRET, Entra, GitHub, Slack

pytestmark = pytest.mark.slow


def configure(world, provider, **oauth):
    return world.configure({"far": {"url": provider.mcp_url, "oauth": oauth}})


def assert_renews(world, provider):
    provider.access_tokens.clear()
    assert text(world.connect().call("far_whoami")) == "ada"
    assert provider.refreshes == 1


def test_github_needs_only_the_client_and_its_secret_goes_nowhere_else(world, site):
    github = GitHub(site, "http://127.0.0.1/callback")
    said = log_in(configure(world, github), status=1)
    assert f"Register a client at {github.issuer}" in said
    assert "ServerSettings" not in said
    assert "'clientSecret'" in log_in(configure(world, github, clientId=CLIENT_ID), status=1)

    log_in(configure(world, github, client_id=CLIENT_ID, client_secret=SECRET))  # As Codex spells them.
    assert_renews(world, github)
    assert SECRET.encode() not in (world.home / "oauth-v1/oauth.sqlite3").read_bytes()

    github.metadata["issuer"] = site.origin
    github.protected["authorization_servers"] = [site.origin]
    site.add("/.well-known/oauth-authorization-server", json.dumps(github.metadata))
    assert f"no longer {github.issuer}" in log_in(world, status=1)


def test_slack_works_with_claude_code_s_keys(world, site):
    with socket.create_server(("127.0.0.1", 0)) as rival:
        port = rival.getsockname()[1]
        slack = Slack(site, f"http://localhost:{port}/callback")
        configure(world, slack, clientId=CLIENT_ID, callbackPort=port, scopes="chat:write users:read")
        assert "change 'callbackPort'" in log_in(world, status=1)
    log_in(world)
    assert slack.authorizations[-1]["scope"] == "chat:write users:read"
    assert_renews(world, slack)


def test_each_of_entra_s_refusals_names_the_key_that_gets_past_it(world, site):
    entra, oauth = Entra(site, "http://localhost"), {"clientId": CLIENT_ID, "redirectUri": "http://localhost"}
    for key in ("skipIssuerCheck", "assumePkce", "resource"):
        said = log_in(configure(world, entra, **oauth), status=1)
        oauth[key] = json.loads(re.search(f'set "{key}": (true|false)', said)[1])
    assert "AADSTS9010010" in said
    log_in(configure(world, entra, **oauth))
    assert_renews(world, entra)


def test_an_issuer_and_a_resource_can_be_given_where_the_server_names_others(world, site):
    entra = Entra(site, "http://localhost")
    entra.metadata["issuer"] = entra.issuer
    entra.protected |= {"resource": "api://old", "authorization_servers": [f"{site.origin}/old"]}
    client = {"clientId": CLIENT_ID, "redirectUri": "http://localhost", "assumePkce": True}
    log_in(configure(world, entra, **client, issuer=entra.issuer, resource="api://far"))
    assert entra.authorizations[-1]["resource"] == "api://far"


def test_a_fixed_redirect_works_with_a_client_that_registers_itself(world, provider):
    assert "'oauth' is wrong" in log_in(configure(world, provider, redirectUri="http://localhost:port/"), status=2)
    address = f"http://localhost:{free_port()}/callback"
    log_in(configure(world, provider, redirectUri=address))
    assert provider.authorizations[-1]["redirect_uri"] == address


@pytest.mark.parametrize("oauth", [{}, {"redirectUri": "https://localhost/callback"}], ids=["listening", "not"])
def test_without_a_browser_the_redirect_is_pasted(world, provider, oauth):
    def paste(link):
        redirect = redirect_of(link)
        return f'{link}\n\n{redirect[:-1]}\n  "{redirect}"\r\n'

    assert log_in(configure(world, provider, **oauth), paste).count("That is not the answer") == 2
    assert len(provider.access_tokens) == 1


def test_a_redirect_that_nothing_receives_must_be_pasted(world, provider):
    configure(world, provider, redirectUri="https://localhost/callback")
    assert "no address was pasted" in log_in(world, lambda link: "", status=1)
