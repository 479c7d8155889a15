"""A SearXNG instance, through its JSON format."""

from gateway_search.engines.base import Engine, check_status, json_object, languages_of, objects_in
from gateway_search.outcomes import Hit, PassedOver, Query, one_line, web_url

_LIMITER_ADVICE = "Its limiter allows 4 JSON searches an hour, unless pass_ip in its limiter.toml lists this machine."


class Searxng(Engine):
    name = "searxng"
    path = "/search"
    needs = ("base_url",)

    async def search(self, query: Query) -> list[Hit]:
        fields = {
            "q": query.text,
            "format": "json",
            "categories": "images" if query.images else None,
            "language": query.region and f"{query.language}-{query.country}",
            "time_range": query.time_range,
            "safesearch": ("off", "moderate", "strict").index(query.safe_search),
        }
        # Its limiter refuses a request that does not accept HTML, or names no language. `format` picks the reply.
        headers = {"Accept": "application/json, text/html;q=0.9", "Accept-Language": languages_of(query)}
        response = await self.send(self.url(), query, fields, headers)
        if response.status == 403:
            raise PassedOver("refused", "It answered HTTP 403. Add json to search.formats in its settings.yml.")
        check_status(response.status, response.headers.get("retry-after"), _LIMITER_ADVICE)
        reply = json_object(response)
        results = objects_in(reply.get("results"))
        if not results and (silent := reply.get("unresponsive_engines")):
            raise PassedOver("error", f"Its own engines did not answer: {str(silent)[:200]}.")
        return [
            Hit(
                one_line(result.get("title")),
                web_url(result.get("url")),
                one_line(result.get("content")),
                web_url(result.get("img_src")),
                web_url(result.get("thumbnail_src")),
            )
            for result in results
        ]
