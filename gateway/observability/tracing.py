"""An OpenTelemetry span for each tool call, between the caller's span and the child's."""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

from gateway import __version__
from gateway.calls.call import Call, Handler
from gateway.calls.pipeline import Pipeline
from gateway.context import trace_of
from gateway.errors import CallError
from gateway.protocol.codec import Json, as_object
from gateway.stores.tokens import caller_name

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

logger = logging.getLogger(__name__)

_SWITCHES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


@contextlib.contextmanager
def traced(pipeline: Pipeline) -> Iterator[None]:
    """Exports spans while the block runs, if the standard variables say where to."""
    if not any(os.environ.get(name) for name in _SWITCHES):
        yield
        return
    if not (find_spec("opentelemetry.exporter") and find_spec("opentelemetry.exporter.otlp")):
        logger.warning("Spans need an extra. Install the gateway again as mcp-tool-gateway[otel].")
        yield
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    service = {"service.name": os.environ.get("OTEL_SERVICE_NAME", "gateway"), "service.version": __version__}
    provider = TracerProvider(resource=Resource.create(service), shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    pipeline.surround(_Spans(provider.get_tracer("gateway")))
    try:
        yield
    finally:
        provider.shutdown()


class _Spans:
    """Spans name the tool and the error's code, and hold neither arguments nor messages."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    async def __call__(self, call_next: Handler, call: Call) -> Json:
        from opentelemetry import propagate, trace

        user = caller_name(call.caller.identity)
        attributes = {"mcp.method.name": call.method, "gen_ai.tool.name": call.name, "enduser.id": user}
        parent = propagate.extract(trace_of(call.params))
        span = self._tracer.start_span(f"{call.method} {call.name}", parent, trace.SpanKind.SERVER, attributes)
        meta = call.params["_meta"] = dict(as_object(call.params.get("_meta")))
        propagate.inject(meta, trace.set_span_in_context(span, parent))
        failure = None
        try:
            result = await call_next(call)
            failure = "tool_error" if result.get("isError") else None
            return result
        except BaseException as error:
            failure = str(error.code) if isinstance(error, CallError) else type(error).__name__
            raise
        finally:
            if failure:
                span.set_attribute("error.type", failure)
                span.set_status(trace.StatusCode.ERROR)
            span.end()
