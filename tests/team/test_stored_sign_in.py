"""A sign-in as release 0.1.0 stored it, with only the port and the tokens changed. Never edit it."""

import contextlib
import hashlib
import json
import sqlite3

import pytest

from tests.support.client import text

pytestmark = pytest.mark.slow

ROW = (
    '{"version":1,"context":{"server_url":"ORIGIN/mcp","user_id":"local","account":"far"},"lock":null,"tokens":{'
    '"access_token":"old","refresh_token":"kept","token_type":"Bearer","issued_at":1798218331.6051295,'
    '"expires_at":1798221931.6051295,"scopes":[],"requested_scopes":[],"authorization_server":{"issuer":"ORIGIN",'
    '"token_endpoint":"ORIGIN/token","authorization_endpoint":null,"registration_endpoint":null,'
    '"revocation_endpoint":null,"scopes_supported":[],"code_challenge_methods_supported":[],'
    '"token_endpoint_auth_methods_supported":[],"client_id_metadata_document_supported":false,'
    '"authorization_response_iss_parameter_supported":false},"resource":"ORIGIN/mcp","client":{"issuer":"ORIGIN",'
    '"client_id":"registered-client","client_secret":null,"client_secret_expires_at":null,'
    '"token_endpoint_auth_method":"client_secret_basic","metadata":null,"kind":"pre_registered","extra":{}},'
    '"extra":{}},"failure":null,"authorization_id":"83c8eea11d715263a9b3033ec861af973a568d80d64911476b7c4122ec79c74a",'
    '"authorization_times":[1798218332.1879692],'
    '"token_params_digest":"e10808d43975dc400731053386849f864f297e6c4f7519c380f3dbaf7067a840","rejections":0,'
    '"registration_inputs":null}'
)


def test_a_stored_sign_in_is_renewed_and_used(world, provider):
    name = hashlib.sha256(json.dumps(["", "local", provider.mcp_url, "far"]).encode()).hexdigest()
    row = f"410f56ffc397313bc96deb8d6ac150e9/tokens/{name}", ROW.replace("ORIGIN", provider.origin)
    (world.home / "oauth-v1").mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(world.home / "oauth-v1/oauth.sqlite3")) as store, store:
        store.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB, expires_at REAL)")
        store.execute("INSERT INTO entries VALUES (?, ?, 9e999)", row)
    provider.refresh_tokens.add("kept")
    oauth = {"clientId": "registered-client", "clientSecret": "its-secret", "issuer": provider.origin}
    client = world.configure({"far": {"url": provider.mcp_url, "oauth": oauth}}).connect()
    assert (text(client.call("far_whoami")), provider.refreshes) == ("ada", 1)
