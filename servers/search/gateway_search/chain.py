"""Tries engines in order until one has hits, and leaves alone those that asked for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

import anyio

from gateway_common.errors import ToolError
from gateway_common.tools import Progress
from gateway_search.engines.base import Engine, unknown_markup
from gateway_search.outcomes import Attempt, Hit, PassedOver, Query
from gateway_search.settings import EngineName, Settings

_LONGEST_PAUSE = 3600  # A spent monthly quota may be topped up.


@dataclass(frozen=True)
class Found:
    engine: EngineName
    hits: list[Hit]
    attempts: list[Attempt]


@dataclass
class _Pace:
    next_start: float = -math.inf
    resting_until: float = -math.inf
    reason: str = ""

    def check(self) -> None:
        if (left := self.resting_until - anyio.current_time()) > 0:
            raise PassedOver("cooling_down", f"{self.reason} It is left alone for {math.ceil(left)} more seconds.")


class Chain:
    def __init__(self, settings: Settings, engines: Sequence[Engine]) -> None:
        self._settings = settings
        self._engines = {engine.name: engine for engine in engines}
        self._paces = {name: _Pace() for name in self._engines}

    async def search(self, query: Query, order: Sequence[EngineName] | None, progress: Progress) -> Found:
        usual = [name for name in self._settings.default_order() if self._engines[name].has_images or not query.images]
        names = list(dict.fromkeys(order or usual))
        attempts: list[Attempt] = []
        for name in names:
            try:
                hits = await self._ask(self._engines[name], query)
            except PassedOver as reason:
                attempts.append(Attempt(engine=name, status=reason.status, detail=self._without_keys(reason.detail)))
                query.warnings.append(f"{name} was passed over ({reason.status}). {attempts[-1]['detail']}")
            else:
                detail = f"It gave {len(hits)}." if hits else "It has no results."
                attempts.append(Attempt(engine=name, status="ok" if hits else "no_results", detail=detail))
                if hits:
                    return Found(name, hits, attempts)
            await progress(len(attempts), None, f"{name}: {attempts[-1]['status']}")
        for name, attempt in zip(names, attempts, strict=True):
            if attempt["status"] == "no_results":
                return Found(name, [], attempts)
        raise _failure(query, attempts)

    async def _ask(self, engine: Engine, query: Query) -> list[Hit]:
        _check_usable(engine, query)
        pace = self._paces[engine.name]
        await _wait_for_turn(pace, engine.delay, query.seconds)
        try:
            with anyio.fail_after(query.seconds):
                hits = await engine.search(_within_limits(engine, query))
        except TimeoutError:
            raise PassedOver("timeout", f"It took over {query.seconds:g} seconds.") from None
        except PassedOver as reason:
            if reason.pause:
                pace.resting_until = anyio.current_time() + min(
                    reason.pause, max(_LONGEST_PAUSE, self._settings.cooldown_s)
                )
                pace.reason = reason.detail
            raise
        distinct: dict[str | None, Hit] = {}
        for hit in hits:
            if hit.url and (hit.image_url or not query.images):
                distinct.setdefault(hit.image_url if query.images else hit.url, hit)
        if hits and not distinct:
            raise unknown_markup()
        return list(distinct.values())[: query.limit]

    def _without_keys(self, text: str) -> str:
        for key in filter(None, (engine.key for engine in self._engines.values())):
            text = text.replace(key, "***").replace(quote(key, safe=""), "***")
        return text


def _check_usable(engine: Engine, query: Query) -> None:
    if not engine.own.enabled:
        raise PassedOver("not_configured", f"engines.{engine.name}.enabled is false in this server's config.")
    if missing := [f"engines.{engine.name}.{name}" for name in engine.needs if not getattr(engine.own, name)]:
        raise PassedOver("not_configured", f"Set {' and '.join(missing)} in this server's config.")
    if query.images and not engine.has_images:
        raise PassedOver("unsupported", "It has no image search here.")


async def _wait_for_turn(pace: _Pace, delay: float, patience: float) -> None:
    pace.check()
    start = max(pace.next_start, anyio.current_time())
    if start - anyio.current_time() > patience:
        raise PassedOver("rate_limited", "Too many searches are waiting for it.")
    pace.next_start = start + delay
    await anyio.sleep_until(start)
    pace.check()  # A search ahead in the queue may have been blocked.


def _within_limits(engine: Engine, query: Query) -> Query:
    text = " ".join(query.text.split()[: engine.max_query_words])
    if len(text) > engine.max_query_chars:
        text = text[: engine.max_query_chars + 1].rsplit(" ", 1)[0][: engine.max_query_chars]
    if text != query.text:
        query.warnings.append(f"{engine.name} takes shorter queries, so it got the first {len(text)} characters.")
    return replace(query, text=text)


def _failure(query: Query, attempts: list[Attempt]) -> ToolError:
    causes = {attempt["status"] for attempt in attempts} - {"not_configured", "unsupported"}
    code, advice = "search_engine_error", "Try again later, or another engine_order."
    if causes == {"timeout"}:
        code, advice = "search_timeout", "Try again, or raise timeout_s."
    elif causes == {"no_browser"}:
        code, advice = "browser_not_initialized", 'Or set engines.bing.render to "http".'
    elif not causes:
        advice = "Set one up under engines in this server's config."
    reasons = [f"{attempt['engine']} ({attempt['status']}): {attempt['detail']}" for attempt in attempts]
    details = {"query": query.text, "count": 0, "results": [], "attempts": attempts}
    return ToolError(code, " ".join(["No engine gave an answer.", *reasons, advice]), details)
