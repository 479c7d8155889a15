"""An authorisation server on loopback, with a remote MCP server that it protects.

It follows RFC 8414, 7591, 7636 and 9728. Like many real ones, it takes each refresh token once.
"""

import base64
import hashlib
import json
import secrets
import threading
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.servers.support.site import Reply, redirect

AUDIENCE = "the-gateway"


def as_json(value, status=200, **headers):
    return Reply(json.dumps(value), status=status, headers={"Content-Type": "application/json", **headers})


class Provider:
    """Subclasses differ from the standards as some real provider does."""

    issuer_path = ""
    metadata_paths = ("/.well-known/oauth-authorization-server", "/.well-known/openid-configuration")
    scopes = ()

    def __init__(self, site):
        self.site, self.origin, self.is_down = site, site.origin, False
        self.issuer, self.authorizations = site.origin + self.issuer_path, []
        self.refreshes, self.access_tokens, self.calls = 0, set(), []
        self.key = rsa.generate_private_key(65537, 2048)
        self._codes, self.refresh_tokens, self._lock = {}, set(), threading.Lock()
        self.metadata = {
            "issuer": self.issuer,
            "authorization_endpoint": site.add("/authorize", self._authorize),
            "token_endpoint": site.add("/token", self._token),
            "registration_endpoint": site.add("/register", self._register),
            "jwks_uri": site.add("/keys", self._keys),
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
        }
        for path in self.metadata_paths:
            site.add(path, lambda request: as_json(self.metadata))
        self.mcp_url = site.add("/mcp", self._mcp)
        self.protected = {
            "resource": self.mcp_url,
            "authorization_servers": [self.issuer],
            "scopes_supported": self.scopes,
        }
        path = "/.well-known/oauth-protected-resource/mcp"
        self._resource_metadata = site.add(path, lambda request: as_json(self.protected))

    def refuse_authorization(self, asked):
        """The parameters of the redirect, if it is a refusal."""

    def refuse_token(self, form, request):
        """The reply, if it is a refusal."""

    def issue(self, tokens, request):
        return as_json(tokens)

    def jwt(self, key=None, algorithm="RS256", **claims):
        usual = {"iss": self.origin, "aud": AUDIENCE, "sub": "ada", "exp": time.time() + 600}
        return jwt.encode(usual | claims, self.key if key is None else key or None, algorithm, {"kid": "one"})

    def _keys(self, request):
        public = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
        return as_json({"keys": [{**public, "kid": "one"}]}, 503 if self.is_down else 200)

    def _register(self, request):
        return as_json({**json.loads(request.body), "client_id": secrets.token_hex(4)}, 201)

    def _authorize(self, request):
        asked = dict(parse_qsl(urlsplit(request.target).query))
        self._codes[code := secrets.token_hex(8)] = asked["code_challenge"]
        self.authorizations.append(asked)
        answer = self.refuse_authorization(asked) or {"code": code}
        return redirect(f"{asked['redirect_uri']}?{urlencode({**answer, 'state': asked['state']})}")

    def _token(self, request):
        form = dict(parse_qsl(request.body.decode()))
        if refusal := self.refuse_token(form, request):
            return refusal
        with self._lock:
            if self.is_down:
                return as_json({"error": "temporarily_unavailable"}, 503)
            if form["grant_type"] == "refresh_token":
                self.refreshes += 1
                is_valid = form["refresh_token"] in self.refresh_tokens
                self.refresh_tokens.discard(form["refresh_token"])
                time.sleep(0.3)  # Long enough for rivals to try the same token.
            else:
                proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
                is_valid = self._codes.pop(form["code"], None) == proof.decode().rstrip("=")
            if not is_valid:
                return as_json({"error": "invalid_grant"}, 400)
            self.access_tokens.add(access := secrets.token_hex(16))
            self.refresh_tokens.add(refresh := secrets.token_hex(16))
        tokens = {"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600}
        return self.issue(tokens, request)

    def _mcp(self, request):
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.access_tokens:
            challenge = f'Bearer error="invalid_token", resource_metadata="{self._resource_metadata}"'
            return as_json({}, 401, **{"WWW-Authenticate": challenge})
        message = json.loads(request.body) if request.method == "POST" else {}
        if "id" not in message:
            return Reply(status=202 if message else 405)
        self.calls += [request] if message["method"] == "tools/call" else []
        hello = {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "far", "version": "1"},
        }
        results = {
            "initialize": hello,
            "tools/list": {"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "ada"}]},
        }
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        reply = {"result": results[message["method"]]} if message["method"] in results else unknown
        return as_json({"jsonrpc": "2.0", "id": message["id"], **reply})
