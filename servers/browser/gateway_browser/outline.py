"""Writes an accessibility tree as a short outline. Only what can be acted on gets a reference."""

import json
from collections.abc import Iterator, Set
from typing import Any

from gateway_browser.secrets import MASK

Node = dict[str, Any] | str

_CONTROLS = {
    *("button", "checkbox", "combobox", "link", "listbox", "menuitem", "menuitemcheckbox", "menuitemradio", "option"),
    *("radio", "searchbox", "slider", "spinbutton", "switch", "tab", "textbox", "treeitem"),
}
_WRAPPERS = {"generic", "none", "presentation", "text", "paragraph", "rowgroup", "strong", "emphasis", "listitem"}
_CELLS = {"cell", "gridcell", "columnheader", "rowheader"}
_STATES = ("checked", "disabled", "expanded", "invalid", "pressed", "required", "selected", "level")
_MAX_URL_CHARS = 200


def outline(nodes: list[Node], concealed: Set[str]) -> str:
    """A field whose value is one of `concealed` shows a mask."""
    return "\n".join(line for node in nodes for line in _lines(node, concealed))


def _lines(node: Node, concealed: Set[str]) -> Iterator[str]:
    if isinstance(node, str):
        yield node
        return
    children = node.get("children", [])
    if node["role"] == "row" and children and all(map(_is_plain_cell, children)):
        yield " | ".join(_masked(cell.get("name") or cell.get("text", ""), concealed) for cell in children)
        return
    inner = [_masked(node["text"], concealed)] if node.get("text") else []
    inner += [line for child in children for line in _lines(child, concealed)]
    if node["role"] in _WRAPPERS and not node.get("name") and not _is_actionable(node):
        yield from inner
    elif len(inner) == 1:
        yield f"{_heading(node, concealed)}: {inner[0]}"
    elif inner or node.get("name") or _is_actionable(node):
        yield _heading(node, concealed)
        yield from (f"  {line}" for line in inner)


def _heading(node: dict[str, Any], concealed: Set[str]) -> str:
    parts = ["clickable" if node["role"] == "generic" and _is_actionable(node) else node["role"]]
    if name := node.get("name") or node.get("placeholder"):
        parts.append(json.dumps(_masked(name, concealed), ensure_ascii=False))
    parts += [state if node[state] is True else f"{state}={node[state]}" for state in _STATES if node.get(state)]
    if _is_actionable(node) and "ref" in node:
        parts.append(f"[{node['ref']}]")
    if 0 < len(node.get("url", "")) <= _MAX_URL_CHARS:
        parts.append(f"<{node['url']}>")
    return " ".join(parts)


def _masked(text: str, concealed: Set[str]) -> str:
    return MASK if text in concealed else text


def _is_actionable(node: dict[str, Any]) -> bool:
    return node["role"] in _CONTROLS or node.get("cursor") == "pointer"


def _is_plain_cell(node: Node) -> bool:
    return isinstance(node, dict) and node["role"] in _CELLS and not node.get("children") and not _is_actionable(node)
