"""Accuracy of `records` and of pagination: `.venv/bin/python -m tests.benchmarks.records FOLDER [--half HALF]`.

FOLDER has gzipped pages and an `expected.jsonl` whose lines have `id`, `file`, `site`, `url` and:

    half      `tuning` or `held-out`. All pages of a site are in the same half
    rows      the records, each with the accepted spellings of its `cells` by column, and `optional` values, such as
              a tag's address, which count neither for nor against
    is_main   whether the list is what the page is for. It must then be the first group; otherwise any group may be it
    next_url  the next page, or null. Left out where it is not known

Rows and then columns are paired one to one, whatever their names. A cell is right if it equals its label, apart from
case, spaces and punctuation outside numbers. Any other cell that is not empty is wrong.
"""

import argparse
import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

import anyio

from tests.benchmarks.parsing import cases, f1
from tests.servers.support.client import connect


def plain(text):
    return "".join(re.findall(r"[^\W_]|(?<=\d)[.,](?=\d)", text.lower()))


def paired(weights):
    """One to one, the heaviest pairs first."""
    pairs = {}
    for (one, other), weight in weights.most_common():
        if weight and one not in pairs and other not in pairs.values():
            pairs[one] = other
    return pairs


def agreements(row, label):
    """The pairs of a found column and a labelled one that hold the same value."""
    return [(name, column) for column, accepted in label.items() for name, value in row.items() if value in accepted]


def compare(rows, labelled):
    """The number of right cells, the wrong ones and the missed ones."""
    found = [{name: plain(value) for name, value in row.items() if value} for row in rows]
    labels = [{column: set(map(plain, values)) for column, values in row["cells"].items()} for row in labelled]
    shared = {(y, at): agreements(row, label) for y, row in enumerate(found) for at, label in enumerate(labels)}
    partners = paired(Counter({pair: len({column for _, column in each}) for pair, each in shared.items()}))
    columns = paired(Counter(each for pair in partners.items() for each in shared[pair]))
    right = {(y, name) for y, at in partners.items() for name, column in shared[y, at] if columns.get(name) == column}
    optional = {y: set(map(plain, labelled[at]["optional"])) for y, at in partners.items()}
    wrong = [
        (name, rows[y][name])
        for y, row in enumerate(found)
        for name, value in row.items()
        if (y, name) not in right and value not in optional.get(y, ())
    ]
    read = {(partners[y], columns[name]) for y, name in right}
    missed = [
        (column, values[0])
        for at, row in enumerate(labelled)
        for column, values in row["cells"].items()
        if (at, column) not in read
    ]
    return len(right), wrong, missed


def cell_f1(right, wrong, missed):
    return f1(right / max(right + len(wrong), 1), right / (right + len(missed)))


def faults(kind, cells):
    examples = dict(reversed(cells))
    for name, count in Counter(name for name, _ in cells).items():
        yield f"    {kind} {count} of {name}, such as {examples[name]!r:.100}"


async def measure(server, pages, verbose):
    by_site, counts, paging = defaultdict(list), Counter(), Counter()
    for case, html in pages:
        found = await server.call("extract_data", html=html, url=case["url"], extract_type="records", max_items=1000)
        groups = [group["rows"] for group in found["records"][: 1 if case["is_main"] else None]] or [[]]
        right, wrong, missed = max((compare(rows, case["rows"]) for rows in groups), key=lambda each: cell_f1(*each))
        by_site[case["site"]].append(cell_f1(right, wrong, missed))
        counts.update(right=right, wrong=len(wrong), missed=len(missed), pages=1)
        if "next_url" in case:
            kind = "next" if case["next_url"] else "last"
            paging.update({kind: 1, f"{kind} right": found["next_url"] == case["next_url"]})
            is_told = any("no link leads" in warning for warning in found["warnings"])
            paging["told"] += kind == "next" and is_told
        if verbose:
            yield f"  {case['id']}: {by_site[case['site']][-1]:.3f}"
            for line in (*faults("wrong", wrong), *faults("missed", missed)):
                yield line
            if found["next_url"] != case.get("next_url", found["next_url"]):
                yield f"    next page {found['next_url']} for {case['next_url']}"
    precision, recall = (counts["right"] / (counts["right"] + counts[fault]) for fault in ("wrong", "missed"))
    yield f"{counts['pages']} pages of {len(by_site)} sites, {counts['right'] + counts['missed']} labelled cells"
    yield f"cell F1 {f1(precision, recall):.3f} (precision {precision:.3f}, recall {recall:.3f})"
    yield f"cell F1 {mean(map(mean, by_site.values())):.3f} as the mean of the sites"
    yield f"the next page on {paging['next right']} of {paging['next']} pages that have one"
    yield f"a warning instead on {paging['told']} of them"
    yield f"no next page on {paging['last right']} of {paging['last']} pages that have none"


async def main(folder, halves, verbose):
    async with connect("gateway_parsing") as server:
        for half in halves:
            pages = [(case, html) for case, html in cases(folder) if case["half"] == half]
            async for line in measure(server, pages, verbose):
                print(f"{half}: {line}")


if __name__ == "__main__":
    both = ["tuning", "held-out"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=both)
    parser.add_argument("--verbose", action="store_true", help="show each page's faults")
    arguments = parser.parse_args()
    anyio.run(main, arguments.folder, [arguments.half] if arguments.half else both, arguments.verbose)
