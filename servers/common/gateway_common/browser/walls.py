"""Notices a rendered page that is not the one wanted: a login form, or nothing at all."""

from dataclasses import dataclass

from gateway_common.browser.dom import NODES_IN
from gateway_common.browser.failures import browser_step
from gateway_common.browser.tab import Tab
from gateway_common.web.login_walls import HEADINGS, PASSWORD_FIELD, USER_FIELD, Signs, is_login_wall

_SHORT_CHARS = 500
_OBSERVE = (
    "([password, user, headings, short]) => {"
    + NODES_IN
    + """
  const shown = one => one.checkVisibility({visibilityProperty: true});
  const has = selector => [...document.querySelectorAll(selector)].some(shown);
  let text = "", hasMedia = false;
  for (const node of nodesIn(document.body ?? document)) {
    const holder = node.parentElement ?? node.parentNode?.host;
    if (node.nodeType === Node.TEXT_NODE && node.data.trim() && shown(holder)) text += node.data.trim();
    hasMedia ||= Boolean(node.matches?.("img, svg, canvas, video, iframe, frame, embed, object, input") && shown(node));
    if (text.length >= short) break;
  }
  const titles = [...document.querySelectorAll(headings)].map(one => one.textContent);
  const saysNothing = /^((loading|please wait)[\\w ]{0,20})?[.…]*$/i.test(text);
  return {
    signs: [has(password), has(user), titles, text.length < short],
    isEmpty: saysNothing && !hasMedia && document.scripts.length > 0,
  };
}"""
)


@dataclass(frozen=True)
class Walls:
    is_login: bool
    is_empty: bool


async def find_walls(tab: Tab, asked: str, seconds: float) -> Walls:
    """`asked` is the address that led to the page."""
    with browser_step("Reading the page", seconds):
        seen = await tab.page.evaluate(_OBSERVE, [PASSWORD_FIELD, USER_FIELD, HEADINGS, _SHORT_CHARS])
    return Walls(is_login_wall(Signs(*seen["signs"]), asked, tab.url), seen["isEmpty"])
