"""Stand-ins for providers that let no client register itself, after their documentation."""

from urllib.parse import urlencode, urlsplit

from tests.servers.support.site import Reply
from tests.team.provider import Provider, as_json

CLIENT_ID, SECRET = "registered-client", "the-client-secret"


class Closed(Provider):
    def __init__(self, site, callback):
        """`callback` is the redirect address that the client was registered with."""
        super().__init__(site)
        self.callback = callback
        del self.metadata["registration_endpoint"]

    def refuse_authorization(self, asked):
        if asked["client_id"] != CLIENT_ID:
            return {"error": "unauthorized_client"}
        return None if self.is_registered(asked["redirect_uri"]) else {"error": "redirect_uri_mismatch"}

    def is_registered(self, redirect_uri):
        """A loopback address may have any port."""
        address = urlsplit(redirect_uri)
        return self.callback in (redirect_uri, address._replace(netloc=address.hostname).geturl())


class GitHub(Closed):
    """Its issuer has a path. It wants the secret in the form, refuses with status 200, and sends JSON only if asked."""

    issuer_path = "/login/oauth"
    metadata_paths = ("/.well-known/oauth-authorization-server/login/oauth",)
    scopes = ("repo", "read:org")

    def refuse_token(self, form, request):
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, SECRET):
            return self._reply({"error": "incorrect_client_credentials"}, request)
        return None

    def issue(self, tokens, request):
        return self._reply({**tokens, "token_type": "bearer", "scope": ",".join(self.scopes)}, request)

    def _reply(self, fields, request):
        return as_json(fields) if "json" in request.headers["Accept"] else Reply(urlencode(fields))


class Slack(Closed):
    """It wants the very redirect that was registered, takes PKCE for a secret, and has a token type of its own."""

    scopes = ("chat:write", "search:read.public")

    def __init__(self, site, callback):
        super().__init__(site, callback)
        self.metadata["token_endpoint_auth_methods_supported"] = ["client_secret_post"]

    def is_registered(self, redirect_uri):
        return redirect_uri == self.callback

    def refuse_token(self, form, request):
        return None if form.get("client_id") == CLIENT_ID else as_json({"ok": False, "error": "invalid_client_id"})

    def issue(self, tokens, request):
        return as_json({"ok": True, **tokens, "token_type": "user"})


class Entra(Closed):
    """Its metadata is only OpenID's, omits PKCE, and has a placeholder in a shared tenant's issuer."""

    issuer_path = "/organizations/v2.0"
    metadata_paths = ("/organizations/v2.0/.well-known/openid-configuration",)
    scopes = ("api://far/use",)

    def __init__(self, site, callback):
        super().__init__(site, callback)
        del self.metadata["code_challenge_methods_supported"]
        self.metadata |= {"issuer": f"{site.origin}/{{tenantid}}/v2.0", "scopes_supported": ["offline_access"]}

    def refuse_authorization(self, asked):
        return super().refuse_authorization(asked) or self._refuse_resource(asked)

    def refuse_token(self, form, request):
        return (refusal := self._refuse_resource(form)) and as_json(refusal, 400)

    def _refuse_resource(self, fields):
        if fields.get("resource", "api://far") != "api://far":
            return {"error": "invalid_target", "error_description": "AADSTS9010010: The resource and scopes differ."}
        return None
