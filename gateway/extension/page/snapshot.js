// The page as it now stands, after its scripts and the user's login, in a form that the server can parse.

globalThis.Snapshot ??= (() => {
  // A script can nest these in ways that a parser undoes: a link in a link, a div in a p, a row with no tbody.
  const REARRANGED = `a, button, caption, col, colgroup, dd, dt, form, h1, h2, h3, h4, h5, h6, li, nobr, p, table,
    tbody, td, tfoot, th, thead, tr`;

  function take() {
    const inert = document.implementation.createHTMLDocument(); // A copy made here loads and runs nothing.
    const copy = inert.importNode(document.documentElement, true);
    // The server runs no scripts, so it would read the text of a noscript as elements.
    for (const extra of copy.querySelectorAll("gateway-recorder, noscript")) extra.remove();
    const doctype = document.compatMode === "CSS1Compat" ? "<!doctype html>" : "";
    const parsed = new DOMParser().parseFromString(doctype + copy.outerHTML, "text/html");
    if (parsed.documentElement.outerHTML !== copy.outerHTML) copy.querySelectorAll(REARRANGED).forEach(disguise);
    return { html: doctype + copy.outerHTML, url: location.href };
  }

  /** A parser leaves an unknown element where it stands. The server gives it its real name back. */
  function disguise(element) {
    if (element.namespaceURI !== document.documentElement.namespaceURI) return;
    const standIn = element.ownerDocument.createElement("gateway-element");
    for (const attribute of element.attributes) standIn.setAttributeNode(attribute.cloneNode());
    standIn.setAttribute("gateway-tag", element.localName);
    while (element.firstChild) standIn.append(element.firstChild);
    element.replaceWith(standIn);
  }

  return { take };
})();
