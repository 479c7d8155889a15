"""The check that every bundled server must pass."""

import json

import jsonschema

EXAMPLE_ORIGIN = "https://example.com"


async def check_tools(server, site):
    """Check each tool's listing, then run its examples, all in the order listed.

    `site` stands in for https://example.com, so a test first adds the pages that the examples fetch.
    """
    assert server.tools
    for tool in server.tools.values():
        check_listing(tool)
        for example in tool.meta["gateway/tool"]["examples"]:
            local = json.loads(json.dumps(example).replace(EXAMPLE_ORIGIN, site.origin))
            jsonschema.validate(local["input"], tool.input_schema)
            value = await server.call(tool.name, **local["input"])
            assert _keys_shown(value, local["output"]) == local["output"], f"{tool.name} gave {value!r}"


def check_listing(tool):
    facts = tool.meta["gateway/tool"]
    assert tool.description, f"{tool.name} has no description"
    assert facts["examples"], f"{tool.name} has no example"
    assert facts["category"]
    assert facts["cost"]["time_ms"] > 0
    for name, parameter in tool.input_schema["properties"].items():
        assert parameter.get("description"), f"{tool.name} does not describe {name}"
    for schema in (tool.input_schema, tool.output_schema):
        jsonschema.Draft202012Validator.check_schema(schema)
        assert schema["type"] == "object"
    jsonschema.validate({"error": "timeout", "message": "Try again."}, tool.output_schema)


def _keys_shown(value, example):
    """`value` without the keys that the example leaves out."""
    if isinstance(value, dict) and isinstance(example, dict) and example:
        return {key: _keys_shown(value[key], example[key]) for key in example if key in value}
    if isinstance(value, list) and isinstance(example, list) and len(value) == len(example):
        return [_keys_shown(*pair) for pair in zip(value, example, strict=True)]
    return value
