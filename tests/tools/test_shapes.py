import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.tools.shapes import MAX_CHARS, schema_of, shape_of
from tests.support.world import ROOT

TEXT = {"type": "string"}
TREE = {"type": "object", "properties": {name: {"$ref": "#"} for name in "abcdefghijklmnop"}}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["type", "anyOf", "properties", "a b"]), inner),
    max_leaves=10,
)


def bundled(server, name):
    tools = json.loads((ROOT / f"registry/snapshots/{server}.json").read_text())["tools"]
    return next(tool["outputSchema"] for tool in tools if tool["name"] == name)


def test_a_shape_has_neither_the_wrapper_nor_the_failure():
    assert shape_of(bundled("parsing", "find_all"), []) == "{[key]: string|null}[]"
    assert shape_of(bundled("parsing", "find_one"), []) == "{tag: string, text: string}|null|string"
    fetched = shape_of(bundled("http", "get"), [])
    assert "status: integer" in fetched
    assert "error" not in fetched


@pytest.mark.parametrize(
    ("schema", "outputs", "expected"),
    [
        (None, [], None),
        ({"type": "object"}, [], "object"),
        ({"type": "object"}, [{"a b": 1}], '{"a b": number}'),
        ({"properties": {"result": TEXT}}, [{"a": 1}], "string"),
        ({"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"enum": ["x", "y"]}}}, [], "{a?: 'x'|'y'}"),
        (None, [[], [1, "a"]], "(number|string)[]"),
        (None, [{str(n): [n] for n in range(99)}], "{[key]: number[]}"),
        (None, ['[{"cut": "of…'], None),
    ],
)
def test_examples_stand_in_for_a_schema_that_says_little(schema, outputs, expected):
    assert shape_of(schema, [{"output": output} for output in outputs]) == expected


def test_a_schema_that_refers_to_itself_stays_short():
    assert len(shape_of(TREE, [])) <= MAX_CHARS


@settings(max_examples=40)
@given(JSON, JSON)
def test_any_values_and_any_schema_have_a_shape(first, second):
    assert shape_of(first, [{"output": first}], [schema_of(second)])
