"""Replies in each engine's documented form, and a config that points every engine at one loopback site."""

import base64
import json
from html import escape
from urllib.parse import parse_qs, quote, urlsplit

from tests.servers.support.site import Reply

PATHS = {
    "duckduckgo": "/html/",
    "bing": "/search",
    "searxng": "/searx/search",
    "brave": "/res/v1/web/search",
    "google": "/customsearch/v1",
}
KEY = "not-a-real-key"
HITS = [
    {"title": "Blue widgets & <more>", "url": "https://shop.test/a?x=1%262&y=é", "snippet": "All our blue widgets."},
    {"title": "Widgets in blue", "url": "https://wiki.test/b", "snippet": ""},
]
DUCKDUCKGO_BLOCK = Reply("<form id=challenge-form><div class=anomaly-modal__title>Pick the ducks</div></form>", 202)
DUCKDUCKGO_EMPTY = Reply("<div id=links><div class=no-results>Nothing for anomaly-modal</div></div>", 202)
BING_BLOCK = "<div class=captcha><div>Une dernière étape</div><div id=turnstile-widget></div></div>"
BING_EMPTY = "<ol id=b_results><li class=b_no>Nothing for b_captcha</li></ol>"


def config_for(site, *, render="http", **settings):
    engines = {
        "bing": {"base_url": f"{site.origin}/search", "render": render},
        "duckduckgo": {"base_url": site.origin},
        "searxng": {"base_url": f"{site.origin}/searx/"},
        "brave": {"base_url": f"{site.origin}/res/v1", "api_key": KEY},
        "google": {"base_url": site.origin, "api_key": KEY, "search_engine_id": "cx1"},
    }
    return {"engines": engines, "host_delay": 0, **settings}


def fields_of(request):
    sent = request.body.decode() or urlsplit(request.target).query
    return {name: value for name, [value] in parse_qs(sent, keep_blank_values=True).items()}


def duckduckgo_link(url):
    return f"//duckduckgo.com/l/?uddg={quote(url, safe='')}&rut=1f"


def bing_link(url):
    return f"https://www.bing.com/ck/a?!&&p=1f&u=a1{base64.urlsafe_b64encode(url.encode()).decode().rstrip('=')}&ntb=1"


def duckduckgo(hits):
    def result(title, url, snippet, kind="web-result"):
        text = f"<a class=result__snippet>{escape(snippet)}</a>" if snippet else ""
        link = f'<a class=result__a href="{escape(duckduckgo_link(url))}">{escape(title)}</a>'
        return f'<div class="result {kind}"><h2>{link}</h2>{text}</div>'

    ads = result("Ad", "https://ads.test", "", "web-result result--ad") + result(
        "Ad", "https://duckduckgo.com/y.js?a", ""
    )
    return f"<div id=links>{ads}{''.join(result(**hit) for hit in hits)}</div>"


def duckduckgo_lite(hits):
    def rows(title, url, snippet, kind=""):
        text = f'<tr class="{kind}"><td class=result-snippet>{escape(snippet)}' if snippet else ""
        return f'<tr class="{kind}"><td><a class=result-link href="{escape(url)}">{escape(title)}</a>{text}<tr><td>'

    return f"<table>{rows('Ad', 'https://ads.test', 'Buy', 'result-sponsored')}{''.join(rows(**hit) for hit in hits)}"


def bing(hits):
    def result(title, url, snippet):
        text = f"<p><span class=algoSlug_icon>WEB</span>{escape(snippet)}</p>"
        return f'<li class=b_algo><h2><a href="{escape(bing_link(url))}">{escape(title)}</a></h2>{text}</li>'

    ad = result("Ad", "https://www.bing.com/aclick?ld=1", "")
    return f"<ol id=b_results>{ad}{''.join(result(**hit) for hit in hits)}</ol>"


def bing_images(image, page):
    facts = json.dumps({"murl": image, "purl": page, "turl": f"{image}?small", "t": "\ue000Blue\ue001 widget"})
    return f'<a class=iusc m="not json"></a><a class=iusc m="{escape(facts)}"></a>'


def searxng(hits):
    results = [{"title": hit["title"], "url": hit["url"], "content": hit["snippet"]} for hit in hits]
    return json.dumps({"results": results, "unresponsive_engines": []})


def brave(hits):
    results = [
        {"title": escape(hit["title"]), "url": hit["url"], "description": hit["snippet"] or None} for hit in hits
    ]
    return json.dumps({"type": "search", **({"web": {"results": results}} if hits else {})})


def google(hits):
    items = [{"title": hit["title"], "link": hit["url"], "snippet": hit["snippet"]} for hit in hits]
    return json.dumps({"kind": "customsearch#search", **({"items": items} if hits else {})})
