"""The text of an element as a reader sees it."""

import re
from collections.abc import Container

from selectolax.lexbor import LexborNode

_UNREAD = {"head", "iframe", "noembed", "noframes", "script", "style", "template", "title"}
_BLOCKS = """address article aside blockquote body br caption center dd details dialog div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav noscript ol option p pre section
    summary table tr ul"""
_SEPARATORS = dict.fromkeys(_BLOCKS.split(), "\n") | {"td": " ", "th": " "}
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ufeff]")


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)


def one_line(text: str | None) -> str:
    return " ".join(without_controls(text or "").split())


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def inline_text(node: LexborNode, skipped: Container[int] = ()) -> str:
    """The text on one line, without the descendants whose `mem_id` is `skipped`.

    Blocks are set apart by a space, and inline tags never split a word.
    """
    return one_line("".join(_pieces(node, keep_pre=False, skipped=skipped)))


def block_text(node: LexborNode) -> str:
    """The text with a line for each block. Preformatted text keeps its own spacing."""
    lines: list[str] = []
    run: list[str] = []
    for piece in (*_pieces(node, keep_pre=True), "\n"):
        if piece != "\n" and not isinstance(piece, _Preformatted):
            run.append(piece)
            continue
        lines += one_line("".join(run)), without_controls(piece).strip("\n")
        run.clear()
    return "\n".join(filter(None, lines))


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
        elif node is root or not (tag in _UNREAD or (skipped and node.mem_id in skipped)):
            if separator := _SEPARATORS.get(tag):
                pieces.append(separator)
                if tag != "br":
                    stack.append(separator)
            child = node.last_child
            while child is not None:
                stack.append(child)
                child = child.prev
    return pieces
