"""Pages for a site to crawl."""

import hashlib

from tests.servers.support.browser import LOCAL
from tests.servers.support.site import Reply

CONFIG = {**LOCAL, "host_delay": 0, "max_body_bytes": 200_000, "max_backoff": 5, "fetch_timeout": 120}


def page(text, *links, head="", footer=""):
    menu = "".join(f'<a href="{link}">Link</a> ' for link in links)
    body = f"<nav>{menu}</nav><main><p>{text}</p></main><footer>{footer}</footer>"
    return f"<!doctype html><html><head><title>A page</title>{head}</head><body>{body}</body></html>"


def tagged(html):
    """A reply that honours If-None-Match."""
    tag = f'"{hashlib.sha256(html.encode()).hexdigest()[:12]}"'
    return lambda request: (
        Reply("", 304) if request.headers["If-None-Match"] == tag else Reply(html, 200, {"ETag": tag})
    )


def add_pages(site, count, reply=str):
    """A start page that links to `count` others. Gives their paths."""
    paths = [f"/p{number}" for number in range(count)]
    site.add("/", reply(page("Start", *paths)))
    for path in paths:
        site.add(path, reply(page(f"The text of {path}", "/")))
    return paths


def sitemap(*urls, kind="url"):
    root = {"url": "urlset", "sitemap": "sitemapindex"}[kind]
    entries = "".join(f"<{kind}><loc>{url}</loc></{kind}>" for url in urls)
    return f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def paths_of(site, urls):
    return sorted(url.removeprefix(site.origin) for url in urls)


def failures(site, report):
    return {each["url"].removeprefix(site.origin): each["error"] for each in report["failed"]}
