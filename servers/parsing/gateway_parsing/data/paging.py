"""Finds the link to the next page of a listing."""

import re
from urllib.parse import urldefrag

from ada_url import check_url, parse_url
from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.reading.links import absolute, label_of
from gateway_common.reading.nodes import ancestors, name_words
from gateway_common.reading.text import inline_text

_NEXT = re.compile(
    r"\W*(?:(?:go to )?(?:the )?next(?: page| \d+| results)?|older(?: posts| entries)?|weiter|nächste(?: seite)?"
    r"|(?:page )?suivante?|(?:página )?siguiente|próxim[ao](?: página)?|successiv[ao]|avanti|volgende|nästa|następna"
    r"|далее|следующая|下一页|下一頁|次へ|次のページ|다음)\W*",
    re.IGNORECASE,
)
_ARROWS = ("›", ">", "→", "»", ">>")  # The doubled ones often lead to the last page, so they rank lowest.
_PAGER = re.compile(r"pagina|pager|paging|pages|page-?n", re.IGNORECASE)
_CURRENT = "[aria-current=page], .current, .active, .selected"


def next_page(tree: LexborHTMLParser, base: str | None) -> str | None:
    """Only on the same host, so that a page cannot lead a crawl elsewhere."""
    best, found = 0.0, None
    for link in tree.css("a[href], link[rel~=next i][href]"):
        if (score := _score(link)) > best:
            url = urldefrag(absolute(link.attrs.get("href") or "", base)).url
            if check_url(url) and url.startswith("http") and (not base or _host(url) == _host(base)) and url != base:
                best, found = score, url
    return found


def _host(url: str) -> str:
    return parse_url(url)["host"].removeprefix("www.")


def _score(link: LexborNode) -> float:
    own = f"{link.attrs.get('class')} {link.id} {link.parent.attrs.get('class') if link.parent else ''}"
    if "disabled" in own or link.attrs.get("aria-disabled") == "true" or (link.attrs.get("href") or "#")[0] == "#":
        return 0
    if "next" in (link.attrs.get("rel") or "").lower().split():
        return 9
    label = label_of(link)
    says_next = any(
        _NEXT.fullmatch(text or "") for text in (label, link.attrs.get("aria-label"), link.attrs.get("title"))
    )
    is_named_next = "next" in name_words(own)
    if not (says_next or is_named_next or label in _ARROWS or label.isdecimal() or label == "More"):
        return 0
    pager = next((node for node in list(ancestors(link))[:4] if _is_pager(node)), None)
    if says_next or is_named_next:
        return 3 * says_next + 2 * is_named_next + 2 * (pager is not None)
    if label == "More":
        return float(bool(re.search(r"[?&/](?:p|page|offset|start|after)[=/]", link.attrs.get("href") or "")))
    if pager is None:
        return 0
    if label in _ARROWS:
        return 1 - _ARROWS.index(label) / len(_ARROWS)
    return 1.5 if len(label) < 9 and str(int(label) - 1) in map(inline_text, pager.css(_CURRENT)) else 0


def _is_pager(node: LexborNode) -> bool:
    return bool(_PAGER.search(f"{node.attrs.get('class')} {node.id} {node.attrs.get('aria-label')}"))
