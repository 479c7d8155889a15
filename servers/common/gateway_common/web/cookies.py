"""Cookies as a browser lists them, the difference between two such lists, and a jar of them for plain requests."""

import time
from collections.abc import Iterable
from http import cookiejar
from typing import Any, NotRequired
from urllib.parse import urlsplit
from urllib.request import Request

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_UNTIL_CLOSED = -1
_MAX_SECONDS = 400 * 86_400  # Browsers keep no cookie for longer, and refuse a date that is far out.


@with_config(ConfigDict(extra="allow"))
class Cookie(TypedDict):
    name: str
    value: str
    domain: str
    """With a leading dot, it covers subdomains."""
    path: str
    expires: NotRequired[float]
    secure: NotRequired[bool]
    httpOnly: NotRequired[bool]
    sameSite: NotRequired[str]
    partitionKey: NotRequired[str | None]


Key = tuple[str, str, str, str | None]
Changes = dict[Key, Cookie | None]
"""None stands for a cookie that was deleted."""


def key_of(cookie: Cookie) -> Key:
    return cookie["name"], cookie["domain"], cookie["path"], cookie.get("partitionKey")


def changes(before: Iterable[Cookie], after: Iterable[Cookie]) -> Changes:
    old, new = ({key_of(cookie): cookie for cookie in cookies} for cookies in (before, after))
    return {key: new.get(key) for key in old | new if old.get(key) != new.get(key)}


def applied(cookies: Iterable[Cookie], changed: Changes) -> list[Cookie]:
    merged = {key_of(cookie): cookie for cookie in cookies} | changed
    return unexpired(filter(None, merged.values()))


def unexpired(cookies: Iterable[Cookie]) -> list[Cookie]:
    return [cookie for cookie in cookies if not 0 <= cookie.get("expires", _UNTIL_CLOSED) < time.time()]


class _Policy(cookiejar.DefaultCookiePolicy):
    """Sends what a browser would: a host's own cookie not to its subdomains, and a secure one to loopback too."""

    def __init__(self) -> None:
        super().__init__(strict_ns_domain=self.DomainStrictNonDomain)
        self.hosts: dict[str, str] = {}
        """The jar files `localhost` under `localhost.local`. This leads back to the real name."""

    def filed_as(self, domain: str) -> str:
        filed = domain if "." in domain else f"{domain}.local"
        self.hosts[filed] = domain
        return filed

    def set_ok(self, cookie: cookiejar.Cookie, request: Request) -> bool:
        host = urlsplit(request.full_url).hostname or ""
        host = f"[{host}]" if ":" in host else host
        has_no_subdomains = "." not in host or host.replace(".", "").isdigit()
        if not cookie.domain_specified or (has_no_subdomains and cookie.domain == f".{host}"):
            cookie.domain, cookie.domain_specified = self.filed_as(host), False
        return super().set_ok(cookie, request)

    def return_ok_secure(self, cookie: cookiejar.Cookie, request: Request) -> bool:
        return not cookie.secure or request.type == "https" or urlsplit(request.full_url).hostname in _LOOPBACK


class Jar(cookiejar.CookieJar):
    def __init__(self, cookies: Iterable[Cookie]) -> None:
        self._rules = _Policy()
        super().__init__(self._rules)
        for cookie in cookies:
            if _is_first_party(cookie):
                self.set_cookie(self._filed(cookie))

    def listed(self) -> list[Cookie]:
        return [self._listed(cookie) for cookie in self]

    def _filed(self, cookie: Cookie) -> cookiejar.Cookie:
        has_subdomains, expires = cookie["domain"].startswith("."), cookie.get("expires", _UNTIL_CLOSED)
        return cookiejar.Cookie(
            version=0,
            name=cookie["name"],
            value=cookie["value"],
            port=None,
            port_specified=False,
            domain=self._rules.filed_as(cookie["domain"]),
            domain_specified=has_subdomains,
            domain_initial_dot=has_subdomains,
            path=cookie["path"],
            path_specified=True,
            secure=cookie.get("secure", False),
            expires=None if expires < 0 else int(expires),
            discard=False,
            comment=None,
            comment_url=None,
            rest={"samesite": cookie.get("sameSite", "")} | ({"httponly": ""} if cookie.get("httpOnly") else {}),
        )

    def _listed(self, cookie: cookiejar.Cookie) -> Cookie:
        # The jar's own accessors for these attributes go by case, which sites choose freely.
        others: dict[str, Any] = {name.lower(): value for name, value in vars(cookie)["_rest"].items()}
        listed = Cookie(
            name=cookie.name,
            value=cookie.value or "",
            domain=self._rules.hosts.get(cookie.domain, cookie.domain),
            path=cookie.path,
            expires=min(cookie.expires, _latest_expiry()) if cookie.expires else _UNTIL_CLOSED,
            secure=cookie.secure,
            httpOnly="httponly" in others,
        )
        if (same_site := (others.get("samesite") or "").title()) in ("Strict", "Lax", "None"):
            listed["sameSite"] = same_site
        return listed


def _latest_expiry() -> int:
    """In whole days, so that two listings of one jar agree."""
    return (int(time.time()) + _MAX_SECONDS) // 86_400 * 86_400


def _is_first_party(cookie: Cookie) -> bool:
    """A partitioned cookie that was set in a frame of another site is not sent when its own site is visited."""
    site = urlsplit(cookie.get("partitionKey") or "").hostname
    return not site or f".{cookie['domain']}".endswith(f".{site}")
