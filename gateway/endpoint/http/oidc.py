"""Accepts the JWTs of an OpenID Connect provider."""

from __future__ import annotations

import asyncio
import logging
import time

import httpx2
import jwt
from mcp.server.auth.provider import AccessToken, TokenVerifier
from mcp.server.auth.routes import build_resource_metadata_url, create_protected_resource_routes
from pydantic import AnyHttpUrl, ConfigDict, TypeAdapter
from starlette.routing import Route

from gateway.core import Gateway
from gateway.endpoint.http.access import Policy
from gateway.endpoint.http.wire import Refusal
from gateway.endpoint.principal import Principal
from gateway.settings.models import Oidc

logger = logging.getLogger(__name__)

KEYS_KEPT_SECONDS = 300.0
# Anyone can send a token with an unknown key, which must not make the gateway flood the provider.
REFETCH_PAUSE_SECONDS = 5.0
CLOCK_SKEW_SECONDS = 10
# Public keys only: with HS256, whoever can check a token can also make one.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")


class JwtVerifier(TokenVerifier):
    def __init__(self, settings: Oidc) -> None:
        self.settings = settings
        self._keys: list[jwt.PyJWK] = []
        self._fetched_at = self._tried_at = -float("inf")
        self._fetching = asyncio.Lock()

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            if (key := await self._key(jwt.get_unverified_header(token).get("kid"))) is None:
                return None
            claims = jwt.decode(
                token,
                key.key,
                _ALGORITHMS,
                audience=self.settings.audience,
                issuer=self.settings.issuer,
                leeway=CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "sub"]},
            )
        except (jwt.PyJWTError, TypeError, ValueError) as error:
            logger.info("A JWT was refused: %s", error)
            return None
        client, scopes = str(claims.get("azp") or claims.get("client_id", "")), str(claims.get("scope", "")).split()
        return AccessToken(token=token, client_id=client, scopes=scopes, subject=claims["sub"], claims=claims)

    async def _key(self, key_id: object) -> jwt.PyJWK | None:
        def known() -> jwt.PyJWK | None:
            is_fresh = time.monotonic() < self._fetched_at + KEYS_KEPT_SECONDS
            return next((key for key in self._keys if is_fresh and key_id in (key.key_id, None)), None)

        if key := known():
            return key
        async with self._fetching:
            if time.monotonic() > self._tried_at + REFETCH_PAUSE_SECONDS:
                await self._fetch()
        if self._fetched_at < self._tried_at and not known():
            raise Refusal(503, "The identity provider's keys cannot be fetched, so no JWT is accepted. Try again.")
        return known()

    async def _fetch(self) -> None:
        self._tried_at = time.monotonic()
        discovery = f"{self.settings.issuer.rstrip('/')}/.well-known/openid-configuration"
        try:
            async with httpx2.AsyncClient() as http:
                url = self.settings.jwks_url or (await http.get(discovery)).raise_for_status().json()["jwks_uri"]
                self._keys = jwt.PyJWKSet.from_dict((await http.get(url)).raise_for_status().json()).keys
            self._fetched_at = self._tried_at
        except (httpx2.HTTPError, jwt.PyJWTError, ValueError, KeyError, TypeError) as error:
            logger.warning("Cannot fetch the keys of %s: %r", self.settings.issuer, error)


def accept_jwts(gateway: Gateway, settings: Oidc, policy: Policy, own_address: str) -> list[Route]:
    """Gives the route by which clients find the provider."""
    verifier = JwtVerifier(settings)

    async def principal_of(token: str) -> Principal | None:
        if token.count(".") != 2 or (verified := await verifier.verify_token(token)) is None:
            return None
        claimed = (verified.claims or {}).get(settings.profile_claim or "", [])
        names = [str(name) for name in (claimed if isinstance(claimed, list) else [claimed])]
        profile = next((name for name in gateway.config.profiles if name in names), settings.profile)
        if settings.profile_claim and profile is None:
            raise Refusal(403, f"Your token's {settings.profile_claim!r} names no profile. Ask the gateway's owner.")
        return Principal(f"oidc:{verified.subject}", profile, is_guest=True)

    resource = AnyHttpUrl(gateway.config.settings.public_url or f"{own_address}/mcp")
    # Clients compare the issuer letter for letter, so it must not gain a slash.
    issuer = TypeAdapter(AnyHttpUrl, config=ConfigDict(url_preserve_empty_path=True)).validate_python(settings.issuer)
    routes = create_protected_resource_routes(resource, [issuer], settings.scopes)
    policy.verifiers.append(principal_of)
    policy.challenge = f'Bearer resource_metadata="{build_resource_metadata_url(resource)}"'
    policy.open_paths.update(route.path for route in routes)
    return routes
