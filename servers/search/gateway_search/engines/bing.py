"""Bing's public pages. Its APIs are retired."""

import base64
import json
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from urllib.parse import parse_qs, urlsplit

import anyio.to_thread
import httpx
from selectolax.lexbor import LexborHTMLParser

from gateway_common.browser import Rendered
from gateway_common.errors import ToolError
from gateway_search.engines.base import Engine, as_object, check_status, unknown_markup, unreachable
from gateway_search.outcomes import Hit, PassedOver, Query, one_line, path_at, web_url
from gateway_search.relevance import are_related

_CHALLENGE = "#b_captcha, .captcha, #turnstile-widget, form[action*='/challenge'], [src*='/turing/captcha/']"
_CHALLENGE_PATHS = ("/turing/captcha", "/challenge")
_EMPTY = "li.b_no"
_HIGHLIGHTS = dict.fromkeys((0xE000, 0xE001))  # Private characters around the query's words in a title.


class Bing(Engine):
    name = "bing"
    origin = "https://www.bing.com"
    path = "/search"
    usual_delay = 1

    async def search(self, query: Query) -> list[Hit]:
        if query.time_range:
            query.warnings.append("bing has no filter by date, so time_range was not applied there.")
        reply, asked_pause = await self._load(query)
        page = await anyio.to_thread.run_sync(LexborHTMLParser, reply.html)
        hits = [hit for hit in (_image_hits(page) if query.images else _web_hits(page)) if hit.url]
        if hits:
            # An image's title often says nothing of what it shows, so only pages are judged.
            if not query.images and not are_related(query.text, hits):
                raise PassedOver("unrelated", f"Its hits do not match the query, such as {hits[0].title[:80]!r}.")
            return hits
        if page.css_first(_CHALLENGE) or urlsplit(reply.url).path.startswith(_CHALLENGE_PATHS) or reply.status == 403:
            raise self.blocked("It asked for a captcha.")
        check_status(reply.status or 200, asked_pause)
        if page.css_first(_EMPTY):
            return []
        raise unknown_markup()

    async def _load(self, query: Query) -> tuple[Rendered, str | None]:
        market = f"{query.language}-{query.country}" if query.region else "en-US"
        fields = {"q": query.text, "mkt": market, "adlt": query.safe_search}
        if query.images:
            url, fields = self.url("/images/async"), fields | {"async": "1", "first": "1", "count": "35"}
        else:
            url = self.url()
            if rendered := await self._render(str(httpx.URL(url).copy_merge_params(fields)), market, query):
                return rendered, None
        response = await self.send(url, query, fields, self.browser_headers(query))
        return Rendered(response.url, response.status, await response.text()), response.headers.get("retry-after")

    async def _render(self, url: str, market: str, query: Query) -> Rendered | None:
        """None where plain HTTP is to be used."""
        if self.own.render == "http" or (self.own.render == "auto" and not find_spec("playwright")):
            return None
        trusted = bool(self.own.base_url) or not self.settings.proxy  # A trusted origin would pass the proxy by.
        try:
            return await self.browser.render(
                url,
                wait_until="load",
                timeout=query.seconds,
                trusted=trusted,
                user_agent=self.user_agent,
                locale=market,
            )
        except ToolError as error:
            if error.code not in ("needs_setup", "browser_failed"):
                raise unreachable(error) from None
            if self.own.render == "browser":
                raise PassedOver("no_browser", error.message) from None
            query.warnings.append(f"bing was read without a browser. {error.message}")
            return None


def _web_hits(page: LexborHTMLParser) -> Iterator[Hit]:
    for result in page.css("#b_results li.b_algo:not(.b_ad *)"):
        if link := result.css_first("h2 a[href], a[href]:has(h2)"):
            for icon in result.css(".algoSlug_icon"):
                icon.decompose()
            snippet = " ".join(paragraph.text() for paragraph in result.css("p"))
            yield Hit(one_line(link.text()), unwrap(link.attrs.get("href") or ""), one_line(snippet))


def _image_hits(page: LexborHTMLParser) -> Iterator[Hit]:
    for link in page.css("a.iusc[m]"):
        with suppress(ValueError):
            facts = as_object(json.loads(link.attrs.get("m") or ""))
            title = one_line(facts.get("t")).translate(_HIGHLIGHTS)
            yield Hit(title, web_url(facts.get("purl")), "", web_url(facts.get("murl")), web_url(facts.get("turl")))


def unwrap(href: str) -> str:
    """The target of a link, or nothing for an advertisement or a page of Bing's own."""
    url = web_url(f"https://www.bing.com{href}" if href.startswith("/ck/") else href)
    if path_at("bing.com", url) == "/ck/a":
        encoded = parse_qs(urlsplit(url).query).get("u", [""])[0].removeprefix("a1")
        try:
            url = web_url(base64.urlsafe_b64decode(encoded + "=" * (-len(encoded) % 4)).decode())
        except ValueError:
            return ""
    return "" if path_at("bing.com", url) in ("/aclick", "/aclk") else url
