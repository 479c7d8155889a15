"""Tools for MongoDB."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset
from gateway_storage.deadline import Deadline
from gateway_storage.records import Record
from gateway_storage.state import State
from gateway_storage.tools.sql import Limit
from gateway_storage.values import take

tools = Toolset("database")

Name = Annotated[str, "The collection's name."]


class Documents(TypedDict):
    documents: list[Record]
    count: int
    truncated: bool


class Inserted(TypedDict):
    inserted_ids: list[Any]
    count: int


@tools.tool(
    read_only=False,
    open_world=False,
    destructive=False,
    time_ms=10,
    examples=[Example({"collection": "products", "document": {"name": "Kettle", "price": 24.5}}, {"count": 1})],
)
async def mongo_insert(
    call: Call[State],
    collection: Name,
    document: Annotated[Record | list[Record], "A document in Extended JSON, or a list to insert all or none of."],
) -> Inserted:
    """Insert one or more documents into a MongoDB collection, and get their ids."""

    def insert(deadline: Deadline) -> Inserted:
        from gateway_storage.mongo.saving import write

        mongo = call.state.mongo
        documents = [mongo.from_json(each) for each in (document if isinstance(document, list) else [document])]
        with mongo.collection(collection, deadline) as opened:
            write(opened, documents)
        return Inserted(inserted_ids=[mongo.to_json(each["_id"]) for each in documents], count=len(documents))

    return await call.state.run(insert)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=10,
    examples=[
        Example(
            {"collection": "products", "query": {"price": {"$lt": 30}}, "projection": {"_id": 0}},
            {"documents": [{"name": "Kettle", "price": 24.5}], "count": 1, "truncated": False},
        )
    ],
)
async def mongo_find(
    call: Call[State],
    collection: Name,
    query: Annotated[
        Record | None, 'A filter in Extended JSON, such as {"_id": {"$oid": "..."}}. Default: all.'
    ] = None,
    projection: Annotated[Record | None, 'The fields to keep or leave out, such as {"name": 1}.'] = None,
    sort: Annotated[dict[str, Literal[1, -1]] | None, 'The order, such as {"price": -1} for descending.'] = None,
    skip: Annotated[int, Field(ge=0), "How many documents to pass over."] = 0,
    limit: Limit = None,
) -> Documents:
    """Find the documents in a MongoDB collection that match a query."""

    def find(deadline: Deadline) -> Documents:
        mongo = call.state.mongo
        options: dict[str, Any] = {"sort": sort or None, "skip": skip, "max_time_ms": _milliseconds(deadline)}
        with (
            mongo.collection(collection, deadline) as opened,
            opened.find(mongo.from_json(query or {}), projection or None, **options) as cursor,
        ):
            return _documents(call.state, cursor, limit)

    return await call.state.run(find)


@tools.tool(
    read_only=True,
    open_world=False,
    time_ms=20,
    examples=[
        Example(
            {"collection": "products", "pipeline": [{"$group": {"_id": None, "total": {"$sum": "$price"}}}]},
            {"documents": [{"_id": None, "total": 24.5}], "count": 1, "truncated": False},
        )
    ],
)
async def mongo_aggregate(
    call: Call[State],
    collection: Name,
    pipeline: Annotated[list[Record], "The stages, in Extended JSON. $out and $merge are refused."],
    limit: Limit = None,
) -> Documents:
    """Run a read-only aggregation pipeline on a MongoDB collection, to group, count, join or reshape documents."""
    if any(stage.keys() & {"$out", "$merge"} for stage in pipeline):  # MongoDB refuses them in nested pipelines.
        raise ToolError("read_only", "$out and $merge write, and this tool only reads. Save its result instead.")

    def aggregate(deadline: Deadline) -> Documents:
        mongo = call.state.mongo
        with (
            mongo.collection(collection, deadline) as opened,
            opened.aggregate(list(map(mongo.from_json, pipeline)), maxTimeMS=_milliseconds(deadline)) as cursor,
        ):
            return _documents(call.state, cursor, limit)

    return await call.state.run(aggregate)


def _documents(state: State, cursor: Iterable[Record], limit: int | None) -> Documents:
    documents, truncated = take(map(state.mongo.to_json, cursor), state.settings, limit)
    return Documents(documents=documents, count=len(documents), truncated=truncated)


def _milliseconds(deadline: Deadline) -> int:
    return max(1, round(deadline.remaining() * 1000))  # MongoDB takes 0 for no limit.
