"""How many regions `repair_template` mends: `.venv/bin/python -m tests.benchmarks.repair PAGES`.

PAGES is a folder of `.html` or `.html.gz` files. Each gives a template for the whole page, and one for each of its two
largest lists. A region is a class, drawn at random, that selects one element there: its text, link or image.
A real server reads the page, and repairs the template on a changed copy. The region counts as mended if the repaired
template then reads, from every item, just what the old selector reads from a copy whose classes were not renamed.
That is judged on a third page, with all its values changed again, so a selector that leans on a value fails.
"""

import argparse
import gzip
import hashlib
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

import anyio
from selectolax.lexbor import LexborHTMLParser

from tests.servers.support.client import connect

REGIONS_OF_A_PAGE, REGIONS_OF_A_LIST, LISTS = 8, 4, 2
CLASS = re.compile(r"[A-Za-z][\w-]*")
UNSEEN = ("script", "style", "noscript", "template", "svg")
CHANGES = {  # The share of values that change, and of elements that get a wrapper or a new sibling.
    "classes and ids renamed": (0, 0),
    "and half of the values changed": (0.5, 0),
    "and every value changed": (1, 0),
    "half of the values changed, and the markup too": (0.5, 0.15),
}


def drawn(*key):
    """The same key always gives the same draws, so that all cards of a list change alike."""
    return random.Random(repr(key))


def classes_of(node):
    return [name for name in (node.attributes.get("class") or "").split() if CLASS.fullmatch(name)]


def regions_in(scopes, chance, count):
    """Classes that select one element with a short value in most of the scopes, and never two."""
    found = defaultdict(list)
    for scope in scopes:
        for node in list(scope.traverse())[1:]:
            for name in set(classes_of(node)):
                found[name].append((scope.mem_id, node))
    regions = {}
    for name, matches in sorted(found.items()):
        node = matches[0][1]
        attribute = {"img": "src", "a": chance.choice(["href", None])}.get(node.tag)
        values = [(each.attributes.get(attribute) or "") if attribute else each.text().strip() for _, each in matches]
        is_single = len(dict(matches)) == len(matches) > len(scopes) / 2
        if is_single and all(0 < len(value) < 200 for value in values) and len(node.css("*")) <= 4:
            regions[node.mem_id] = {"name": name, "selector_css": f".{name}", "attribute": attribute}
    return chance.sample(list(regions.values()), min(count, len(regions)))


def templates_for(html, chance):
    """Pairs of a root selector, or None, and regions."""
    tree = LexborHTMLParser(html)
    tree.strip_tags(list(UNSEEN))
    lists = {}
    for name, count in sorted(Counter(name for node in tree.css("body [class]") for name in classes_of(node)).items()):
        items = tree.css(f".{name}") if 3 <= count <= 100 else []
        is_list = len({item.parent.mem_id for item in items}) * 2 <= count and len({item.tag for item in items}) == 1
        if is_list and len(regions := regions_in(items, chance, REGIONS_OF_A_LIST)) > 1:
            lists[items[0].mem_id] = (sum(len(item.text().split()) for item in items), f".{name}", regions)
    largest = sorted(lists.values(), key=lambda each: -each[0])[:LISTS]
    return [(None, regions_in([tree.body], chance, REGIONS_OF_A_PAGE)), *(each[1:] for each in largest)]


def scrambled(text, chance):
    """Other digits and other words, of other lengths."""
    text = re.sub(r"\d", lambda _: chance.choice("123456789"), text)
    return re.sub(r"[^\W\d]{4,}", lambda _: "".join(chance.choices("aeiklnorst", k=chance.randint(4, 9))), text) + (
        "" if re.search(r"\d|[^\W\d]{4}", text) or not text.strip() else "x"
    )


