"""The routes for load balancers and monitoring."""

from __future__ import annotations

import asyncio

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from gateway.endpoint.http.plain import caller_of
from gateway.endpoint.http.wire import json_response
from gateway.endpoint.methods import Endpoint
from gateway.errors import StoreUnavailable
from gateway.observability.metrics import CONTENT_TYPE, Metrics


def operations_routes(endpoint: Endpoint, metrics: Metrics, draining: asyncio.Event) -> list[Route]:
    stores = endpoint.gateway.stores

    async def health(request: Request) -> Response:
        return json_response({"status": "ok", "service": "gateway"})

    async def ready(request: Request) -> Response:
        """A replica without Redis still serves, and the others would do no better."""
        try:
            await stores.tokens.find("")
            status = "ready"
        except StoreUnavailable:
            status = "degraded"
        return json_response({"status": "draining"}, 503) if draining.is_set() else json_response({"status": status})

    async def report(request: Request) -> Response:
        return Response(metrics.text(caller_of(request, endpoint)), media_type=CONTENT_TYPE)

    return [Route("/health", health), Route("/ready", ready), Route("/metrics", report)]
