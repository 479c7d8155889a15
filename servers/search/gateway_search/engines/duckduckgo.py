"""DuckDuckGo's pages for browsers without JavaScript, in the HTML and the Lite layouts."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qs, urljoin, urlsplit

import anyio.to_thread
from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway_search.engines.base import Engine, check_status, unknown_markup
from gateway_search.outcomes import Hit, Query, one_line, path_at, web_url

_CHALLENGE = "form#challenge-form, [class*=anomaly-modal], form[action*='anomaly.js']"
_EMPTY = ".no-results, .result--no-result"
_BANG = re.compile(r"(?<!\S)(![^\s\"]+)(?!\S)")
# Its region codes. The first one of a country stands for that country's other languages too.
_REGIONS = (
    "ar-es at-de au-en be-nl be-fr bg-bg br-pt ca-en ca-fr ch-de ch-fr ch-it cl-es cn-zh co-es cz-cs de-de dk-da ee-et "
    "es-es fi-fi fr-fr gr-el hk-tzh hr-hr hu-hu id-id id-en ie-en il-he in-en it-it jp-jp kr-kr lt-lt lv-lv mx-es "
    "my-ms my-en nl-nl no-no nz-en pe-es ph-en ph-tl pl-pl pt-pt ro-ro ru-ru se-sv sg-en sk-sk sl-sl th-th tr-tr "
    "tw-tzh ua-uk uk-en us-en ve-es vn-vi xa-ar xa-en za-en"
)
_OWN_COUNTRY_CODES = {"gb": "uk", "sa": "xa", "si": "sl"}
_OWN_REGION_CODES = {"es-ca": "ct-ca", "us-es": "ue-es"}


class DuckDuckGo(Engine):
    name = "duckduckgo"
    origin = "https://html.duckduckgo.com"
    path = "/html/"
    has_images = False
    max_query_chars = 499
    usual_delay = 1

    async def search(self, query: Query) -> list[Hit]:
        base = (self.own.base_url or "").rstrip("/")
        url = f"{base}/" if base.endswith("/lite") else self.url()
        fields = {
            "q": _BANG.sub(r'"\1"', query.text)[: self.max_query_chars],  # A bare !word redirects to another site.
            "b": "",
            "kl": self._region(query),
            "df": query.time_range and query.time_range[0],
            "kp": {"off": "-2", "strict": "1"}.get(query.safe_search),
        }
        # It throttles requests that lack the headers of a submitted form.
        form = {"Dest": "document", "Mode": "navigate", "Site": "same-origin", "User": "?1"}
        headers = {**self.browser_headers(query), "Referer": url} | {f"Sec-Fetch-{key}": form[key] for key in form}
        response = await self.send(url, query, fields, headers, "POST")
        page = await anyio.to_thread.run_sync(LexborHTMLParser, await response.text())
        # By elements, since the page echoes the query, and before the status, since 202 comes with all three.
        if hits := [hit for hit in (*_html_hits(page), *_lite_hits(page)) if hit.url]:
            return hits
        if page.css_first(_CHALLENGE) or response.status in (403, 418):
            raise self.blocked("It took the request for a bot's.")
        check_status(response.status, response.headers.get("retry-after"))
        if page.css_first(_EMPTY):
            return []
        raise unknown_markup()

    def _region(self, query: Query) -> str:
        if not query.country:
            return "wt-wt"
        country = _OWN_COUNTRY_CODES.get(query.country.lower(), query.country.lower())
        exact = f"{country}-{query.language}"
        if offered := [code for code in _REGIONS.split() if code.startswith(country)]:
            return exact if exact in offered else _OWN_REGION_CODES.get(exact, offered[0])
        self.warn_of_region(query)
        return "wt-wt"


def _html_hits(page: LexborHTMLParser) -> Iterator[Hit]:
    for result in page.css(".web-result:not(.result--ad)"):
        if link := result.css_first("a.result__a"):
            yield _hit(link, result.css_first(".result__snippet"))


def _lite_hits(page: LexborHTMLParser) -> Iterator[Hit]:
    rows = page.css("tr:not(.result-sponsored)")
    for index, row in enumerate(rows):
        if link := row.css_first("a.result-link"):
            following = rows[min(index + 1, len(rows) - 1)]
            yield _hit(link, following.css_first(".result-snippet"))


def _hit(link: LexborNode, snippet: LexborNode | None) -> Hit:
    return Hit(one_line(link.text()), unwrap(link.attrs.get("href") or ""), one_line(snippet and snippet.text()))


def unwrap(href: str) -> str:
    """The target of a link, or nothing for an advertisement."""
    url = web_url(urljoin("https://duckduckgo.com", href) if href.startswith("/l/") else href)
    if path_at("duckduckgo.com", url) == "/l/":
        url = web_url(parse_qs(urlsplit(url).query).get("uddg", [""])[0])
    return "" if path_at("duckduckgo.com", url) == "/y.js" else url
