import random

import pytest
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from tests.servers.support.client import ERAS, connect
from tests.servers.support.conventions import check_tools

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
PRODUCT = {
    "product_name": {"type": "string", "required": True, "minlength": 1},
    "price": {"type": "float", "required": True, "min": 0},
    "rating": {"type": "float", "min": 0, "max": 5},
}
GOOD = {"product_name": "Widget", "price": 49}


class Seller(BaseModel):
    name: str = Field(min_length=1)


class Offer(BaseModel):
    price: float = Field(ge=0)
    seller: Seller


@pytest.mark.parametrize("era", ERAS)
async def test_every_example_holds(era, site):
    async with connect("gateway_utility", {"offline": True}, era=era) as utility:
        await check_tools(utility, site)


async def test_one_record(utility):
    assert await utility.call("validate", data=GOOD, schema=PRODUCT) == {"valid": True, "errors": {}, "data": GOOD}
    assert await utility.call("validate", data={"price": -1, "rating": 6}, schema=PRODUCT) == {
        "valid": False,
        "errors": {"product_name": ["required field"], "price": ["min value is 0"], "rating": ["max value is 5"]},
        "data": None,
    }


async def test_a_list_keeps_the_records_that_pass(utility):
    assert await utility.call("validate", data=[GOOD, "text", GOOD | {"x": 1}], schema=PRODUCT) == {
        "valid": False,
        "errors": {"1": {"$": ["must be of dict type"]}, "2": {"x": ["unknown field"]}},
        "data": [GOOD],
    }
    assert (await utility.call("validate", data=[GOOD | {"x": 1}], schema=PRODUCT, allow_unknown=True))["valid"]
    assert await utility.call("validate", data=[], schema=PRODUCT) == {"valid": True, "errors": {}, "data": []}


async def test_scraped_text_is_coerced_and_defaults_are_filled_in(utility):
    schema = {
        "price": {"type": "float", "coerce": "price"},
        "count": {"type": "integer", "coerce": "int"},
        "day": {"type": "date", "coerce": "date"},
        "new": {"coerce": "bool", "default": "no"},
    }
    data = [{"price": "1.299,50 €", "count": "3", "day": "2026-03-04"}, {"price": "ask us"}, {"count": 1.5}]
    verdict = await utility.call("validate", data=data, schema=schema)
    assert verdict["data"] == [{"price": 1299.5, "count": 3, "day": "2026-03-04", "new": False}]
    assert {index: list(errors) for index, errors in verdict["errors"].items()} == {"1": ["price"], "2": ["count"]}


@pytest.mark.parametrize(
    "schema",
    [
        Offer.model_json_schema(),
        {"price": {"min": 0}, "seller": {"type": "dict", "schema": {"name": {"required": True}}}},
    ],
)
async def test_both_dialects_name_nested_fields_alike(utility, schema):
    verdict = await utility.call("validate", data={"price": -1, "seller": {}}, schema=schema)
    assert verdict["errors"].keys() == {"price", "seller.name"}


@pytest.mark.parametrize("schema", [Offer.model_json_schema(), TypeAdapter(list[Offer]).json_schema()])
async def test_a_models_schema_passes_what_the_model_does(utility, schema):
    def passes(record):
        try:
            return bool(Offer.model_validate(record, strict=True))
        except ValidationError:
            return False

    chance = random.Random(3)
    prices, sellers = [0, 2.5, -1, "3", None], [{"name": "A"}, {"name": ""}, {}, "A"]
    data = [{"price": chance.choice(prices), "seller": chance.choice(sellers)} for _ in range(100)]
    verdict = await utility.call("validate", data=data, schema=schema)
    assert verdict["data"] == list(filter(passes, data)) != []
    assert verdict["errors"].keys() == {str(index) for index, record in enumerate(data) if not passes(record)}


async def test_cerberus_fields_may_be_named_like_json_schema_keywords(utility):
    schema = {"type": {"type": "string"}, "properties": {"type": "dict", "schema": {}}}
    verdict = await utility.call("validate", data={"type": 1}, schema=schema)
    assert verdict["errors"] == {"type": ["must be of string type"]}


@pytest.mark.parametrize(
    "schema",
    [{"a": "string"}, {"a": {"type": "text"}}, {"a": {"regex": "("}}, {"a": {"coerce": "x"}}, {"type": "dict"}],
)
async def test_a_bad_schema_is_not_a_verdict(utility, schema):
    assert (await utility.failure("validate", data={"a": "b"}, schema=schema)).startswith("invalid_schema")


async def test_a_reference_is_never_fetched(utility, site):
    failure = await utility.failure("validate", data={}, schema={"$ref": site.add("/schema", "{}")})
    assert (failure.partition(":")[0], site.requests) == ("invalid_schema", [])


NUMBERS = {"type": "array", "items": {"type": "integer"}}


@pytest.mark.parametrize(
    "schema", [NUMBERS | {"type": ["array", "null"]}, {"$ref": "#/$defs/Numbers", "$defs": {"Numbers": NUMBERS}}]
)
async def test_a_schema_of_a_whole_list_may_be_nullable_or_named(utility, schema):
    verdict = await utility.call("validate", data=[1, "x"], schema=schema)
    assert (verdict["data"], list(verdict["errors"])) == ([1], ["1"])
