import pytest

from gateway.tools.listing import inputs
from gateway.tools.listing.inputs import ListedInput
from gateway.tools.listing.outputs import listed_output
from gateway.tools.listing.subschemas import Unfit
from tests.support.client import code, text, value
from tests.support.odd_definitions import OddDefinitions
from tests.support.world import eventually

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


def of(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("own", "listed"),
    [
        (True, {}),
        (False, {"not": {}}),
        ({"type": "array"}, {"type": "array", "items": {}}),
        ({"anyOf": [{"type": ["array", "null"]}]}, {"anyOf": [{"type": ["array", "null"], "items": {}}]}),
        ({"type": "array", "items": [TEXT]}, {"type": "array", "prefixItems": [TEXT], "items": {}}),
        ({**TEXT, "description": None, "default": None, "required": True}, {**TEXT, "default": None}),
        ({"$ref": "#/$defs/gone", "title": "It"}, {"title": "It"}),
        ({"minimum": 0, "exclusiveMinimum": True}, {"minimum": 0, "exclusiveMinimum": 0}),
        ({"default": {"type": "array", "title": None}}, {"default": {"type": "array", "title": None}}),
    ],
)
def test_an_arguments_schema_is_listed_as_model_apis_take_it(own, listed):
    repaired = ListedInput(of(it=own))
    assert (repaired.schema, repaired.error) == (of(it=listed), None)


def test_the_quick_look_passes_only_schemas_that_the_repair_would_leave_alone(monkeypatch):
    odd, is_plain = OddDefinitions(seed=2), inputs.plain_schema_test()
    schemas = [odd.tool("it").get("inputSchema") for _ in range(3000)]
    plain = [schema for schema in schemas if "ud83d" not in ascii(schema) and is_plain(schema)]
    assert len(plain) > 300
    monkeypatch.setattr(inputs, "plain_schema_test", lambda: lambda schema: False)
    assert [(listed.schema, listed.error) for listed in map(ListedInput, plain)] == [(one, None) for one in plain]


def test_parts_and_references_at_the_top_become_one_object():
    parts = {"allOf": [{"$ref": "#/$defs/a"}, {**of(b=TEXT), "required": ["b"]}, {"$ref": "#"}]}
    listed = ListedInput({**parts, "$defs": {"a": {**of(a=TEXT), "required": ["a"]}}}).schema
    assert (listed["properties"], listed["required"]) == ({"a": TEXT, "b": TEXT}, ["a", "b"])
    assert "allOf" not in listed


@pytest.mark.parametrize(
    "field",
    [
        {"$ref": "#/$defs/gone"},
        {"$ref": "#/properties/it"},
        {"$ref": "other.json"},
        {"$id": "row"},
        {"type": "int"},
        {"nullable": True},
        *({"pattern": pattern} for pattern in (r"(?P<n>a)", r"a\_b", r"[\w-.]", r"\Aa", "a{", "(?=a)*", "a++", "(")),
    ],
)
def test_an_output_schema_that_clients_cannot_compile_is_unfit(field):
    with pytest.raises(Unfit):
        listed_output(of(it=field))


def test_a_sound_output_schema_stays_as_it_is():
    row = of(id={"pattern": r"^(?!\.)[A-Za-z0-9_'+\-\.]{1,9}?\d*(a|b)$"}, rows={"items": {"$ref": "#/$defs/row"}})
    schema = {**of(row={"$ref": "#/$defs/row"}, list={"type": "array"}), "$defs": {"row": row}}
    assert listed_output(schema) == schema


def test_repaired_tools_are_listed_and_their_calls_reach_the_server_as_it_wants_them(world, modern):
    by_id = {**of(by={"const": "id"}, id=INTEGER), "required": ["by", "id"]}
    by_name = {**of(by={"const": "name"}, name=TEXT), "required": ["by", "name"]}
    tools = [
        {"name": "find", "description": None, "inputSchema": {"oneOf": [by_id, by_name]}},
        {"name": "odata", "inputSchema": {**of(**{"$top": INTEGER, "top": TEXT}), "required": ["$top"]}},
        {"name": "odd", "description": "Cut \ud83d", "outputSchema": of(it={"$ref": "#/$defs/gone"})},
    ]
    client = world.configure({"kid": world.child("kid", tools=tools)}).connect(modern=modern)
    listed = client.tools()

    either = {"anyOf": [{"const": "id"}, {"const": "name"}]}
    assert listed["kid_find"]["inputSchema"] == {**of(by=either, id=INTEGER, name=TEXT), "required": ["by"]}
    assert "(by, id) or (by, name)" in listed["kid_find"]["description"]
    assert value(client.call("kid_find", {"by": "id", "id": "7", "name": None}))["id"] == 7
    assert code(client.call("kid_find", {"by": "name"})) == "invalid_arguments"

    assert listed["kid_odata"]["inputSchema"]["required"] == ["top_2"]
    for name in ("top_2", "$top"):
        assert value(client.call("kid_odata", {name: 5, "top": "x"})).items() >= {"$top": 5, "top": "x"}.items()

    assert listed["kid_odd"] == {"name": "kid_odd", "description": "Cut ?", "inputSchema": {"type": "object"}}
    assert eventually(lambda: "kid.odd is listed without its output schema" in world.stderr)
    assert "#/$defs/gone" in text(client.call("gateway_list_servers"))


def test_odd_fields_of_prompts_and_resources_are_left_out(world):
    answers = {
        "prompts/list": {
            "prompts": [{"name": "p", "description": None, "arguments": [{"name": "a", "required": 1}, 5]}]
        },
        "resources/list": {"resources": [{"uri": "a://b", "mimeType": None, "annotations": {"priority": 7}, "x": 1}]},
        "resources/templates/list": {"resourceTemplates": [{"uriTemplate": "a://{b}", "name": None, "icons": "a"}]},
    }
    client = world.configure({"kid": world.child("kid", answers=answers)}).connect()
    assert [client.request(method) for method in answers] == [
        {"prompts": [{"name": "kid_p", "arguments": [{"name": "a"}]}]},
        {"resources": [{"uri": "a://b", "name": "a://b", "annotations": {}, "x": 1}]},
        {"resourceTemplates": [{"uriTemplate": "a://{b}", "name": "a://{b}"}]},
    ]


def test_the_config_overrides_what_a_server_says_of_its_tools(world):
    overrides = {"echo": {"description": "Count penguins", "readOnly": True}, "kid.lookup": {"destructive": True}}
    kid = world.child("kid") | {"tools": overrides | {"sleep": {"readonly": True}}}
    client = world.configure({"kid": kid, "pasted": world.child("pasted") | {"tools": ["*"]}}).connect()
    listed = client.tools()
    assert (listed["kid_echo"]["description"], "pasted_echo" in listed) == ("Count penguins", True)
    assert listed["kid_lookup"]["annotations"]["destructiveHint"] is True
    assert value(client.call("gateway_search_tools", {"query": "penguins"}))["tools"][0]["name"] == "kid.echo"
    assert text(client.call("gateway_call_readonly_tool", {"name": "kid.echo", "arguments": {"text": "hi"}})) == "hi"
    assert code(client.call("gateway_call_readonly_tool", {"name": "kid.lookup"})) == "forbidden"
    assert eventually(lambda: "did you mean 'readOnly'" in world.stderr)
