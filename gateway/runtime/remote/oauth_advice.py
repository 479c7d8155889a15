"""Explains a failed sign-in in the config's terms. The SDK's own advice names arguments that no user can pass."""

from __future__ import annotations

import re

from mcp.client import oauth

from gateway.settings.models import OAuth

_WHERE = "under this server's 'oauth'"
_NO_RESOURCE = f'set "resource": false {_WHERE}'
_ADVICE_BY_REASON = {
    "pkce_not_advertised": f'If it supports that all the same, as Entra does, set "assumePkce": true {_WHERE}.',
    "issuer_mismatch": f'If you trust it, as with Entra\'s shared tenants, set "skipIssuerCheck": true {_WHERE}.',
    "issuer_not_listed": f"Correct or remove 'issuer' {_WHERE}.",
    "metadata_not_found": f"If you know its provider, give that as 'issuer' {_WHERE}.",
    "resource_mismatch": f"If you trust the server, {_NO_RESOURCE}, or set that key to the resource to ask for.",
    "port_unavailable": f"Close the program that uses that port, or change 'callbackPort' or 'redirectUri' {_WHERE}.",
    "insecure_server_url": "Use an https:// address.",
}
_SDK_ADVICE = re.compile(r"\. (?:[^.]*ServerSettings|To use your client's issuer).*", re.DOTALL)


def advice_for(error: oauth.OAuthError, given: OAuth) -> str:
    """What went wrong, in the provider's words too, and what to do next."""
    said = f" The provider says: {' '.join(error.description.split())[:500]}" if error.description else ""
    return f"{_SDK_ADVICE.sub('', str(error)).rstrip('.')}.{said} {_next_step(error, given)}".strip()


def _next_step(error: oauth.OAuthError, given: OAuth) -> str:
    if isinstance(error, oauth.PreRegistrationRequiredError):
        keys = "'clientId', 'redirectUri' and any 'clientSecret'"
        return f"Register a client at {error.issuer}, and give its {keys} {_WHERE}."
    if error.reason in _ADVICE_BY_REASON:
        return _ADVICE_BY_REASON[error.reason]
    complaint = f"{error.error_code} {error.description}".lower()
    if error.reason == "access_denied":
        return "Run the command again, and allow the access."
    if given.resource is not False and re.search("invalid_target|resource", complaint):
        return f"To leave that parameter out, {_NO_RESOURCE}."
    if error.reason == "expired":  # Some refusals are only shown in the browser.
        return f"If the page refused the redirect, set 'redirectUri'. If it refused the resource, {_NO_RESOURCE}."
    if "redirect" in complaint:
        return f"Give the registered address as 'redirectUri' {_WHERE}."
    if "scope" in complaint:
        return f"Check 'scopes' {_WHERE}."
    if "client" in complaint and given.client_id:
        return f"Check 'clientId' and 'clientSecret' {_WHERE}."
    return ""
