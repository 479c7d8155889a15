"""Finds a page's main content.

trafilatura is good at telling where the prose is, but drops parts of it for their names or their share of links. So its
answer only points the way: all that stands with that prose is kept, unless there is a reason to call it furniture.
"""

import itertools
import re
from collections import Counter
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_common.reading.furniture import TEXT_BLOCKS, has_lead, is_furniture, is_section, opening_heading, prune
from gateway_common.reading.nodes import HEADINGS, ancestors, children
from gateway_common.reading.text import inline_text, shown_texts, without_controls

MAX_ELEMENTS = 20_000  # trafilatura's time grows faster than the page.

Prose = Counter[int]
"""How many letters of trafilatura's answer each element holds, by its `mem_id`."""

_NOT_LETTER = re.compile(r"[\W_]+")
_LEAST_PROSE_CHARS = 25  # A shorter text, such as a menu's, may be in the answer by chance.
_LEAST_ARTICLE_CHARS = 300
_CORE_SHARE = 0.9
_MAX_JUDGED_DEPTH = 40  # Each level reads all the text below it again.


def main_content(tree: LexborHTMLParser, url: str | None) -> LexborNode | None:
    """The element that holds it. What else was in that element is removed from the tree."""
    if tree.body is None:
        return None
    prune(tree)
    prose = _prose(tree.body, _guess(tree, url))
    scope = _marked_main(tree.body, prose) or tree.body
    _trim(scope, _whole(_core(scope, prose), scope), prose)
    _drop_masthead(scope, prose)
    return scope


def _guess(tree: LexborHTMLParser, url: str | None) -> str:
    from trafilatura import extract

    if len(tree.css("*")) > MAX_ELEMENTS:
        return ""
    html = without_controls(tree.html or "")
    for strict in (True, False):
        with suppress(Exception):  # It meets pages of every kind, and the content can be found without it.
            if text := extract(html, url, include_comments=False, favor_precision=strict):
                return text
    return ""


def _prose(body: LexborNode, guess: str) -> Prose:
    guess = _NOT_LETTER.sub("", guess)
    prose: Prose = Counter()
    for node, text in shown_texts(body) if guess else ():
        if len(letters := _NOT_LETTER.sub("", text)) >= _LEAST_PROSE_CHARS and letters in guess:
            prose.update(dict.fromkeys((outer.mem_id for outer in ancestors(node, to_root=True)), len(letters)))
    return prose


def _marked_main(body: LexborNode, prose: Prose) -> LexborNode | None:
    """Unless the mark is on the wrong element, one that has less text than the prose outside it."""
    main = max(body.css("main, [role=main]"), key=lambda node: prose[node.mem_id], default=None)
    return main if main and len(inline_text(main)) > prose[body.mem_id] - prose[main.mem_id] else None


def _core(scope: LexborNode, prose: Prose) -> LexborNode:
    """The smallest container of nearly all the prose."""
    core, least = scope, max(1, _CORE_SHARE * prose[scope.mem_id])
    while inner := next((child for child in children(core) if prose[child.mem_id] >= least), None):
        if inner.tag in TEXT_BLOCKS:
            break
        core = inner
    return core


def _whole(core: LexborNode, scope: LexborNode) -> LexborNode:
    """What the prose is a part of: the marked article or main content, or else the widest part under one heading."""
    outwards = [core]
    while outwards[-1].mem_id != scope.mem_id and (parent := outwards[-1].parent) is not None:
        outwards.append(parent)
    if article := next((node for node in outwards if node.tag == "article"), None):
        return article
    if scope.tag != "body":
        return scope
    marked = (node for node in outwards if "articleBody" in (node.attrs.get("itemprop") or ""))
    return next(itertools.chain(marked, filter(_is_under_one_heading, reversed(outwards))), core)


def _is_under_one_heading(node: LexborNode) -> bool:
    opening = opening_heading(node)
    return opening is not None and all(opening <= (other.tag or "") for other in node.css(", ".join(HEADINGS)))


def _trim(scope: LexborNode, whole: LexborNode, prose: Prose) -> None:
    """Inside `whole` a part goes only for a reason, and outside it a part stays only for one."""
    way = {node.mem_id for node in (whole, *ancestors(whole))}
    # On a page with next to no prose, such as an index, what looks like furniture stays if it is most of the text.
    bulk = len(inline_text(scope)) / 2 if prose[scope.mem_id] < _LEAST_ARTICLE_CHARS else None
    pending = [(scope, False, 0)]
    while pending:
        node, is_inside, depth = pending.pop()
        is_inside = is_inside or node.mem_id == whole.mem_id
        for child in children(node):
            if child.mem_id in way or prose[child.mem_id]:
                if child.tag not in TEXT_BLOCKS:
                    pending.append((child, is_inside, 0))
            elif not (is_inside or (scope.tag != "body" and is_section(child))):
                child.remove(recursive=False)
            elif is_furniture(child):
                if bulk is None or len(inline_text(child)) <= bulk:
                    child.remove(recursive=False)
            elif child.tag not in TEXT_BLOCKS and depth < _MAX_JUDGED_DEPTH:
                pending.append((child, True, depth + 1))


def _drop_masthead(scope: LexborNode, prose: Prose) -> None:
    """Above the one headline stand breadcrumbs, tickers and the like."""
    if len(headlines := scope.css("h1")) != 1:
        return
    above: list[LexborNode] = []
    node = headlines[0]
    while node.mem_id != scope.mem_id and node.parent is not None:
        siblings = children(node.parent)
        above += siblings[: [each.mem_id for each in siblings].index(node.mem_id)]
        node = node.parent
    if sum(prose[each.mem_id] for each in above) < (1 - _CORE_SHARE) * prose[scope.mem_id]:
        for each in itertools.filterfalse(has_lead, above):
            each.remove(recursive=False)
