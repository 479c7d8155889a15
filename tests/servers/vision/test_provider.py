import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway_vision.findings import read_findings
from tests.servers.support.client import connect
from tests.servers.support.site import Reply
from tests.servers.vision import provider as stand_ins
from tests.servers.vision.provider import KEY, PATH, bodies, refuses, says, settings_for, words_in

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

FINDINGS = {"summary": "A label.", "observations": ["$49.99"], "interpretations": [], "uncertainty": []}
PRICE = {"type": "object", "properties": {"price": {"type": "number", "minimum": 0}}, "required": ["price"]}


async def test_a_request_has_the_key_the_limit_and_no_temperature(vision, provider, picture):
    reply = await vision.call("analyze_image", image_path=[picture, picture], prompt="Compare them.")
    [body] = bodies(provider)
    assert provider.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert {**body, "messages": None} == {"model": "eye-1", "max_tokens": 2000, "messages": None}
    assert "untrusted" in body["messages"][0]["content"]
    assert (len(stand_ins.pictures_in(body)), words_in(body)) == (2, "Compare them.")
    assert (reply["ok"], reply["data"]["parsed"], reply["meta"]["usage"]) == (True, None, {"total_tokens": 12})


@pytest.mark.parametrize(
    ("dialect", "settled"),
    [
        (stand_ins.openai_reasoning, {"max_completion_tokens": 50, "response_format": "json_object"}),
        (stand_ins.anthropic, {"max_tokens": 50, "response_format": "json_schema"}),
        (stand_ins.gemini, {"max_tokens": 50, "temperature": 0.3}),
    ],
)
async def test_a_refused_parameter_is_changed_and_that_is_remembered(site, picture, dialect, settled):
    site.add(PATH, lambda request: dialect(json.loads(request.body)) or says(json.dumps(FINDINGS)))
    env = {"VISION_BASE_URL": site.origin + PATH, "VISION_MODEL": "eye-1", "VISION_TEMPERATURE": "0.3"}
    async with connect("gateway_vision", env={**env, "ALLOWED_IMAGE_DIRS": picture}) as vision:
        for _ in range(2):
            site.requests.clear()
            reply = await vision.call("analyze_image", image_path=picture, response_format="json_object", max_tokens=50)
            assert reply["data"]["parsed"] == FINDINGS
    [body] = bodies(site)
    sent = {name: value["type"] if name == "response_format" else value for name, value in body.items()}
    assert {name: sent[name] for name in sent.keys() - {"model", "messages"}} == settled
    assert bool(reply["warnings"]) == ("temperature" not in settled)
    assert "Authorization" not in site.requests[0].headers


@pytest.mark.parametrize(
    ("answer", "parsed", "warning"),
    [
        (says(f"Here:\n```json\n{json.dumps(FINDINGS)}\n```"), FINDINGS, None),
        (says([{"type": "thinking", "thinking": []}, {"type": "text", "text": json.dumps(FINDINGS)}]), FINDINGS, None),
        (says('{"summary": "A label.", "observations": "$49.99", "mood": 1}'), FINDINGS, "mood was dropped"),
        (says("A label."), {"summary": "A label.", "observations": []}, "was not valid JSON; returned raw summary"),
        (says('{"price": 1}'), {"summary": '{"price": 1}'}, "not a findings object"),
        (says(None), None, "Empty response"),
        (says("", "length", reasoning="Hmm"), None, "hidden reasoning used up 2000 tokens"),
    ],
)
async def test_findings_always_have_their_shape(vision, provider, picture, answer, parsed, warning):
    provider.add(PATH, answer)
    reply = await vision.call("analyze_image", image_path=picture, response_format="json_object")
    assert reply["data"]["parsed"] == (parsed and {**reply["data"]["parsed"], **parsed})
    assert warning in reply["warnings"][0] if warning else not reply["warnings"]
    assert "JSON" in words_in(bodies(provider)[0])


JSON = st.recursive(
    st.none() | st.floats() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner)
)


@given(st.text(min_size=1) | st.dictionaries(st.sampled_from([*FINDINGS, "other"]), JSON).map(json.dumps))
def test_any_answer_becomes_findings_and_any_change_is_warned_of(text):
    warnings = []
    findings = read_findings(text, warnings)
    summary, *lists = findings.values()
    assert list(findings) == list(FINDINGS)
    assert all(isinstance(one, str) for one in (summary, *(item for items in lists for item in items)))
    assert warnings or findings == json.loads(text)


async def test_a_busy_provider_is_tried_again(vision, provider, picture):
    provider.add(PATH, refuses("Slow", 429, {"retry-after-ms": "10", "Retry-After": "900"}), Reply("", 503), says("Ok"))
    assert await vision.call("describe_image", image_path=picture) == "Ok"


