"""The tool that ends a scrape."""

from typing import Annotated

from typing_extensions import TypedDict

from gateway_common.errors import ToolError
from gateway_common.tools import Call, Example, Toolset
from gateway_storage.deadline import Deadline
from gateway_storage.files.saving import Encoding, save_to_file
from gateway_storage.records import Batch, Kind, Mode, Outcome, Record, Target
from gateway_storage.sql.saving import save_to_table
from gateway_storage.state import State
from gateway_storage.tables import Table, as_records

tools = Toolset("database")


class Saved(TypedDict):
    target: str
    kind: Kind
    location: str
    mode: Mode
    count: int
    inserted: int
    updated: int
    changed: int


@tools.tool(
    read_only=False,
    open_world=False,
    time_ms=20,
    examples=[
        Example(
            {"records": [{"name": "Kettle", "price": 24.5}, {"name": "Mug", "price": 6}], "target": "products.csv"},
            {"target": "products.csv", "kind": "csv", "mode": "append", "count": 2},
        ),
        Example(
            {"records": [{"sku": "K1", "price": 24.5}], "target": "table:products", "mode": "upsert", "key": "sku"},
            {"target": "products", "kind": "table", "count": 1, "inserted": 1, "updated": 0, "changed": 0},
        ),
    ],
)
async def save_records(
    call: Call[State],
    records: Annotated[
        list[Record] | Table, "The rows to save, each an object of fields, or a table from extract_tables."
    ],
    target: Annotated[str, "table:NAME (SQL), collection:NAME (MongoDB), or a path ending in .csv, .json or .jsonl."],
    mode: Annotated[Mode | None, "replace first removes what is there. Default: upsert with a key, or append."] = None,
    key: Annotated[str | list[str] | None, "The field or fields that identify a record, for an upsert."] = None,
    allow_empty: Annotated[bool, "Accept an empty list, which usually means that the scrape failed."] = False,
    allow_wipe: Annotated[bool, "Let an upsert erase a column with a field that is empty in every record."] = False,
    csv_bom: Annotated[bool | None, "Start a CSV file with the mark that Excel needs to read UTF-8, as in km²."] = None,
    encoding: Annotated[str | None, "The encoding of an existing file that is not Unicode, such as cp1252."] = None,
) -> Saved:
    """Save or export scraped records to a database table, a MongoDB collection, or a CSV (spreadsheet), JSON or JSON
    Lines file. Creates the target and its columns as needed, and saves all the records or none."""
    state, place, rows = call.state, Target.parse(target), as_records(records)
    if not rows and not allow_empty:
        advice = "Check the step that made them, or set allow_empty."
        raise ToolError("no_records", f"There are no records, so {place.name} was left as it is. {advice}")

    def save(deadline: Deadline) -> Saved:
        batch = Batch.checked(rows, mode, key, allow_wipe)
        location, updates = _save(state, place, batch, Encoding(encoding, csv_bom), deadline)
        return Saved(
            target=place.name,
            kind=place.kind,
            location=location,
            mode=batch.mode,
            count=len(batch.records),
            inserted=len(batch.records) - updates.matched,
            updated=updates.matched,
            changed=updates.changed,
        )

    return await state.run(save)


def _save(state: State, place: Target, batch: Batch, encoding: Encoding, deadline: Deadline) -> Outcome:
    if place.kind == "table":
        return save_to_table(state.sql, place.name, batch, deadline)
    if place.kind == "collection":
        from gateway_storage.mongo.saving import save_to_collection

        return save_to_collection(state.mongo, place.name, batch, deadline)
    return save_to_file(state.root, place, batch, encoding, state.settings, deadline)
