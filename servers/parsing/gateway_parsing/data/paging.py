"""Finds the next page of a listing, or at least the sign that there is one."""

import itertools
import re
from dataclasses import dataclass
from urllib.parse import urldefrag

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.reading.links import absolute, label_of, parse_url
from gateway_common.reading.nodes import ancestors, is_hidden, name_words
from gateway_common.reading.text import inline_text, one_line, shortened

_NEXT = re.compile(
    r"\W*(?:(?:go to )?(?:the )?next(?: page| \d+| results| posts| entries)?|older(?: \w+)?|weiter|nächste(?: seite)?"
    r"|(?:page )?suivante?|(?:página )?siguiente|próxim[ao](?: página)?|successiv[ao]|avanti|volgende|nästa|następna"
    r"|далее|следующая|下一页|下一頁|次へ|次のページ|다음)\W*",
    re.IGNORECASE,
)
_MORE = re.compile(r"\W*(?:(?:(load)|show|see|view) )?more( results| items| posts| products)?\W*", re.IGNORECASE)
_ARROW = re.compile(r"([›>→⟩〉❯▶►▸⇒⟶➔])|[»⟫≫》›>⟩]{1,2}")  # A doubled one often leads to the last page.
_PAGER = re.compile(r"pagina|pager|paging|pages|page[-_]?(?:n|link)", re.IGNORECASE)
_CURRENT = {"active", "current", "selected"}
_NUMBER = re.compile(r"\W{0,4}(?:pages?\W{1,3})?(\d{1,6})\W{0,4}(?:current\))?", re.IGNORECASE)
_NUMBERED_ADDRESS = re.compile(
    r"[?&;/_-](?:p|pg|paged?|page_?(?:no|num|number)|offset|start|skip)[=/_-]?\d+(?![^\W_])|/index-?\d+\.|[?&]after=",
    re.IGNORECASE,
)
_POSITION = re.compile(
    r"\b(?:page|seite|p[aá]gina) (\d{1,6}) ?(?:/|of|von|sur|de|di) ?(\d{1,6})\b"
    r"|\b\d[\d,]{0,9} ?(?:[-–]|to) ?(\d[\d,]{0,9}) of (?:about )?(\d[\d,]{0,9})(?![\d/])",
    re.IGNORECASE,
)
_CONTROLS = "a, link[rel~=next i], button, input[type=submit i], input[type=button i]"
_MAX_PAGER_CHARS = 300
_MAX_GAP = 4  # Spaces and separators between two numbers.


@dataclass(frozen=True)
class NextPage:
    url: str | None = None
    """Only on the same host, so that a page cannot lead a crawl elsewhere."""
    warning: str | None = None
    """Where the list goes on and there is no `url`: why, and what to do."""


def next_page(tree: LexborHTMLParser, base: str | None) -> NextPage:
    warnings = []
    for _, control in sorted(_candidates(tree), key=lambda pair: -pair[0]):
        url = urldefrag(absolute(_href(control), base)).url
        if not _href(control):
            warnings.append(_unlinked(_label(control) or "Next"))
        elif not (parse_url(url) and url.startswith("http")):
            warnings.append(
                f"The list goes on at {shortened(url, 200)}. Give this page's url, so that it can be found."
            )
        elif base and _host(url) != _host(base):
            warnings.append(f"The list goes on at another host, which is not followed. Call again with url={url}")
        elif url != base:
            return NextPage(url)
    return NextPage(warning=next(iter(warnings), None) or _unfinished(tree))


def _candidates(tree: LexborHTMLParser) -> list[tuple[float, LexborNode]]:
    """The controls that may lead to the next page, with their scores."""
    controls = tree.css(_CONTROLS)
    scored = [(score, control) for control in controls if (score := _score(control))]
    if not scored:
        return []
    numbers = (each for each in controls if _href(each) and _NUMBER.fullmatch(each.text(strip=True)))
    pages = set(map(_href, filter(_in_pager, numbers)))
    if not pages:
        return scored
    # A numbered pager has the last word: beside it, another `next` leads to the site's next chapter or post.
    return [
        (score, control)
        for score, control in scored
        if _href(control) in pages or _NUMBERED_ADDRESS.search(_href(control)) or _in_pager(control)
    ]


