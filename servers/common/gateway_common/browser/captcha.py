"""Notices a captcha, so that it can be reported. Nothing here solves one."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.async_api import Page

# Elements, never words: an article about captchas is not one. Many ordinary pages carry an invisible kind.
_MARKS = {
    "reCAPTCHA": "div.g-recaptcha:not([data-size=invisible]), iframe[src*='/recaptcha/']:not([src*='size=invisible'])",
    "hCaptcha": "div.h-captcha:not([data-size=invisible]), iframe[src*='hcaptcha.com']:not([src*='invisible'])",
    "Cloudflare": ".cf-turnstile, #turnstile-widget, #challenge-stage, #challenge-running, #cf-challenge-running",
    "Arkose": "iframe[src*='arkoselabs.com'], iframe[src*='funcaptcha.com']",
    "DataDome": "iframe[src*='captcha-delivery.com']",
    "HUMAN": "#px-captcha",
    "GeeTest": ".geetest_holder, .geetest_captcha",
    "AWS WAF": "awswaf-captcha",
    "image captcha": "form:has(input:not([type=hidden])) img:is([src*=captcha i], [id*=captcha i], [alt*=captcha i])",
}
_FIND = """marks => {
  if (window._cf_chl_opt) return "Cloudflare";
  const shown = element => element.checkVisibility({visibilityProperty: true, opacityProperty: true})
    && element.getBoundingClientRect().width > 1;
  return Object.keys(marks).find(kind => [...document.querySelectorAll(marks[kind])].some(shown)) ?? null;
}"""


async def find_captcha(page: Page) -> str | None:
    """The kind of captcha that the page shows, if any."""
    kind = await page.evaluate(_FIND, _MARKS)
    return kind if kind in _MARKS else None
