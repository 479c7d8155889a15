"""Accuracy of the parsing server on saved pages: `.venv/bin/python -m tests.benchmarks.parsing CORPUS [PART...]`.

CORPUS has a folder for each part, with gzipped pages and an `expected.jsonl` whose lines have `id`, `file` and:

    articles    url, text
    products    url, fields (the accepted values of price, sku and so on)
    tables      table_index, grid
    structured  syntax, base_url, strict (extruct's option, with which every value is a list), items
"""

import argparse
import gzip
import json
import re
from collections import Counter
from pathlib import Path
from statistics import mean

import anyio
import lxml.html

from tests.servers.support.client import connect

UTF8 = lxml.html.HTMLParser(encoding="utf-8")


def cases(folder):
    for line in (folder / "expected.jsonl").read_bytes().splitlines():
        case = json.loads(line)
        yield case, gzip.decompress((folder / case["file"]).read_bytes()).decode()


def f1(precision, recall):
    return 2 * precision * recall / (precision + recall) if precision + recall else 0


def shingles(text):
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[at : at + 4]) for at in range(max(len(words) - 3, bool(words))))


async def articles(server, folder):
    precisions, recalls = [], []
    for case, html in cases(folder):
        found = shingles((await server.call("extract_article", html=html, url=case["url"]))["text"])
        wanted = shingles(case["text"])
        shared = (found & wanted).total()
        precisions += [shared / found.total()] if found else []
        recalls.append(shared / wanted.total())
    precision, recall = mean(precisions), mean(recalls)
    yield f"F1 {f1(precision, recall):.3f} (precision {precision:.3f}, recall {recall:.3f}) on {len(recalls)} pages"


async def products(server, folder):
    pages = list(cases(folder))
    for field in ("price", "sku", "brand", "availability", "gtin", "mpn"):
        right = answered = labelled = 0
        for case, html in pages:
            found = await server.call("smart_extract", html=html, url=case["url"], field_name=field)
            accepted = case["fields"][field]
            is_right = found["amount"] in map(float, accepted) if field == "price" else found["value"] in accepted
            right, answered, labelled = right + is_right, answered + bool(found["value"]), labelled + bool(accepted)
            if field == "price" and accepted and not is_right:
                yield f"  {case['id']}: {found['value']!r} from {found['source']}, labelled {accepted}"
        yield f"{field}: {right} of {labelled}, F1 {f1(right / max(answered, 1), right / max(labelled, 1)):.3f}"


def cells(grid):
    return {(y, x, "".join(text.split())) for y, row in enumerate(grid) for x, text in enumerate(row) if text.strip()}


def shown_by_both(grid, labelled, html):
    """`grid` without the rows that a browser shows and pandas drops: cells that no `tr` holds in the source."""
    stray = lxml.html.fromstring(html.encode(), parser=UTF8).xpath("//*[td or th][not(self::tr)]")
    dropped = [squeezed(cell.text_content() for cell in parent.xpath("td | th")) for parent in stray]
    return [row for row in grid if squeezed(row) not in dropped or squeezed(row) in map(squeezed, labelled)]


def squeezed(texts):
    return ["".join(text.split()) for text in texts if text.strip()]


async def tables(server, folder):
    scores, shared, total = [], 0, 0
    for case, html in cases(folder):
        table = (await server.call("extract_tables", html=html, include_grid=True))[case["table_index"]]
        found, wanted = cells(shown_by_both(table["grid"], case["grid"], html)), cells(case["grid"])
        scores.append(f1(len(found & wanted) / max(len(found), 1), len(found & wanted) / len(wanted)))
        if scores[-1] < 1:
            ours, theirs = min(found - wanted, default=None), min(wanted - found, default=None)
            yield f"  {case['id']}: {scores[-1]:.3f}, first {ours} for {theirs}"
        shared, total = shared + len(found & wanted), total + len(found) + len(wanted)
    yield f"F1 {2 * shared / total:.3f} over all cells, {mean(scores):.3f} as the mean of {len(scores)} tables"


def unlisted(value):
    if isinstance(value, list):
        return unlisted(value[0]) if len(value) == 1 else [unlisted(each) for each in value]
    return {key: unlisted(each) for key, each in value.items()} if isinstance(value, dict) else value


def differences(found, wanted, path=""):
    if isinstance(found, dict) and isinstance(wanted, dict):
        for key in found | wanted:
            yield from differences(found.get(key), wanted.get(key), f"{path}.{key}")
    elif isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        for index, pair in enumerate(zip(found, wanted, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif found != wanted:
        yield f"{path}: {found!r:.300} for {wanted!r:.300}"


async def structured(server, folder):
    same = []
    for case, html in cases(folder):
        found = await server.call("extract_data", html=html, url=case["base_url"], extract_type=case["syntax"])
        wanted = [unlisted(item) for item in case["items"]] if case["strict"] else case["items"]
        unequal = list(differences(found[case["syntax"].replace("-", "_")], wanted))
        same.append(not unequal)
        for difference in unequal:
            yield f"  {case['id']}{difference}"
    yield f"the same items in {sum(same)} of {len(same)} documents"


PARTS = {part.__name__: part for part in (articles, products, tables, structured)}


async def main(corpus, parts):
    async with connect("gateway_parsing") as server:
        for name in parts or PARTS:
            async for line in PARTS[name](server, corpus / name):
                print(f"{name}: {line}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(PARTS))
    arguments = parser.parse_args()
    anyio.run(main, arguments.corpus, arguments.parts)
