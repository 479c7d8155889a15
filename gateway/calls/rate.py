"""The rate limits of servers and of profiles."""

from __future__ import annotations

import math
from dataclasses import dataclass

from gateway.calls.call import Call, Handler
from gateway.errors import CallError, Code
from gateway.protocol.codec import Json
from gateway.settings.models import Rate
from gateway.stores.rates import RateStore


@dataclass(frozen=True)
class LimitServerRate:
    store: RateStore

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        spec = call.server.spec
        if spec.rate and (wait := await self.store.take(f"server:{spec.qualified_name}", spec.rate)):
            raise _refusal(f"Server {spec.name!r} takes {spec.entry.rate_limit}", wait)
        return await call_next(call)


@dataclass(frozen=True)
class LimitCallerRate:
    """Counts what reaches a server or its cache, so a workflow costs as much as its steps."""

    store: RateStore

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        limit = call.caller.profile and call.caller.profile.rate_limit
        if limit and (wait := await self.store.take(f"caller:{call.caller.identity}", Rate.parse(limit))):
            raise _refusal(f"Your profile allows {limit}", wait)
        return await call_next(call)


def _refusal(limit: str, wait: float) -> CallError:
    return CallError(Code.RATE_LIMITED, f"{limit} ('rateLimit'). Try again in {math.ceil(wait)} s.")