@pytest.mark.parametrize(
    ("answer", "failure", "requests"),
    [
        (refuses(f"Bad key {KEY}", 401), "needs_setup: The vision provider answered HTTP 401: Bad key ***.", 1),
        (refuses("No credit", 429, code="insufficient_quota"), "No credit. Check your plan", 1),
        (refuses("Slow", 429, {"Retry-After": "900"}), "Try again in 900 seconds", 1),
        (refuses("Down", 500, {"Retry-After": "0"}), "provider_error: The vision provider answered HTTP 500", 3),
        (refuses("max_tokens is too large", param="max_tokens"), "max_tokens is too large", 1),
        (Reply('{"detail": "No such model"}', 404), "HTTP 404: No such model. Check base_url and model", 1),
        ("<html>Welcome</html>", "HTTP 200: <html>Welcome</html>. Check base_url", 1),
        (says(None, refusal="I cannot help"), "provider_refused: The model refused: I cannot help", 1),
        (says("", "content_filter"), "provider_refused", 1),
    ],
)
async def test_a_failure_names_its_cause(vision, provider, picture, answer, failure, requests):
    provider.add(PATH, answer)
    result = await vision.result("analyze_image", {"image_path": picture})
    assert failure in result.content[0].text
    assert (result.structured_content["ok"], len(provider.requests)) == (False, requests)


async def test_a_silent_provider_times_out(site, picture):
    site.add(PATH, lambda request: time.sleep(5) or says("Late"))
    async with connect(
        "gateway_vision", {**settings_for(site), "timeout_ms": 200, "allowed_image_dirs": picture}
    ) as vision:
        assert (await vision.failure("describe_image", image_path=picture)).startswith("timeout: ")


async def test_without_a_provider_the_settings_are_named_and_no_page_is_loaded(site):
    async with connect("gateway_vision", {"allow_localhost": True, "api_key": KEY}) as vision:
        failure = await vision.failure("analyze_page_screenshot", url=site.origin)
    assert failure.startswith("needs_setup: ")
    assert all(name in failure for name in ("VISION_BASE_URL", "VISION_MODEL", "VISION_API_KEY"))
    assert not site.requests


async def test_extraction_gets_one_repair(vision, provider, picture):
    provider.add(PATH, says('{"price": "$49.99"}'), says('Sorry. {"price": 49.99}'))
    assert await vision.call("extract_structured", image_path=picture, schema=PRICE) == {"price": 49.99}
    first, second = bodies(provider)
    assert stand_ins.anthropic(first) is None
    assert first["response_format"]["json_schema"]["schema"]["additionalProperties"] is False
    assert 'price: "$49.99" is not of type "number"' in second["messages"][-1]["content"]


@pytest.mark.parametrize(
    "schema", [PRICE, {"price": "integer"}, {"price": {"type": "float", "required": True, "min": 0}}], ids=str
)
async def test_data_that_does_not_fit_is_never_returned(vision, provider, picture, schema):
    provider.add(PATH, says('{"price": -1.5}'))
    failure = await vision.failure("extract_structured", image_path=picture, schema=schema)
    assert failure.startswith("extraction_failed: ")
    assert len(provider.requests) == 2


async def test_a_list_is_asked_for_without_a_json_mode(vision, provider, picture):
    provider.add(PATH, says('[{"price": 1}]'))
    schema = {"type": "array", "items": PRICE}
    assert await vision.call("extract_structured", image_path=picture, schema=schema) == [{"price": 1}]
    assert "response_format" not in bodies(provider)[0]


async def test_a_field_may_be_called_type_and_the_answer_may_stand_among_brackets(vision, provider, picture):
    provider.add(PATH, says('As asked [see below] [1]: {"items": [{"type": "nut", "count": 2}]} No {notes}.'))
    schema = {"items": [{"type": "string", "count": "Integer"}]}
    found = await vision.call("extract_structured", image_path=picture, schema=schema)
    assert found == {"items": [{"type": "nut", "count": 2}]}


async def test_a_description_that_was_cut_off_says_so(vision, provider, picture):
    provider.add(PATH, says("A blue", "length"))
    assert (await vision.call("describe_image", image_path=picture)).startswith("A blue [Cut off")


async def test_no_part_of_an_answer_that_was_cut_off_is_returned(vision, provider, picture):
    provider.add(PATH, says('[{"price": 1}, {"pri', "length"))
    assert "Raise max_tokens" in await vision.failure("extract_structured", image_path=picture, schema=PRICE)


async def test_a_bad_schema_costs_no_request(vision, provider, picture):
    for schema in ({"type": "object", "required": 1}, {"$ref": f"{provider.origin}/schema"}):
        failure = await vision.failure("extract_structured", image_path=picture, schema=schema)
        assert failure.startswith("invalid_schema: ")
    assert not provider.requests
