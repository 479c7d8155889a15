"""A little of what a page says, to go beside its pictures."""

from playwright.async_api import Locator, Page
from typing_extensions import TypedDict

from gateway_common.browser.dom import NODES_IN

MAX_TEXT_CHARS = 4000

_READ = (
    "(start, limit) => {"
    + NODES_IN
    + """
  const tidy = (text, chars) => (text ?? "").replace(/\\s+/g, " ").trim().slice(0, chars).toWellFormed();
  const range = document.createRange();
  const isAhead = node => {
    range.selectNodeContents(node);
    const box = range.getBoundingClientRect();
    return box.width > 0 && box.bottom > 0;
  };
  const isShown = one => getComputedStyle(one).visibility === "visible";
  let text = "";
  const nodes = [...nodesIn(start)];
  for (const node of nodes) {
    if (text.length > limit) break;
    if (node.nodeType === 3 && node.data.trim() && isAhead(node) && isShown(node.parentElement ?? node.parentNode.host))
      text += tidy(node.data, limit + 1) + " ";
  }
  const labels = selector => nodes.filter(one => one.matches?.(selector) && isAhead(one) && isShown(one))
    .map(one => tidy(one.innerText, 100)).filter(Boolean).slice(0, 20);
  return {
    title: tidy(document.title, 300),
    description: tidy(document.querySelector("meta[name=description i]")?.content, 300),
    language: tidy(document.documentElement.lang, 20),
    headings: labels("h1, h2, h3"),
    controls: labels("button, a[href], [role=button]"),
    text: tidy(text, limit),
    text_truncated: text.trim().length > limit,
  };
}"""
)


class PageContext(TypedDict):
    title: str
    description: str
    language: str
    headings: list[str]
    controls: list[str]
    text: str
    text_truncated: bool


async def read_context(page: Page, element: Locator | None) -> PageContext:
    """From the element, or else from the top of the view onwards."""
    context: PageContext = await (element or page.locator(":root").first).evaluate(_READ, MAX_TEXT_CHARS)
    return context
