"""The tool that validates records."""

from typing import Annotated, Any

from gateway_common.cpu import run_cpu
from gateway_common.tools import Example, Toolset
from gateway_utility.validation import Dialect, Verdict, judge

tools = Toolset("validation")


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=10,
    examples=[
        Example(
            {"data": [{"price": 9.5}, {"price": -1}], "schema": {"price": {"type": "float", "min": 0}}},
            {"valid": False, "errors": {"1": {"price": ["min value is 0"]}}, "data": [{"price": 9.5}]},
        )
    ],
)
async def validate(
    data: Annotated[dict[str, Any] | list[Any], "One record, or a list of records that are checked one by one."],
    schema: Annotated[dict[str, Any], "Cerberus rules for each field, or a JSON Schema such as a Pydantic model's."],
    dialect: Annotated[Dialect, "The kind of schema. auto tells by its shape."] = "auto",
    allow_unknown: Annotated[bool, "For Cerberus: accept fields that the schema does not name."] = False,
) -> Verdict:
    """Validate extracted data against a Cerberus schema or a JSON Schema. Gives valid, the errors by field (for a
    list, by index and then by field), and as data the records that passed."""
    return await run_cpu(judge, data, schema, dialect, allow_unknown)
