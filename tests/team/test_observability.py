import json

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from gateway.calls.record import CallRecord
from gateway.observability.call_log import CallLog
from tests.servers.support.site import Site
from tests.support.client import text, value
from tests.support.world import eventually

TRACE, SPAN = "ab" * 16, "cd" * 8


def test_metrics_and_the_record_show_calls_but_no_arguments(world):
    odd = 'k"i\\d'
    served = world.configure(
        {odd: world.child("kid", cache=["lookup"], maxConcurrentCalls=1, prefix="kid")}
    ).serve_http()
    client = served.connect()

    def metrics():
        families = text_string_to_metric_families(client.http.get(f"{served.address}/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.labels["server"] == odd]
        return {(one.name.removeprefix("gateway_"), one.labels.get("outcome")): one.value for one in samples}

    for name in ("lookup", "lookup", "crash", "lookup"):
        client.call(f"kid_{name}", {"key": "private words"} if name == "lookup" else {})
    slow = [client.start("kid_sleep", {"seconds": 60}) for _ in range(3)]
    seen = eventually(lambda: (now := metrics())["queue_length", None] == 2 and now)
    assert [seen["calls_total", outcome] for outcome in ("ok", "cached", "server_exited")] == [2, 1, 1]
    names = (
        "call_duration_seconds_count",
        "calls_in_flight",
        "cache_hits_total",
        "cache_misses_total",
        "server_restarts_total",
    )
    assert [seen[name, None] for name in names] == [4, 1, 1, 2, 1]

    record = (world.home / "logs/calls.jsonl").read_text()
    assert [(line["caller"], line["outcome"]) for line in map(json.loads, record.splitlines())][1] == (
        "owner",
        "cached",
    )
    assert "private" not in record
    for call in slow:
        client.cancel(call)


def test_the_record_rotates(tmp_path):
    log = CallLog(tmp_path, max_bytes=1)
    for number in range(9):
        log(CallRecord(0, "s", str(number), "me", 0, "ok"))
    assert [json.loads(path.read_text())["tool"] for path in sorted(tmp_path.iterdir())] == ["8", "7", "6", "5", "4"]


def test_spans_continue_the_callers_trace_into_the_child(world):
    with Site() as collector:
        world.env["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] = collector.add("/v1/traces", "")
        client = world.configure({"kid": world.child("kid")}).connect()
        seen = value(client.call("gateway_call_tool", {"name": "kid.inspect"}, traceparent=f"00-{TRACE}-{SPAN}-01"))
        client.close()
    batch = ExportTraceServiceRequest.FromString(b"".join(request.body for request in collector.requests))
    inner, outer = [span for resource in batch.resource_spans for scope in resource.scope_spans for span in scope.spans]
    assert (inner.name, inner.parent_span_id, outer.parent_span_id.hex()) == (
        "tools/call kid.inspect",
        outer.span_id,
        SPAN,
    )
    assert seen["params"]["_meta"]["traceparent"] == f"00-{TRACE}-{inner.span_id.hex()}-01"


def test_readiness_ends_at_sigterm_while_calls_still_work(world):
    served = world.configure({"kid": world.child("kid")}, drainDelay=60).serve_http()
    client = served.connect()
    assert client.http.get(f"{served.address}/ready").json() == {"status": "ready"}
    served.process.terminate()
    eventually(lambda: client.http.get(f"{served.address}/ready").status_code == 503)
    assert text(client.call("kid_echo", {"text": "still"})) == "still"
