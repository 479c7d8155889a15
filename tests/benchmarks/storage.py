"""How saving grows with what is stored: `.venv/bin/python -m tests.benchmarks.storage`."""

import random
import statistics
import tempfile
import time
from pathlib import Path

import anyio

from tests.servers.support.client import connect

ROUNDS = 9
FIELDS = "abcdefgh"


async def median_ms(storage, **order):
    times = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        await storage.call("save_records", **order)
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


async def upserts(storage):
    chance = random.Random(1)
    for start in range(0, 100_000, 10_000):
        rows = [{"sku": f"s{n}", **dict.fromkeys(FIELDS, "old")} for n in range(start, start + 10_000)]
        await storage.call("save_records", records=rows, target="products")
    keys = chance.sample(range(100_000), 200)
    for label, share in (("the same fields", 1), ("optional fields", 0.5)):
        records = [{"sku": f"s{n}", **{name: "new" for name in FIELDS if chance.random() < share}} for n in keys]
        taken = await median_ms(storage, records=records, target="products", key="sku")
        print(f"200 upserts with {label} into 100,000 rows: {taken:.0f} ms")


async def appends(storage, root):
    for megabytes in (1, 61):
        (root / "rows.csv").write_text("sku,name\n" + "12345678,Tea kettle\n" * 50_000 * megabytes)
        taken = await median_ms(storage, records=[{"sku": 1, "name": "Mug"}], target="rows.csv")
        print(f"One row appended to a CSV of {megabytes} MB: {taken:.0f} ms")


async def main():
    with tempfile.TemporaryDirectory() as root:
        async with connect("gateway_storage", {"root": root}) as storage:
            await upserts(storage)
            await appends(storage, Path(root))


if __name__ == "__main__":
    anyio.run(main)
