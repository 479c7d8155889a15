"""Tells a login form that came in place of a page, whether a parser or a browser has read it."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

PASSWORD_FIELD = "input[type=password i]:not(nav *, aside *, header *, footer *)"
USER_FIELD = "form input:is([type=email i], [autocomplete~=username], [name*=user i], [name*=login i], [name*=email i])"
HEADINGS = "title, h1"

_LOGIN = re.compile(
    r"(?<![a-z])(?:(?:log|sign)[-_ ]?(?:in|on)|sso|saml2?|o?auth(?:2|orize|enticate)?|anmeld|connexion)"
    r"(?![a-z]{3})",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Signs:
    has_password: bool
    has_user_field: bool
    headings: list[str]
    is_short: bool


def is_login_wall(signs: Signs, asked: str, url: str) -> bool:
    """`asked` is the address from which redirects led to `url`."""
    if is_login_address(asked):
        return False
    if is_login_address(url):
        return signs.has_password or signs.is_short or signs.has_user_field
    # Many ordinary pages have a box to log in, so one at another address must also be called so, or say little else.
    was_moved = urlsplit(asked).path.rstrip("/") != urlsplit(url).path.rstrip("/")
    is_titled = any(map(_LOGIN.search, signs.headings))
    return signs.has_password and was_moved + is_titled + signs.is_short >= 2


def login_warning(url: str, advice: str = "Log in with the browser server under a session name, and pass that.") -> str:
    where = urlsplit(url)._replace(query="", fragment="")
    shown = where._replace(netloc=where.netloc.rpartition("@")[2]).geturl()
    return f"The site gave a login form at {shown} in place of the page. {advice}"


def is_login_address(url: str) -> bool:
    """Whether a whole part of it says so, as `/accounts/login/` does and `/blog/fix-your-login-page` does not."""
    parts = urlsplit(url)
    names = [(parts.hostname or "").partition(".")[0], *parts.path.split("/"), *re.findall(r"=([^&]*)", parts.query)]
    is_new_session = bool(re.search(r"/sessions?/new\b", parts.path))
    return is_new_session or any(_LOGIN.search(name) and len(name.partition(".")[0]) <= 12 for name in names)
