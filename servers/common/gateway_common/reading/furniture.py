"""Tells a page's content from what is there for the site's sake: to share, subscribe, or go on to another page."""

import itertools
import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.reading.nodes import HEADINGS, ancestors, following, is_hidden, is_permalink, name_words
from gateway_common.reading.text import inline_text, shown_texts

TEXT_BLOCKS = frozenset({"p", "pre", "code", "ul", "ol", "dl", "blockquote", "table", *HEADINGS})

_NEVER_CONTENT = """nav, button:not(:is(h2, h3, h4, h5, h6, dt) *), select, dialog, noscript, span.hidden,
    figure:not(:has(table, pre, blockquote)) figcaption, [role=dialog], [role=navigation], [role=search],
    a:is([href^='whatsapp:'], [href*='/sharer'], [href*='/intent/tweet'], [href*='/share?'])"""
_NAMES = """ad ads adsbygoogle advert advertisement author banner breadcrumb breadcrumbs byline categories comment
    comments consent cookie credit credits disqus footer menu meta modal nav navbar navfooter navheader navigation
    newsletter next outbrain pager pagination popular popup prev promo recommended related share sharedaddy sharing
    signup social sponsor sponsored subscribe subscription taboola tags toolbar trending widget"""
_NAME_WORDS = frozenset(_NAMES.split())
_LINKED_HEADING = ":is(h2, h3, h4, h5) a[href]:not([href*='#']), a[href]:not([href*='#']) :is(h2, h3, h4, h5)"
_SIGNS = f"img, input, textarea, time, [class*=comment] [class*=comment]:not(pre *), {_LINKED_HEADING}"
_POINTER = re.compile(r"(?:related|read (?:more|also|next)|read also|also read|more|watch)\b[\w ]{0,12}:", re.I)
_MORE_TO_READ = re.compile(
    r"(?:(?:more|related|latest|other|popular)\b[\w ]{0,16}\b(?:stor(?:y|ies)|posts|news)|you m\w+ also like)\W*$", re.I
)
_LEAD_CHARS = 80
_MAX_ASIDE_CHARS = 1000  # More than this, and what is hidden may be the article, waiting for a script.


def prune(tree: LexborHTMLParser) -> None:
    """Remove what is never content, wherever it stands: menus, controls, captions and pointers to other articles."""
    unwanted = tree.css(_NEVER_CONTENT)
    unwanted += filter(_is_hidden_aside, tree.css("body :is([style], [hidden]):not([role=tabpanel])"))
    unwanted += filter(_is_pointer, tree.css("p:has(a)"))
    unwanted += filter(is_permalink, tree.css("a[href*='#']"))
    unwanted += [each for node in tree.css("p, h2, h3, h4") for each in _more_to_read(node)]
    for node in {node.mem_id: node for node in unwanted}.values():
        node.remove(recursive=False)
    for quote in tree.css("blockquote[class]"):  # An embedded post is quoted text, whatever network its class names.
        del quote.attrs["class"]


def is_furniture(node: LexborNode) -> bool:
    """For a part that stands among the content."""
    if node.tag in HEADINGS or not inline_text(node):
        return False
    classes = name_words(node.attrs.get("class") or "")
    if node.tag == "header" or "header" in classes:  # The headline with its date and author, but not a lead.
        return (node.css_first("h1") is not None or _link_share(node) > 0.5) and not has_lead(node)
    if node.tag == "figure":
        return node.css_first("table, pre, blockquote, p, li") is None
    if "caption" in classes and node.parent is not None and node.parent.css_first("img") is not None:
        return node.parent.css_first("pre, table, ul") is None
    if node.tag in ("footer", "form") or not _NAME_WORDS.isdisjoint(classes):
        return node.tag == "footer" or not is_section(node) or node.css_first(_SIGNS) is not None
    # The id of a section only repeats its heading, whatever that is about.
    if node.tag == "div" and not _NAME_WORDS.isdisjoint(name_words(node.id or "")) and not opening_heading(node):
        return True
    if node.tag == "aside" or "sidebar" in classes:  # Notes and footnotes are written so too.
        return len(node.css("a[href]:not([href^='#'])")) > 1 and _link_share(node) > 0.5 and not has_lead(node)
    return _is_teaser(node)


def is_section(node: LexborNode) -> bool:
    """Whether it is a heading with text of its own."""
    return bool(opening_heading(node)) and node.css_first("p, pre, dl, table") is not None and _link_share(node) < 0.3


def has_lead(node: LexborNode) -> bool:
    """Whether it holds a whole sentence, beside any dates, names and links."""
    return any(len(inline_text(each)) > _LEAD_CHARS and _link_share(each) < 0.5 for each in node.css("p"))


def opening_heading(node: LexborNode) -> str | None:
    """Its tag, if the first text is in a heading."""
    first = next(shown_texts(node), None)
    outer = itertools.islice(ancestors(first[0]), 4) if first else ()
    return next((each.tag for each in outer if each.tag in HEADINGS), None)


def _is_teaser(node: LexborNode) -> bool:
    if node.tag in TEXT_BLOCKS or node.css_first("img") is None or node.css_first("pre, table") is not None:
        return False
    return _link_share(node) > 0.5 or node.css_first(_LINKED_HEADING) is not None


def _is_hidden_aside(node: LexborNode) -> bool:
    return is_hidden(node) and len(node.text(strip=True)) < _MAX_ASIDE_CHARS


def _is_pointer(paragraph: LexborNode) -> bool:
    return bool(_POINTER.match(inline_text(paragraph))) and _link_share(paragraph) > 0.5


def _more_to_read(label: LexborNode) -> list[LexborNode]:
    """A line such as "You may also like", with the links under it."""
    if not _MORE_TO_READ.match(label.text().strip()):
        return []
    later = (node for node in following(label) if node.is_element_node and inline_text(node))
    links = list(itertools.takewhile(lambda node: _link_share(node) > 0.5, later))
    return [label, *links] if links else []


def _link_share(node: LexborNode) -> float:
    """Of its text, the share that links to other pages."""
    links = node.css("a[href]:not([href^='#'])")
    return sum(len(inline_text(link)) for link in links) / max(1, len(inline_text(node))) if links else 0
