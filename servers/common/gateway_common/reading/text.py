"""The text of an element as a reader sees it."""

import itertools
import re
from collections.abc import Container, Iterator

from selectolax.lexbor import LexborNode

from gateway_common.reading.nodes import is_hidden, is_xml
from gateway_common.reading.symbols import CROSS, ICON_TAGS, drawn_value, has_words, is_cross

UNREAD = {"head", "iframe", "noembed", "noframes", "noscript", "rp", "script", "style", "template", "title"}
_LINES = """address article aside body br caption center dd details dialog div dt fieldset figcaption footer form header
    hgroup hr legend li main menu nav option section summary table tr"""
_PARAGRAPHS = "blockquote dl figure h1 h2 h3 h4 h5 h6 ol p pre ul"
_PARAGRAPH = "\n\n"
SEPARATORS = (
    dict.fromkeys(_LINES.split(), "\n") | dict.fromkeys(_PARAGRAPHS.split(), _PARAGRAPH) | {"td": " ", "th": " "}
)
OFF_THE_LINE = ("sup", "sub", "rt")
_CELLS = ("td", "th")
_NOT_PLAIN = frozenset({*SEPARATORS, *UNREAD, *OFF_THE_LINE})
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ufeff\ufffe\uffff]")
_EXPONENT = re.compile(r"[-+−–]?\d|[b-df-np-z](?![^\W\d])")  # Not the ending of 1st, 2e or 3o.
_MONEY_BEFORE = re.compile(r"[$€£¥₹] ?[\d,.]*\d$")
_MONEY_AFTER = re.compile(r"\s*[$€£¥₹]")


def without_controls(text: str) -> str:
    return text if text.isprintable() else _CONTROLS.sub("", text)  # The test is several times faster.


def one_line(text: str | None) -> str:
    words = " ".join((text or "").split())
    return words if words.isprintable() else " ".join(_CONTROLS.sub("", text or "").split())


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def text_of(node: LexborNode) -> str:
    """The value of a selected element: its text, or else what its picture, checkbox or icon stands for."""
    tag = node.tag
    if tag in ("script", "style", "textarea"):  # Tidying their spacing could change their meaning.
        return without_controls(node.text()).strip()
    return block_text(node) if tag == "pre" else inline_text(node) or without_controls(drawn_value(node))


def inline_text(node: LexborNode, skipped: Container[int] = ()) -> str:
    """The text on one line, without hidden descendants and those whose `mem_id` is `skipped`.

    Blocks are set apart by a space, and inline tags never split a word.
    """
    is_plain = not skipped and node.is_element_node and _is_plain(node)
    if is_plain and ((text := one_line(node.text())) or node.tag not in _CELLS):
        return text
    return one_line("".join(_pieces(node, as_blocks=False, skipped=skipped)))


def shown_texts(scope: LexborNode) -> Iterator[tuple[LexborNode, str]]:
    """Each text node outside scripts and the like, with its text."""
    for node in scope.traverse(include_text=True, skip_empty=True):
        is_shown = node.is_text_node and node.parent is not None and node.parent.tag not in UNREAD
        if is_shown and (text := one_line(node.text_content)):
            yield node, text


def block_text(node: LexborNode, *, paragraphs: bool = False) -> str:
    """The text with a line for each block, and an empty one between `paragraphs`. A `pre` keeps its spacing."""
    parts: list[str] = []
    run: list[str] = []
    gap = ""
    for piece in (*_pieces(node, as_blocks=True), "\n"):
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


def is_hidden_phrase(node: LexborNode) -> bool:
    """A hidden block is often a tab or a folded answer, so reading a whole page leaves out only hidden phrases."""
    return is_hidden(node) and not any(each.tag in SEPARATORS for each in node.traverse())


def marks_around(node: LexborNode, before: str) -> tuple[str, str]:
    """What keeps raised or lowered text from running into the text `before` it: `10^6`, `$19.99`, `港(みなと)`."""
    own = node.text().strip()
    if node.tag == "rt":
        return ("(", ")") if own else ("", "")
    if node.tag == "sub":
        return "_" if before[-1:].isdecimal() and own[:1].isdecimal() else "", ""
    if not (before[-1:].isalnum() or before.endswith(")")) or not _EXPONENT.match(own):
        return "", ""
    if len(own) == 2 and own.isdecimal() and before[-1].isdecimal():
        after = node.next.text() if node.next is not None else ""
        if _MONEY_BEFORE.search(before[-20:]) or _MONEY_AFTER.match(after):
            return ".", ""
    return "^", ""


def _is_plain(node: LexborNode) -> bool:
    """Whether only shown inline text is inside, so that Lexbor's own much faster text is the same."""
    if (first := node.first_child) is None or (first.is_text_node and first.next is None):
        return True
    for inner in itertools.islice(node.traverse(), 1, None):
        tag = inner.tag
        if tag in _NOT_PLAIN or is_hidden(inner) or (tag in ICON_TAGS and is_cross(inner)):
            return False
    return True


class _Preformatted(str):
    pass


def _pieces(root: LexborNode, *, as_blocks: bool, in_pre: bool = False, skipped: Container[int] = ()) -> list[str]:
    """Runs of text, and the separators between them. What is unread or hidden is read only if it is `root` itself."""
    if is_xml(root):  # Its tags mean nothing to a browser: a feed's `title` is text, and each element is a line.
        return [piece for node in root.traverse(include_text=True) for piece in (node.text_content or "", "\n")]
    hides = is_hidden_phrase if as_blocks else is_hidden
    pieces: list[str] = []
    stack: list[LexborNode | str] = [root]  # Not recursion, which a deep page would exhaust.
    while stack:
        node = stack.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node.is_text_node:
            text = node.text_content or ""
            pieces.append(text if in_pre else text.replace("\n", " "))
        elif (tag := node.tag or "") == "pre" and as_blocks:
            pieces.append(_Preformatted("".join(_pieces(node, as_blocks=False, in_pre=True))))
        elif node is root or not (tag in UNREAD or hides(node) or (skipped and node.mem_id in skipped)):
            opening, closing = _edges(node, tag, pieces) if node is not root or tag != "rt" else ("", "")
            pieces.append("\n" if in_pre and opening == _PARAGRAPH else opening)
            if closing:
                stack.append("\n" if in_pre and closing == _PARAGRAPH else closing)
            child = node.last_child
            while child is not None:
                stack.append(child)
                child = child.prev
    return pieces


def _edges(node: LexborNode, tag: str, pieces: list[str]) -> tuple[str, str]:
    """What stands before and after an element's own text."""
    if tag in _CELLS and not has_words(node):
        return f" {drawn_value(node)}", " "
    if separator := SEPARATORS.get(tag):
        return separator, "" if tag == "br" else separator
    if tag in OFF_THE_LINE:
        return marks_around(node, "".join(pieces[-6:]))
    return f" {CROSS} " if tag in ICON_TAGS and is_cross(node) else "", ""
