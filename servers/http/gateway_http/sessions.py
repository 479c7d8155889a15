"""Named cookie sessions, kept in memory and apart for each caller."""

from dataclasses import dataclass, field
from http.cookiejar import CookieJar

from gateway_http.pool import Proxy

MAX_SESSIONS = 200
"""For each caller, so that one cannot push out another's."""


@dataclass
class Session:
    cookies: CookieJar = field(default_factory=CookieJar)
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
        sessions[name] = sessions.pop(name, Session())  # The least recently used stays first.
        if len(sessions) > MAX_SESSIONS:
            del sessions[next(iter(sessions))]
        return sessions[name]
