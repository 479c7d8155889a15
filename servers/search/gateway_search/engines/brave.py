"""The Brave Search API."""

from contextlib import suppress

import anyio
import httpx

from gateway_common.web.politeness import retry_after
from gateway_search.engines.base import (
    USUAL_PAUSE,
    Engine,
    as_object,
    check_status,
    json_object,
    objects_in,
    unknown_markup,
)
from gateway_search.outcomes import Hit, PassedOver, Query, one_line, web_url, without_highlights

_SHORT_PAUSE = 2  # The limit for each second is worth waiting out, and the one for each month is not.
# It refuses a request that names any other.
_COUNTRIES = (
    "AR AT AU BE BR CA CH CL CN DE DK ES FI FR GB HK ID IN IT JP KR MX MY NL NO NZ PH PL PT RU SA SE TR TW US ZA"
)


class Brave(Engine):
    name = "brave"
    origin = "https://api.search.brave.com"
    path = "/res/v1/web/search"
    needs = ("api_key",)
    max_query_chars = 400
    max_query_words = 50

    async def search(self, query: Query) -> list[Hit]:
        fields = {"q": query.text, "count": query.limit, "country": self._country(query)}
        if query.images:
            url = self.url("/res/v1/images/search")
            fields["safesearch"] = "off" if query.safe_search == "off" else "strict"
        else:
            url = self.url()
            freshness = query.time_range and f"p{query.time_range[0]}"
            fields |= {"safesearch": query.safe_search, "freshness": freshness, "text_decorations": "false"}
        headers = {"X-Subscription-Token": self.key, "Accept": "application/json"}
        response = await self.send(url, query, fields, headers)
        if response.status == 429 and (pause := _pause(response.headers)) <= _SHORT_PAUSE:
            await anyio.sleep(pause)
            response = await self.send(url, query, fields, headers)
        reply = json_object(response)
        if response.status in (401, 402, 403, 422):
            error = as_object(reply.get("error"))
            code = one_line(error.get("code")) or f"HTTP {response.status}"
            if code == "VALIDATION":  # A bad key has the same status.
                raise PassedOver("error", f"It refused the query or its options. {one_line(error.get('detail'))[:200]}")
            raise PassedOver("refused", f"It answered {code}. Check engines.brave.api_key and your plan.")
        check_status(response.status, str(_pause(response.headers)))
        if not reply.keys() & {"type", "query", "web", "results"}:
            raise unknown_markup()
        holder = reply if query.images else as_object(reply.get("web"))  # `web` is left out when it is empty.
        return [
            Hit(
                without_highlights(result.get("title")),
                web_url(result.get("url")),
                without_highlights(result.get("description")),
                web_url(as_object(result.get("properties")).get("url")),
                web_url(as_object(result.get("thumbnail")).get("src")),
            )
            for result in objects_in(holder.get("results", []))
        ]

    def _country(self, query: Query) -> str | None:
        if query.country is None or query.country in _COUNTRIES.split():
            return query.country
        self.warn_of_region(query)
        return "ALL"


def _pause(headers: httpx.Headers) -> float:
    """Until every spent window resets. Each header lists one figure a window, and a limit of 0 is no limit."""
    with suppress(KeyError, ValueError):
        columns = [map(float, headers[f"x-ratelimit-{name}"].split(",")) for name in ("limit", "remaining", "reset")]
        windows: list[tuple[float, ...]] = list(zip(*columns, strict=True))
        return max((reset for limit, left, reset in windows if limit and not left), default=windows[0][2])
    asked = retry_after(headers.get("retry-after"))
    return USUAL_PAUSE if asked is None else asked
