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


WITH_SHADOW_ROOTS = """(start = document.documentElement) => {
  const opened = new Set();
  for (const roots = [start]; roots.length; ) {
    const root = roots.pop();
    for (const element of [root, ...(root?.querySelectorAll("*") ?? [])]) {
      if (element?.shadowRoot) roots.push(element.shadowRoot);
      else if (!element?.assignedNodes?.().length) continue;
      for (let node = element; node && !opened.has(node); node = node.parentNode) opened.add(node);
    }
  }
  if (!opened.size) return null;
  const inert = document.implementation.createHTMLDocument();  // A copy made here runs no constructor.
  const write = node => {
    if (node.nodeType !== Node.ELEMENT_NODE) {
      const holder = inert.createElement("div");
      holder.append(inert.importNode(node));
      return holder.innerHTML;
    }
    if (!opened.has(node)) return node.outerHTML;
    const slotted = node.assignedNodes?.() ?? [];
    if (slotted.length) return slotted.map(write).join("");
    const shadow = [...(node.shadowRoot?.childNodes ?? [])].filter(child => child.localName !== "style");
    const own = [...node.childNodes].filter(child => !child.assignedSlot);
    const empty = inert.importNode(node).outerHTML, end = empty.lastIndexOf("</");
    return empty.slice(0, end) + [...shadow, ...own].map(write).join("") + empty.slice(end);
  };
  const isPage = start === document.documentElement && document.doctype;
  return (isPage ? new XMLSerializer().serializeToString(document.doctype) : "") + write(start);
}"""
"""Gives an element's HTML with its open shadow roots in place and their slots filled, or null if it has none.

They are written as ordinary children, since no selector reaches into a `<template shadowrootmode>`.
"""
