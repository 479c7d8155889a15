"""What a named session keeps: its saved login, and in memory its proxy."""

from dataclasses import dataclass, field
from http.cookiejar import CookieJar

from gateway_common.web.logins import Login
from gateway_http.pool import Proxy

MAX_SESSIONS = 200
"""For each caller, so that one cannot push out another's."""


@dataclass
class Session:
    login: Login | None = None
    cookies: CookieJar = field(default_factory=CookieJar)
    """Without a login, these last for the attempts of one call."""
    proxy: Proxy | None = None
    """Kept while it lives, since sites tie a login to an address."""


class Sessions:
    def __init__(self) -> None:
        self._by_caller: dict[str | None, dict[str, Session]] = {}

    def get(self, caller: str | None, name: str | None) -> Session:
        """Without a name, a session for one call."""
        if not name:
            return Session()
        sessions = self._by_caller.setdefault(caller, {})
        sessions[name] = sessions.pop(name, Session(Login(caller, name)))  # The latest comes last.
        if len(sessions) > MAX_SESSIONS:
            del sessions[next(iter(sessions))]
        return sessions[name]
