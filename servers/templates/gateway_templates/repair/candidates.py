"""The CSS selectors that could stand for an element."""

import itertools
import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from gateway_common.reading.nodes import HEADINGS, TEST_ATTRIBUTES, ancestors, children
from gateway_common.reading.text import one_line

_NAME = re.compile(r"-?[^\W\d][\w-]*")
_QUOTABLE = re.compile(r'[^"\\\n]{1,60}')
_OF_ONE_PAGE = re.compile(r"[-_]\d{3,}$|(?:^|-)(?:active|selected|current|first|last|odd|even|lazyloaded)$")
_LABEL = re.compile(r'[^"\\\d]{2,40}')
_MOST_CLASSES = 5
_MOST_NAMES = 3
_NEAR_LEVELS = 6
"""Further out, only an id is worth anchoring on."""


def selectors_for(node: LexborNode, scope: LexborNode) -> list[str]:
    """Those likeliest to last come first: names, then names of ancestors, then labels, then positions."""
    top = "html" if scope.tag == "html" else ":scope"
    if node.mem_id == scope.mem_id:
        return [top]
    outer = list(itertools.takewhile(lambda each: each.mem_id != scope.mem_id, ancestors(node, to_root=True)))
    own = _names(node)
    steps = [*own[:_MOST_NAMES], _tag(node)]
    named, positional = [], []
    for level, anchors in enumerate([*map(_names, outer), [top]]):
        if _NEAR_LEVELS <= level < len(outer) and not any(anchor.startswith("#") for anchor in anchors):
            continue
        path = [*reversed(outer[:level]), node]
        plain = [_tag(each) for each in path]
        for anchor in anchors[:_MOST_NAMES]:
            named += [f"{anchor} {step}" for step in steps if anchor != top]
            named += [" > ".join([anchor, *plain[:-1], step]) for step in steps]
            for at, each in enumerate(path[-3:], max(0, len(path) - 3)):
                positional += [" > ".join([anchor, *plain[:at], nth, *plain[at + 1 :]]) for nth in _positions(each)]
            exact = [_positions(each)[0] for each in path]
            positional += [" > ".join([anchor, *exact[:-1], last]) for last in (*steps, exact[-1])]
            positional += [f"{' > '.join([anchor, *exact[:end]])} {steps[0]}" for end in range(1, min(3, len(path)))]
    telling = [_tag(node)] if node.tag in (*HEADINGS, "time", "title") else []
    return list(dict.fromkeys([*own, *telling, *named, _tag(node), *_by_label(node), *positional]))


def _names(node: LexborNode) -> list[str]:
    attributes = {name: value or "" for name, value in node.attributes.items()}
    naming = (name for name in (*TEST_ATTRIBUTES, "itemprop", "property", "name") if name in attributes)
    classes = [f".{name}" for name in attributes.get("class", "").split() if _is_lasting(name)][:_MOST_CLASSES]
    return [
        *(f'[{name}="{attributes[name]}"]' for name in naming if _QUOTABLE.fullmatch(attributes[name])),
        *([f"#{attributes['id']}"] if _is_lasting(attributes.get("id", "")) else []),
        *classes,
        *([_tag(node) + "".join(classes)] if classes else []),
    ]


def _is_lasting(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not _OF_ONE_PAGE.search(name)


def _tag(node: LexborNode) -> str:
    return re.sub(r"[^\w-]", r"\\\g<0>", node.tag or "*")


def _positions(node: LexborNode) -> list[str]:
    """From the start, and from the end, which holds where only some cards begin with a badge."""
    siblings = [each.mem_id for each in children(node.parent) if each.tag == node.tag] if node.parent else [node.mem_id]
    at = siblings.index(node.mem_id)
    return [f"{_tag(node)}:nth-of-type({at + 1})", f"{_tag(node)}:nth-last-of-type({len(siblings) - at})"]


def _by_label(node: LexborNode) -> Iterator[str]:
    label = node.prev
    while label is not None and not label.is_element_node:
        label = label.prev
    if label is None or not _LABEL.fullmatch(text := one_line(label.text())):
        return
    if label.tag in ("dt", "th", "label") or text.endswith(":"):
        yield f'{_tag(label)}:contains("{text}") + {_tag(node)}'