def _unlinked(sign: str) -> str:
    advice = "Give that page's url, or page through it with the browser server and pass each get_html as html."
    return f'The list seems to go on ("{shortened(sign, 60)}"), but no link leads to its next page. {advice}'


def _unfinished(tree: LexborHTMLParser) -> str | None:
    """From words such as `Page 1 of 3` or `1-20 of 95`."""
    for found in _POSITION.finditer(inline_text(tree.body) if tree.body else ""):
        reached, total = (int(number.replace(",", "")) for number in found.groups() if number)
        if reached < total:
            return _unlinked(found[0])
    return None


def _host(url: str) -> str:
    parsed = parse_url(url)
    return str(parsed.host).removeprefix("www.") if parsed else ""


def _href(control: LexborNode) -> str:
    """Empty for a control that needs a script or a form."""
    href = (control.attrs.get("href") or "").strip()
    return "" if href.lower().startswith(("#", "javascript:")) else href


def _label(control: LexborNode) -> str:
    return control.attrs.get("value") or "" if control.tag == "input" else label_of(control)


def _names(node: LexborNode) -> str:
    return f"{node.attrs.get('class')} {node.id} {node.parent.attrs.get('class') if node.parent else ''}"


def _score(control: LexborNode) -> float:
    """How surely it leads to the next page. Without an address it must stand in a pager, as a slideshow's does not."""
    attributes, names, href = control.attributes, _names(control), _href(control)
    is_off = "disabled" in attributes or "disabled" in names.lower() or attributes.get("aria-disabled") == "true"
    if is_off or (control.tag == "a" and not attributes.keys() & {"href", "onclick", "role"}):
        return 0
    if href and "next" in (attributes.get("rel") or "").lower().split():
        return 9
    label = _label(control)
    says_next = any(_NEXT.fullmatch(each or "") for each in (label, *map(attributes.get, ("aria-label", "title"))))
    is_named_next = "next" in names.lower() and "next" in name_words(names)
    number, arrow, more = _NUMBER.fullmatch(label), _ARROW.fullmatch(label), _MORE.fullmatch(label)
    if not (says_next or is_named_next or number or arrow or more):
        return 0
    if number and not _follows_current(control, int(number[1])) and not (says_next or is_named_next):
        return 0
    if not href and any(map(is_hidden, (control, *itertools.islice(ancestors(control), 4)))):
        return 0
    in_pager = _in_pager(control)
    is_numbered = bool(_NUMBERED_ADDRESS.search(href))
    if says_next or is_named_next:
        return 3 * says_next + 2 * is_named_next + 2 * in_pager if href or in_pager else 0
    if more:
        return float(is_numbered or in_pager or any(more.groups()))
    if not (in_pager or is_numbered):
        return 0
    return 1.5 if number else 1 if arrow and arrow[1] else 0.5


def _in_pager(control: LexborNode) -> bool:
    return any(map(_is_pager, itertools.islice(ancestors(control), 4)))


def _is_pager(node: LexborNode) -> bool:
    if _PAGER.search(f"{node.attrs.get('class')} {node.id} {node.attrs.get('aria-label')}"):
        return True
    is_small = next(itertools.islice(node.traverse(), 60, None), None) is None
    return is_small and len(text := inline_text(node)) < _MAX_PAGER_CHARS and bool(_POSITION.search(text))


def _follows_current(control: LexborNode, number: int) -> bool:
    """Whether the number just before this one is that of the page which is shown."""
    for node in (control, *itertools.islice(ancestors(control), 2)):
        before = node.prev
        for _ in range(_MAX_GAP):
            if before is None:
                break
            if any(map(str.isdigit, text := one_line(before.text()))):
                found = _NUMBER.fullmatch(text)
                return found is not None and int(found[1]) == number - 1 and _is_current(before)
            before = before.prev
    return False


def _is_current(entry: LexborNode) -> bool:
    """Whether a pager's entry is marked as the current one, or is no link."""
    nodes = list(entry.traverse()) if entry.is_element_node else []
    for node in filter(lambda each: each.is_element_node, nodes):
        is_marked = node.attrs.get("aria-current", "false") != "false"
        if is_marked or not _CURRENT.isdisjoint(name_words(node.attrs.get("class") or "")):
            return True
    return not any(node.tag == "button" or (node.tag == "a" and "href" in node.attrs) for node in nodes)
