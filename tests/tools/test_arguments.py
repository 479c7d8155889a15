import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.tools.arguments import Checker
from tests.support.client import code, value

INTEGER, TEXT = {"type": "integer"}, {"type": "string"}
NO_SCRIPT = {"type": "string", "pattern": "^(?:(?!<script).)*$"}
MEGABYTE = "some text " * 100_000


def of(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def or_null(schema):
    return {"anyOf": [schema, {"type": "null"}]}


@pytest.mark.parametrize(
    ("schema", "sent", "meant"),
    [
        (INTEGER, "21", 21),
        (INTEGER, "21.0", 21),
        (INTEGER, "12345678901234567890123", 12345678901234567890123),
        ({"type": "number"}, "-1.5e1", -15),
        ({"type": "boolean"}, "false", False),
        ({"enum": [0, 1]}, "0", 0),
        (or_null(INTEGER), "21", 21),
        (or_null(INTEGER), None, None),
        ({"type": ["integer", "string"]}, "21", "21"),
        ({"type": "array", "items": INTEGER}, '["1", 2]', [1, 2]),
        (or_null(of(n=INTEGER, note=TEXT)), '{"n": "1", "note": null}', {"n": 1}),
        (of(**{"7": INTEGER}), {"7": "1"}, {"7": 1}),
        ({"$ref": "#/$defs/count"}, "3", 3),
        (
            {"oneOf": [of(kind={"const": "a"}, id=INTEGER), of(kind={"const": "b"}, id=TEXT, n=INTEGER)]},
            {"kind": "b", "id": "1", "n": "2"},
            {"kind": "b", "id": "1", "n": 2},
        ),
    ],
)
def test_a_value_with_one_plain_reading_is_converted(schema, sent, meant):
    arguments = {"it": sent}
    before = copy.deepcopy(arguments)
    converted, problems = Checker({**of(it=schema), "$defs": {"count": INTEGER}})(arguments)
    assert (json.dumps(converted), problems) == (json.dumps({"it": meant}), [])
    assert arguments == before


@pytest.mark.parametrize(
    ("schema", "sent"),
    [
        *((INTEGER, sent) for sent in ("1.5", "007", "1,000", "true", "", "null", None)),
        *(({"type": "number"}, sent) for sent in ("NaN", "1e999")),
        ({"type": "boolean"}, "1"),
        ({"enum": [0, 1]}, "true"),
        ({"type": "integer", "maximum": 5}, "21"),
        ({"type": "array", "items": INTEGER}, [None]),
        (TEXT, 21),
        (NO_SCRIPT, "<script>"),
        ({"anyOf": [of(a=INTEGER, b=TEXT), of(a=TEXT, b=INTEGER)]}, {"a": "1", "b": "2"}),
    ],
)
def test_any_other_wrong_value_is_refused(schema, sent):
    assert "it" in Checker(of(["it"], it=schema))({"it": sent})[1][0]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["1", "true", "[]", '{"a": "1"}', "x", "\ud83d"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "0", "00"]), inner),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from(["a", "b", "c"]), JSON))
def test_what_has_been_converted_needs_no_more_converting(arguments):
    inner = {"type": "object", "additionalProperties": or_null(INTEGER)}
    check = Checker(of(a=inner, b={"anyOf": [{"type": "array", "items": inner}, of(a=INTEGER)]}, c=TEXT))
    converted, problems = check(arguments)
    assert check(converted) == (converted, problems)


@pytest.mark.parametrize("is_last_check", [False, True])
@pytest.mark.parametrize("schema", [NO_SCRIPT, or_null(NO_SCRIPT), {"pattern": "(?=.*x)y|$"}])
@pytest.mark.parametrize("size", [20_000, len(MEGABYTE)])
def test_long_valid_text_passes_a_pattern_that_looks_ahead(schema, size, is_last_check):
    """Matching the last pattern against a megabyte would take the better part of an hour."""
    check = Checker(of(text=schema, n=INTEGER), is_last_check=is_last_check)
    assert check({"text": MEGABYTE[:size], "n": "1"}) == ({"text": MEGABYTE[:size], "n": 1}, [])


def test_of_a_large_argument_only_the_type_is_checked_where_a_server_checks_the_rest():
    schema = of(["rows"], rows=or_null({"type": "array", "minItems": 1, "items": INTEGER}), n=INTEGER)
    rows = [*range(20_000), "last"]
    assert Checker(schema)({"rows": json.dumps(rows)}) == ({"rows": rows}, [])
    assert "'rows'" in Checker(schema)({"rows": MEGABYTE})[1][0]
    assert "'n'" in Checker(schema)({"rows": rows, "n": "many"})[1][0]
    assert "'rows" in Checker(schema, is_last_check=True)({"rows": rows})[1][0]


def test_arguments_are_converted_on_every_route_unless_the_server_wants_them_as_sent(world):
    tools = [{"name": "count", "inputSchema": of(n=INTEGER, note=TEXT)}]
    servers = {"kid": world.child("kid", tools=tools), "raw": world.child("raw", tools=tools, validateArguments=False)}
    client = world.configure(servers).connect()
    sent = {"n": "21", "note": None}
    for result in (
        client.call("kid_count", sent),
        client.call("gateway_call_tool", {"name": "kid.count", "arguments": json.dumps(sent)}),
    ):
        assert (value(result)["n"], "note" in value(result)) == (21, False)
    assert code(client.call("kid_count", {"n": "many"})) == "invalid_arguments"
    assert value(client.call("raw_count", sent)).items() >= sent.items()
    assert value(client.call("raw_count", {"n": "many"}))["n"] == "many"
    assert len(value(client.call("gateway_search_tools", {"query": "count", "limit": "1", "x": None}))["tools"]) == 1
