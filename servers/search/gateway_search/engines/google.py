"""Google's Custom Search JSON API, which closes on 2027-01-01."""

from gateway_search.engines.base import Engine, as_object, check_status, json_object, objects_in, unknown_markup
from gateway_search.outcomes import Hit, PassedOver, Query, one_line, web_url


class Google(Engine):
    name = "google"
    origin = "https://customsearch.googleapis.com"
    path = "/customsearch/v1"
    needs = ("api_key", "search_engine_id")

    async def search(self, query: Query) -> list[Hit]:
        fields = {
            "key": self.key,
            "cx": self.own.search_engine_id,
            "q": query.text,
            "num": query.limit,
            "searchType": "image" if query.images else None,
            "safe": "active" if query.safe_search == "strict" else "off",
            "dateRestrict": query.time_range and f"{query.time_range[0]}1",
            "gl": query.country and query.country.lower(),
        }
        response = await self.send(self.url(), query, fields, {"Accept": "application/json"})
        reply = json_object(response)
        if 400 <= response.status < 500 and response.status != 429:
            said = one_line(as_object(reply.get("error")).get("message"))[:200].rstrip(".") or f"HTTP {response.status}"
            closing = "Its API takes no new customers and closes on 2027-01-01, so set up another engine."
            raise PassedOver("refused", f"It answered: {said}. {closing}")
        check_status(response.status, response.headers.get("retry-after"))
        if not reply.keys() & {"kind", "queries", "searchInformation", "items"}:
            raise unknown_markup()
        hits = []
        for item in objects_in(reply.get("items", [])):
            link, image = web_url(item.get("link")), as_object(item.get("image"))
            page = web_url(image.get("contextLink")) if query.images else link
            thumbnail = web_url(image.get("thumbnailLink"))
            hits.append(Hit(one_line(item.get("title")), page, one_line(item.get("snippet")), link, thumbnail))
        return hits
