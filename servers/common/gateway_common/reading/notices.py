"""Pages that stand in for the one that was wanted: a forward, a login form, or a shell that scripts fill."""

import re
from dataclasses import dataclass
from urllib.parse import urldefrag

from selectolax.lexbor import LexborHTMLParser

from gateway_common.reading.links import absolute, document_base
from gateway_common.reading.page import Page, may_be_xml
from gateway_common.reading.text import block_text, inline_text
from gateway_common.reading.xml import parse_xml
from gateway_common.web.login_walls import HEADINGS, PASSWORD_FIELD, USER_FIELD, Signs, is_login_wall, login_warning

_SHELL = (
    "The page is nearly empty until its scripts run, and they are not run here. "
    "Open it with the browser server, and read it there or pass its get_html as html."
)

_NOTICE_CHARS = 500  # "This page has moved" or "Turn on JavaScript" is shorter.
_SAMPLED_PARAGRAPHS = 40
_REFRESH = re.compile(r"""\s*(?:\d|10)(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_SCRIPT = "script:is(:not([type]), [type=''], [type=module i], [type*=javascript i])"
_MOUNT = "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #main, app-root, main, [ng-app], [ng-view], [id$=-root]"
_WAITING = re.compile(r"\W*(?:loading|please wait)\b[\w ]{0,20}\W*$|.*\b(?:enable|requires?|turn on) javascript", re.I)


@dataclass(frozen=True)
class Notices:
    forward: str | None = None
    """Where a page that says nothing else sends its reader."""
    warnings: tuple[str, ...] = ()
    is_login_wall: bool = False
    is_shell: bool = False


def find_notices(page: Page, asked: str) -> Notices:
    """`asked` is the address from which redirects led to this page."""
    faults: list[str] = []
    if may_be_xml(source := page.source()) and parse_xml(source, faults) is not None:
        advice = "so entries may be missing. Fetch it again, or read it as it is with the http server."
        return Notices(warnings=tuple(f"The XML is damaged ({fault[:100]}), {advice}" for fault in faults[:1]))
    return notices_in(page.parse(), asked, page.url or asked)


def notices_in(tree: LexborHTMLParser, asked: str, url: str) -> Notices:
    """The same for an HTML page at `url` that is already parsed. This may change the tree."""
    reveal_noscript(tree)
    text = _short_text(tree)
    if text is not None and (target := _refresh_target(tree, url)):
        return Notices(forward=target)
    if is_login_wall(_login_signs(tree, is_short=text is not None), asked, url):
        return Notices(warnings=(login_warning(url),), is_login_wall=True)
    return Notices(warnings=(_SHELL,), is_shell=True) if text is not None and _is_shell(tree, text) else Notices()


def _short_text(tree: LexborHTMLParser) -> str | None:
    """The page's text if it is no longer than a notice. Its first paragraphs spare reading all of a large page."""
    paragraphs = tree.css("body p:not(noscript *)")[:_SAMPLED_PARAGRAPHS]
    if sum(len(inline_text(node)) for node in paragraphs) >= 2 * _NOTICE_CHARS:
        return None
    text = block_text(tree.body) if tree.body else ""
    return text if len(text) < _NOTICE_CHARS else None


def reveal_noscript(tree: LexborHTMLParser) -> None:
    """Some forums put their posts in `noscript`, for readers that run no scripts. There it is the page."""
    is_long = any(len(inline_text(node)) > _NOTICE_CHARS for node in tree.css("body noscript"))
    if is_long and tree.body and len(block_text(tree.body)) < _NOTICE_CHARS:
        tree.unwrap_tags(["noscript"])


def _refresh_target(tree: LexborHTMLParser, url: str) -> str | None:
    tag = tree.css_first("meta[http-equiv=refresh i]:not(noscript *)")
    if found := tag and _REFRESH.match(tag.attrs.get("content") or ""):
        target = absolute(found[1], document_base(tree, url))
        if target.startswith(("http://", "https://")) and urldefrag(target).url != urldefrag(url).url:
            return target
    return None


def _login_signs(tree: LexborHTMLParser, is_short: bool) -> Signs:
    has_password, has_user_field = (tree.css_first(field) is not None for field in (PASSWORD_FIELD, USER_FIELD))
    return Signs(has_password, has_user_field, [node.text() for node in tree.css(HEADINGS)], is_short)


def _is_shell(tree: LexborHTMLParser, text: str) -> bool:
    if tree.css_first(_SCRIPT) is None:
        return False
    if not text:
        return tree.css_first("body :is(img, video, input):not(noscript *)") is None or bool(tree.css(_MOUNT))
    mounts = [inline_text(node) for node in tree.css(_MOUNT)]
    if mounts and all(not each or _WAITING.match(each) for each in mounts):
        return True
    asks_for_scripts = any("javascript" in node.text().lower() for node in tree.css("noscript"))
    return bool(_WAITING.match(text)) or (asks_for_scripts and len(text) < _NOTICE_CHARS // 5)
