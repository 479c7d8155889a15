"""Signs in to remote servers. The SDK keeps the tokens, and refreshes each once however many processes want it."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncGenerator
from urllib.parse import urlsplit

import httpx2
from mcp.client import oauth

from gateway.errors import CallError, Code, ConfigError, GatewayError
from gateway.runtime.remote import browser
from gateway.runtime.remote.oauth_advice import advice_for
from gateway.runtime.remote.sign_in_store import USER_ID, SignInStore
from gateway.settings.models import OAuth
from gateway.settings.source import ConfigSource
from gateway.settings.specs import ServerSpec


class SignedIn(httpx2.Auth):
    """Adds the token, if the person has signed in. It never starts a sign-in."""

    def __init__(self, spec: ServerSpec, source: ConfigSource) -> None:
        self._spec = spec
        self._source = source
        self._store = SignInStore(spec, source.home)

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
        if not self._store.may_have_tokens:
            return None
        try:
            user = await _signed_in_user(self._spec, self._source, await self._store.open())
            if rejected or await user.get_tokens():
                return await user.get_access_token(rejected_token=rejected, challenge=challenge)
        except oauth.AuthorizationRequiredError:
            pass
        except oauth.OAuthError as error:
            text = f"The sign-in to {self._spec.name!r} cannot be renewed just now, and is kept: {error}"
            raise CallError(Code.START_FAILED, f"{text.rstrip('.')}. Try again.") from None
        return None


async def log_in(spec: ServerSpec, source: ConfigSource, invite: browser.Invite | None = None) -> None:
    given, kept = spec.entry.oauth, SignInStore(spec, source.home)
    await kept.encrypt()
    store = await kept.open()
    try:
        issuer = given.issuer or (await _discover_issuer(spec, source, store) if given.client_id else None)
        await browser.authorize(_user(spec, source, store, issuer), await _challenge_of(spec), invite)
    except oauth.OAuthError as error:
        text = f"Signing in to {spec.name!r} failed: {advice_for(error, given)}"
        raise GatewayError(spec.secrets.hide(text)) from error


async def log_out(spec: ServerSpec, source: ConfigSource) -> None:
    kept = SignInStore(spec, source.home)
    try:
        with contextlib.suppress(CallError):  # With the keychain locked, the tokens cannot be revoked, only deleted.
            await (await _signed_in_user(spec, source, await kept.open())).delete_tokens()
        await kept.forget()
    except oauth.OAuthError as error:
        raise GatewayError(f"Signing out of {spec.name!r} failed: {error}") from error


async def _discover_issuer(spec: ServerSpec, source: ConfigSource, store: oauth.OAuthStore) -> str:
    """The server is believed the first time. After that, it cannot have the client's secret sent elsewhere."""
    user = _user(spec, source, store, None)
    issuer, tokens = (await user.discover()).authorization_server.issuer, await user.get_tokens()
    if tokens and spec.entry.oauth.client_secret and (before := tokens.authorization_server.issuer) != issuer:
        logout = source.command("servers", "logout", spec.name)
        raise GatewayError(
            f"Server {spec.name!r} now names {issuer} as its provider, and no longer {before}. "
            f"If your client's secret may go there, first run: {logout}"
        )
    return issuer


async def _challenge_of(spec: ServerSpec) -> oauth.Challenge | None:
    """A refusal says where to sign in, and for which scopes."""
    url, ping = spec.entry.url or "", {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    headers = {**spec.entry.headers, "accept": "application/json, text/event-stream"}
    with contextlib.suppress(httpx2.HTTPError):
        async with httpx2.AsyncClient() as http, http.stream("POST", url, json=ping, headers=headers) as response:
            return oauth.Challenge.from_response(response, url)
    return None


async def _signed_in_user(spec: ServerSpec, source: ConfigSource, store: oauth.OAuthStore) -> oauth.UserAuth:
    """A registered client belongs to the configured issuer, or else to the one that gave the stored tokens."""
    given = spec.entry.oauth
    user = _user(spec, source, store, given.issuer if given.client_id else None)
    if given.client_id and not given.issuer and (tokens := await user.get_tokens()):
        return _user(spec, source, store, tokens.authorization_server.issuer)
    return user


def _user(spec: ServerSpec, source: ConfigSource, store: oauth.OAuthStore, issuer: str | None) -> oauth.UserAuth:
    url = spec.entry.url or ""
    try:
        settings = _settings(url, spec.entry.oauth, issuer)
    except ValueError as error:
        raise ConfigError(f"In server {spec.name!r}, 'oauth' is wrong: {error}. Correct it in {source.path}.") from None
    app = oauth.OAuthApp("gateway", store=store, server_settings={url: settings}, steps=_SecretInForm())
    return app.auth(url, user_id=USER_ID, account=spec.name)


def _settings(url: str, given: OAuth, issuer: str | None) -> oauth.ServerSettings:
    client = None
    if given.client_id and issuer:
        client = oauth.RegisteredClient(issuer=issuer, client_id=given.client_id, client_secret=given.client_secret)
    # Naming a resource spares the check of the one that the server names, which matters only if that is sent.
    resource = given.resource if isinstance(given.resource, str) else None if given.resource else url
    left_out = {"resource": None} if given.resource is False else {}
    # A server that is its own issuer may have no metadata, which the SDK demands of an issuer that is named here.
    is_own_issuer = (issuer or "").rstrip("/") == "://".join(urlsplit(url)[:2])
    return oauth.ServerSettings(
        client=client,
        issuer=issuer if given.issuer and not is_own_issuer else None,
        scopes=given.scopes,
        redirect_uri=_redirect_uri(given),
        allow_fixed_redirect_uri=True,
        resource=resource,
        authorization_params=left_out,
        token_params=left_out,
        assume_pkce_support=given.assume_pkce,
        skip_issuer_metadata_validation=given.skip_issuer_check,
    )


def _redirect_uri(given: OAuth) -> str | None:
    """Port 0 is a free one. None is the SDK's default, whose path differs for each issuer."""
    if given.redirect_uri:
        address = urlsplit(given.redirect_uri)
        if browser.is_loopback(given.redirect_uri) and address.port is None:
            return address._replace(netloc=f"{address.netloc}:{given.callback_port or 0}").geturl()
        return given.redirect_uri
    if given.callback_port is not None:
        return f"http://localhost:{given.callback_port}/callback"
    return "http://127.0.0.1:0/callback" if given.client_id and not given.issuer else None


class _SecretInForm(oauth.OAuthSteps):
    """Where the metadata does not say how to send a secret, try the form before the header. GitHub wants that."""

    async def discover(self, ctx: oauth.StepContext, /) -> oauth.Discovery:
        found = await super().discover(ctx)
        if not ctx.settings.client or found.authorization_server.token_endpoint_auth_methods_supported:
            return found
        methods = {"token_endpoint_auth_methods_supported": ("client_secret_post", "client_secret_basic")}
        return found.model_copy(update={"authorization_server": found.authorization_server.model_copy(update=methods)})