def with_other_values(html, share, seed):
    """Labels change as well as values. A short text that ends in a colon, or heads a table or a definition, stays."""
    tree, chance = LexborHTMLParser(html), drawn(seed)
    for node in list(tree.body.traverse(include_text=True)):
        if node.is_text_node and node.parent.tag not in (*UNSEEN, "th", "dt", "label"):
            if not node.text_content.strip().endswith(":") and chance.random() < share:
                node.replace_with(scrambled(node.text_content, chance))
        elif node.tag in ("a", "img") and chance.random() < share:
            for name in node.attributes.keys() & {"href", "src", "data-src", "alt", "title"}:
                node.attrs[name] = scrambled(node.attrs[name] or "", chance)
    return tree.html


def with_other_markup(html, share, seed):
    tree = LexborHTMLParser(html)
    for node in reversed(tree.css("body :is(div, span, a, p)[class]")):
        chance = drawn(seed, classes_of(node)[:1])
        if chance.random() < share:
            added = tree.create_node("div" if node.tag in ("div", "p") else "span")
            if chance.random() < 0.5:
                added.insert_child("New")
                node.insert_before(added)
            else:
                added.insert_child(node)
                node.replace_with(added)
    return tree.html


def renamed(html, seed):
    tree = LexborHTMLParser(html)
    for attribute in ("class", "id"):
        for node in tree.css(f"[{attribute}]"):
            names = (node.attrs[attribute] or "").split()
            node.attrs[attribute] = " ".join(f"x{hashlib.sha1(f'{seed}{n}'.encode()).hexdigest()[:6]}" for n in names)
    return tree.html


async def read(server, template_id, html, root):
    if root is None:
        return [(await server.call("apply_template", template_id=template_id, html=html))["data"]]
    batch = await server.call("extract_batch", template_id=template_id, html=html, root_selector=root)
    return [item["data"] for item in batch["results"]]


async def outcomes(server, root, regions, before, after, later, later_renamed):
    """For each region that the old page gave: its name, its status, and whether it reads right."""
    old, new = [(await server.call("create_template", name="T", regions=regions))["template_id"] for _ in range(2)]
    first = await read(server, new, before, root)
    names = [region["name"] for region in regions if any(row[region["name"]] for row in first)]
    if not names:
        return []
    repair = await server.call("repair_template", template_id=new, html=after, save=True, regions=names)
    new_root = root and (repair["root"]["selector"] or root)
    wanted, got = await read(server, old, later, root), await read(server, new, later_renamed, new_root)
    return [
        (name, repair["regions"][name], [row[name] for row in wanted] == [row[name] for row in got], new_root)
        for name in names
    ]


async def main(folder, seed, verbose):
    counts = defaultdict(Counter)
    async with connect("gateway_templates") as server:
        for path in sorted(folder.glob("*.html*")):
            html = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
            key = f"{seed}{path.name}"
            templates = [(root, regions) for root, regions in templates_for(html, drawn(key)) if regions]
            for change, (values, markup) in CHANGES.items():
                after = with_other_values(with_other_markup(html, markup, key), values, key)
                later = with_other_values(after, 1, f"{key} later")
                pages = html, renamed(after, key), later, renamed(later, key)
                for root, regions in templates:
                    for name, proposal, is_right, new_root in await outcomes(server, root, regions, *pages):
                        kind = "lists" if root else "pages"
                        counts[change].update({"all": 1, kind: 1, "right": is_right, f"right {kind}": is_right})
                        counts[change][proposal["status"], is_right] += 1
                        if verbose and not is_right:
                            print(f"{change}: {path.name} {root} .{name} -> {new_root} {proposal}", flush=True)
    for change, count in counts.items():
        kinds = ", ".join(f"{kind} {count[f'right {kind}']}/{count[kind]}" for kind in ("pages", "lists"))
        said = ", ".join(
            f"{each} {count[each, True]} right, {count[each, False]} wrong" for each in ("mended", "guessed")
        )
        print(f"{change}: {count['right'] / count['all']:.1%} of {count['all']} ({kinds}; {said})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--seed", default="1", help="draws other regions and changes")
    parser.add_argument("--verbose", action="store_true", help="name each miss")
    arguments = parser.parse_args()
    anyio.run(main, arguments.pages, arguments.seed, arguments.verbose)
