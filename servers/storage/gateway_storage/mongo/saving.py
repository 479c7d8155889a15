"""All-or-nothing writes that need no transaction, since a MongoDB without replicas has none."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from bson import ObjectId, encode
from pymongo import DeleteOne, InsertOne, ReplaceOne, errors
from pymongo.collection import Collection

from gateway_common.errors import ToolError
from gateway_storage.deadline import Deadline
from gateway_storage.locks import locked
from gateway_storage.mongo.client import Mongo
from gateway_storage.records import Batch, Outcome, Record, Updates, identity
from gateway_storage.upserts import EMPTY_TEXTS, differs, refuse_wipe

_LARGEST_DOCUMENT = 16 * 1024 * 1024


def save_to_collection(mongo: Mongo, name: str, batch: Batch, deadline: Deadline) -> Outcome:
    updates = Updates()
    with locked(name, deadline), mongo.collection(name, deadline) as collection:
        if batch.mode == "replace":
            _replace(collection, batch.records, deadline)
        elif batch.mode == "upsert":
            updates = _upsert(collection, batch, deadline)
        else:
            write(collection, batch.records)
    return Outcome(mongo.location, updates)


def write(collection: Collection[Record], new: list[Record], changes: Sequence[tuple[Record, Record]] = ()) -> None:
    """Insert documents and replace others, given as (before, after). If one is refused, undo those before it."""
    for document in new:
        document.setdefault("_id", ObjectId())
    # The driver would find these faults only after sending the documents before them.
    if any(len(encode(each)) > _LARGEST_DOCUMENT for each in (*new, *(after for _, after in changes))):
        raise ToolError("too_large", "A document is over MongoDB's 16 MB, so nothing was saved. Split it.")
    steps: list[InsertOne[Record] | ReplaceOne[Record]] = [ReplaceOne(_by_id(old), after) for old, after in changes]
    undo: list[DeleteOne | ReplaceOne[Record]] = [ReplaceOne(_by_id(old), old) for old, _ in changes]
    steps += map(InsertOne, new)
    undo += (DeleteOne(_by_id(document)) for document in new)
    if not steps:
        return
    collection.database.command("ping")  # So that a database which is down is not taken for one lost midway.
    with _lost_midway():
        try:
            collection.bulk_write(steps)
        except errors.BulkWriteError as error:
            refused = error.details["writeErrors"]
            if done := undo[: refused[0]["index"]] if refused else undo:
                collection.bulk_write(done[::-1])
            raise


def _upsert(collection: Collection[Record], batch: Batch, deadline: Deadline) -> Updates:
    if paths := [name for name in batch.key if "." in name or name.startswith("$")]:
        raise ToolError("invalid_arguments", f"MongoDB cannot match on a field called {paths[0]!r}. Use another key.")
    wanted = {identity(record, batch.key): record for record in batch.records}
    candidates = collection.find({name: {"$in": [record[name] for record in batch.records]} for name in batch.key})
    found = [(old, each) for old in candidates if (each := identity(Mongo.to_json(old), batch.key)) in wanted]
    matched = {each for _, each in found}
    changed = {each for old, each in found if differs(old, wanted[each])}
    refuse_wipe(
        batch,
        [(old, wanted[each]) for old, each in found],
        lambda field: collection.count_documents({field: {"$nin": [None, [], {}, *EMPTY_TEXTS]}}),
    )
    deadline.check()
    new = [record for each, record in wanted.items() if each not in matched]
    write(collection, new, [(old, old | wanted[each]) for old, each in found])
    return Updates(len(matched), len(changed))


def _replace(collection: Collection[Record], records: list[Record], deadline: Deadline) -> None:
    """`$out` swaps the contents in one step, and keeps the collection's indexes and rules."""
    staging = collection.database[f"save_records_{uuid.uuid4().hex}"]
    collection.database.create_collection(staging.name)
    try:
        write(staging, records)
        deadline.check()
        staging.aggregate([{"$out": collection.name}])
    finally:
        with suppress(errors.ConnectionFailure):
            staging.drop()


def _by_id(document: Record) -> Record:
    return {"_id": {"$eq": document["_id"]}}


@contextmanager
def _lost_midway() -> Iterator[None]:
    try:
        yield
    except errors.ConnectionFailure:
        advice = "Some of the documents may be saved: check, or save them again as an upsert."
        raise ToolError("database_unavailable", f"The connection to MongoDB was lost while writing. {advice}") from None
