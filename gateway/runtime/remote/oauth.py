"""Signs in to remote servers. The SDK keeps the tokens, and refreshes each once however many processes want it."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncGenerator

import httpx2
from mcp.client import oauth

from gateway.errors import CallError, Code, ConfigError, GatewayError
from gateway.settings.config import ConfigSource
from gateway.settings.specs import ServerSpec

_FOLDER = "oauth-v1"


class SignedIn(httpx2.Auth):
    """Adds the token, if the person has signed in. It never starts a sign-in."""

    def __init__(self, spec: ServerSpec, source: ConfigSource) -> None:
        self._spec = spec
        self._source = source

    async def async_auth_flow(self, request: httpx2.Request) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        if token := await self._token():
            request.headers["authorization"] = f"Bearer {token}"
        response = yield request
        if token and (challenge := oauth.Challenge.from_response(response, self._spec.entry.url or "")):
            await response.aread()
            if renewed := await self._token(token, challenge):
                request.headers["authorization"] = f"Bearer {renewed}"
                yield request

    async def _token(self, rejected: str | None = None, challenge: oauth.Challenge | None = None) -> str | None:
        if not (self._source.home.data / _FOLDER).exists():
            return None
        try:
            user = _user(self._spec, self._source)
            if rejected or await user.get_tokens():
                return await user.get_access_token(rejected_token=rejected, challenge=challenge)
        except oauth.AuthorizationRequiredError:
            pass
        except oauth.OAuthError as error:
            text = f"The sign-in to {self._spec.name!r} cannot be renewed just now, and is kept: {error}"
            raise CallError(Code.START_FAILED, f"{text.rstrip('.')}. Try again.") from None
        return None


async def log_in(spec: ServerSpec, source: ConfigSource) -> None:
    user = _user(spec, source)
    try:
        if spec.entry.oauth.client_id and not spec.entry.oauth.issuer:
            raise ConfigError(f"In server {spec.name!r}, 'oauth' has a 'clientId', so it needs that client's 'issuer'.")
        await oauth.authorize_in_browser(user, await _challenge_of(spec))
    except oauth.PreRegistrationRequiredError as error:
        advice = "Register a client there, and give its 'clientId' and 'issuer' under this server's 'oauth'."
        raise GatewayError(
            f"The sign-in service of {spec.name!r} does not let the gateway register. {advice}"
        ) from error
    except oauth.OAuthError as error:
        raise GatewayError(f"Signing in to {spec.name!r} failed: {spec.secrets.hide(str(error))}") from error


async def log_out(spec: ServerSpec, source: ConfigSource) -> None:
    try:
        await _user(spec, source).delete_tokens()
    except oauth.OAuthError as error:
        raise GatewayError(f"Signing out of {spec.name!r} failed: {error}") from error


async def _challenge_of(spec: ServerSpec) -> oauth.Challenge | None:
    """A refusal says where to sign in, and for which scopes."""
    url, ping = spec.entry.url or "", {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    headers = {**spec.entry.headers, "accept": "application/json, text/event-stream"}
    with contextlib.suppress(httpx2.HTTPError):
        async with httpx2.AsyncClient() as http, http.stream("POST", url, json=ping, headers=headers) as response:
            return oauth.Challenge.from_response(response, url)
    return None


def _user(spec: ServerSpec, source: ConfigSource) -> oauth.UserAuth:
    url, given = spec.entry.url or "", spec.entry.oauth
    client = None
    if given.client_id and given.issuer:
        client = oauth.RegisteredClient(
            issuer=given.issuer, client_id=given.client_id, client_secret=given.client_secret
        )
    settings = oauth.ServerSettings(client=client, scopes=given.scopes, redirect_uri=given.redirect_uri)
    store = oauth.FileOAuthStore(source.home.data / _FOLDER, encryption_key=None)
    app = oauth.OAuthApp(
        "gateway", store=store, server_settings={url: settings}, authorization_handler=oauth.authorize_in_browser
    )
    return app.auth(url, user_id="local", account=spec.name)
