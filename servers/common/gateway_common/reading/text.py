"""The text of an element as a reader sees it."""

import itertools
import operator
import re
from collections.abc import Container, Iterator

from selectolax.lexbor import LexborNode

UNREAD = {"head", "iframe", "noembed", "noframes", "script", "style", "template", "title"}
_LINES = """address article aside body br caption center dd details dialog div dt fieldset figcaption footer form header
    hgroup hr legend li main menu nav noscript option section summary table tr"""
_PARAGRAPHS = "blockquote dl figure h1 h2 h3 h4 h5 h6 ol p pre ul"
_PARAGRAPH = "\n\n"
SEPARATORS = (
    dict.fromkeys(_LINES.split(), "\n") | dict.fromkeys(_PARAGRAPHS.split(), _PARAGRAPH) | {"td": " ", "th": " "}
)
_NOT_PLAIN = frozenset({*SEPARATORS, *UNREAD})
_TAG_OF = operator.attrgetter("tag")
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ufeff]")


def without_controls(text: str) -> str:
    return text if text.isprintable() else _CONTROLS.sub("", text)  # The test is several times faster.


def one_line(text: str | None) -> str:
    return " ".join(without_controls(text or "").split())


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def inline_text(node: LexborNode, skipped: Container[int] = ()) -> str:
    """The text on one line, without the descendants whose `mem_id` is `skipped`.

    Blocks are set apart by a space, and inline tags never split a word.
    """
    if not skipped and node.is_element_node and _is_plain(node):
        return one_line(node.text())
    return one_line("".join(_pieces(node, keep_pre=False, skipped=skipped)))


def shown_texts(scope: LexborNode) -> Iterator[tuple[LexborNode, str]]:
    """Each text node that a reader sees, with its text."""
    for node in scope.traverse(include_text=True, skip_empty=True):
        is_shown = node.is_text_node and node.parent is not None and node.parent.tag not in UNREAD
        if is_shown and (text := one_line(node.text_content)):
            yield node, text


def _is_plain(node: LexborNode) -> bool:
    """Whether only inline tags are inside, so that Lexbor's own much faster text is the same."""
    return _NOT_PLAIN.isdisjoint(map(_TAG_OF, itertools.islice(node.traverse(), 1, None)))


def block_text(node: LexborNode, *, paragraphs: bool = False) -> str:
    """The text with a line for each block, and an empty one between `paragraphs`. A `pre` keeps its spacing."""
    parts: list[str] = []
    run: list[str] = []
    gap = ""
    for piece in (*_pieces(node, keep_pre=True), "\n"):
        if piece not in ("\n", _PARAGRAPH) and not isinstance(piece, _Preformatted):
            run.append(piece)
            continue
        for line in filter(None, (one_line("".join(run)), without_controls(piece).strip("\n"))):
            parts += gap, line
            gap = "\n"
        if paragraphs and parts and piece == _PARAGRAPH:
            gap = _PARAGRAPH
        run.clear()
    return "".join(parts)


class _Preformatted(str):
    pass


def _pieces(root: LexborNode, *, keep_pre: bool, in_pre: bool = False, skipped: Container[int] = ()) -> list[str]:
    """Runs of text, and the separators between them. A script or style is read only if it is `root` itself."""
    pieces: list[str] = []
    stack: list[LexborNode | str] = [root]  # Not recursion, which a deep page would exhaust.
    while stack:
        node = stack.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node.is_text_node:
            text = node.text_content or ""
            pieces.append(text if in_pre else text.replace("\n", " "))
        elif (tag := node.tag or "") == "pre" and keep_pre:
            pieces.append(_Preformatted("".join(_pieces(node, keep_pre=False, in_pre=True))))
        elif node is root or not (tag in UNREAD or (skipped and node.mem_id in skipped)):
            if separator := SEPARATORS.get(tag):
                pieces.append("\n" if in_pre and separator == _PARAGRAPH else separator)
                if tag != "br":
                    stack.append(pieces[-1])
            child = node.last_child
            while child is not None:
                stack.append(child)
                child = child.prev
    return pieces


def text_of(node: LexborNode) -> str:
    if node.tag in ("script", "style", "textarea"):  # Tidying their spacing could change their meaning.
        return without_controls(node.text()).strip()
    return block_text(node) if node.tag == "pre" else inline_text(node)
