"""JavaScript that several of the scripts run in pages need."""

NODES_IN = """function* nodesIn(start) {
  const stack = [start];
  for (let node; (node = stack.pop()); ) {
    yield node;
    const slotted = node.assignedNodes?.() ?? [];
    const children = slotted.length ? slotted : (node.shadowRoot ?? node).childNodes;
    for (let index = children.length; index--; ) stack.push(children[index]);
  }
}"""
"""Declares `nodesIn`, which gives a node and all that is drawn inside it, in order, web components included."""
