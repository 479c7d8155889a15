"""Tells a useful capture from an error page, a wall or a blank."""

import re
from dataclasses import dataclass
from typing import Literal

from playwright.async_api import Page
from typing_extensions import TypedDict

from gateway_common.browser.captcha import find_captcha
from gateway_common.browser.dom import NODES_IN

Problem = Literal["bot_protection", "login_wall", "paywall", "http_error", "javascript_failure", "empty_page"]

_SHORT_PAGE_CHARS = 1500  # A wall says little. An article that is about walls says more.
_BLANK_CHARS = 10
_BOT_WORDS = re.compile(
    r"(verify|confirm|prove)\w* (that )?you('re| are) (a )?(human|not a (ro)?bot)|checking your browser"
    r"|are you a robot|unusual traffic|pardon our interruption|you have been blocked",
    re.IGNORECASE,
)
_LOGIN_WORDS = re.compile(r"(log|sign) ?in (to (continue|view|see|read)|required)|must be (logged|signed) in", re.I)
_PAYWALL_WORDS = re.compile(
    r"subscribe (now )?to (continue|keep) reading|subscribe to (read|unlock|continue)|for subscribers only"
    r"|reached your (\w+ ){0,2}limit|subscription (is )?required",
    re.IGNORECASE,
)
_SCRIPT_WORDS = re.compile(r"enable javascript|javascript is (required|disabled)|application error", re.IGNORECASE)
_OBSERVE = (
    "() => {"
    + NODES_IN
    + """
  const shown = one => one.checkVisibility({visibilityProperty: true}) && one.getBoundingClientRect().height > 1;
  const elements = [...nodesIn(document)].filter(node => node.nodeType === 1);
  const has = selector => elements.some(one => one.matches(selector) && shown(one));
  // innerText leaves out what web components draw.
  const parts = [document.body, ...elements.flatMap(one => [...one.shadowRoot?.children ?? []].filter(shown))];
  const text = parts.map(part => part?.innerText ?? "").join(" ").replace(/\\s+/g, " ").trim();
  return {
    text: text.slice(0, 50000),
    has_media: has("img, svg, canvas, video, iframe, embed, object, input, [style*=background-image]"),
    has_password: has("input[type=password]"),
    has_paywall: has(":is([class*=paywall i], [id*=paywall i]):not(html, body, article, main, [class*=no-paywall i])"),
  };
}"""
)


class PageHealth(TypedDict):
    status: Problem | Literal["ok"]
    problems: list[Problem]
    reasons: list[str]


@dataclass(frozen=True)
class Signs:
    status: int | None
    captcha: str | None
    script_errors: list[str]
    text: str
    has_media: bool
    has_password: bool
    has_paywall: bool


async def observe(page: Page, status: int | None, script_errors: list[str]) -> Signs:
    return Signs(status, await find_captcha(page), script_errors, **await page.evaluate(_OBSERVE))


def judge(signs: Signs) -> PageHealth:
    """The most telling problem comes first."""
    is_short = len(signs.text) < _SHORT_PAGE_CHARS
    is_blank = len(signs.text) < _BLANK_CHARS and not signs.has_media
    found: dict[Problem, str] = {}
    if is_short and (signs.captcha or _BOT_WORDS.search(signs.text)):
        found["bot_protection"] = f"It shows a check for bots ({signs.captcha or 'by its wording'})."
    if signs.status == 401 or (is_short and (signs.has_password or _LOGIN_WORDS.search(signs.text))):
        found["login_wall"] = "It asks for a login."
    asks_to_pay = _PAYWALL_WORDS.search(signs.text) or (signs.has_paywall and "subscri" in signs.text.lower())
    if signs.status == 402 or (asks_to_pay and (is_short or signs.has_paywall)):
        found["paywall"] = "It asks for a subscription."
    if signs.status and signs.status >= 400:
        found["http_error"] = f"The server answered HTTP {signs.status}."
    if signs.script_errors and len(signs.text) < 100 and not signs.has_media:
        found["javascript_failure"] = f"It is nearly empty, and a script failed: {signs.script_errors[0][:200]}"
    elif len(signs.text) < 300 and _SCRIPT_WORDS.search(signs.text):
        found["javascript_failure"] = "It says that its scripts did not run."
    if is_blank:
        found["empty_page"] = "It shows almost no text and no pictures."
    return PageHealth(status=next(iter(found), "ok"), problems=list(found), reasons=list(found.values()))
