"""One spelling for each address, and what an address says of the thing behind it."""

import re
from urllib.parse import unquote, urlsplit

from gateway_common.reading.links import parse_url

_TRACKING = re.compile(
    r"(?:(?:utm|mtm|hsa)_\w+|pk_(?:campaign|kwd|source|medium)|(?:g|d|y|fb|ms|tw|tt)clid|msclkid|[gw]braid|gad_source"
    r"|mc_[ce]id|_ga|_gl|_hsenc|_hsmi|mkt_tok|igshid|srsltid|ref_src|li_fat_id|phpsessid|jsessionid)(?:=|$)",
    re.IGNORECASE,
)
_TOKEN = r"(?=[a-z]*\d)[a-z\d]{16,}"
# These names also serve for the number of a story or a talk, so the value must look random.
_SESSION_ID = re.compile(rf"(?:sid|oscsid|zenid|sess(?:ion)?_?id|aspsessionid\w*)={_TOKEN}$", re.IGNORECASE)
_TOKEN_PARAMETER = re.compile(rf"[?&]([^=&]+)=({_TOKEN}|[a-f\d-]{{36}})(?=&|$)", re.IGNORECASE)
_SESSION_IN_PATH = re.compile(r";jsessionid=[^/;]*", re.IGNORECASE)
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_INDEX = re.compile(r"/(?:(?:index|default)\.(?:html?|php|aspx?))?$", re.IGNORECASE)
_DOCUMENT = re.compile(r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|epub|rtf)$", re.IGNORECASE)
_ASSET = re.compile(r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|bmp|tiff?|woff2?|ttf|otf)$", re.IGNORECASE)
_DOWNLOAD = re.compile(r"\.(?:zip|tar|tgz|bz2|xz|7z|rar|iso|dmg|exe|msi|deb|rpm|whl|jar|mp[34]|mov|webm|wav)$", re.I)
_LOGOUT = re.compile(r"(?<![a-z])(?:log|sign)[-_]?(?:out|off)(?![a-z])", re.IGNORECASE)


def canonical(url: str, base: str | None = None) -> str | None:
    """The address without its fragment, credentials, session id and tracking parameters. None if not of the web."""
    parsed = parse_url(url, base)
    if parsed is None or parsed.protocol not in ("http:", "https:"):
        return None
    path = _ESCAPE.sub(_plainest, _SESSION_IN_PATH.sub("", parsed.pathname))
    parts = filter(None, parsed.search[1:].split("&"))
    query = "&".join(part for part in parts if not (_TRACKING.match(part) or _SESSION_ID.match(part)))
    return f"{parsed.protocol}//{parsed.host}{path}{'?' * bool(query)}{query}"


def _plainest(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character.isascii() and (character.isalnum() or character in "-_~") else escape[0].upper()


def origin_of(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def stem(url: str) -> str:
    """What `/a`, `/a/`, `/a/index.html` and `/a?sort=up` share. If their text is the same too, they are one page."""
    return _INDEX.sub("", url.partition("?")[0])


def folded_stem(url: str) -> str:
    """The same, also for `/A` and for `%2C` in place of a comma, which many servers do not tell apart."""
    return unquote(stem(url)).lower()


def tokens(url: str) -> dict[str, str]:
    """The parameters whose values look random."""
    return dict(_TOKEN_PARAMETER.findall(url))


def is_document(url: str) -> bool:
    return bool(_DOCUMENT.search(urlsplit(url).path))


def is_asset(url: str) -> bool:
    """A picture or a font. `/wiki/File:Map.png` is a page about one."""
    path = urlsplit(url).path
    return bool(_ASSET.search(path)) and ":" not in path


def is_download(url: str) -> bool:
    return bool(_DOWNLOAD.search(urlsplit(url).path))


def is_logout(url: str) -> bool:
    return bool(_LOGOUT.search(url.split("/", 3)[-1]))
