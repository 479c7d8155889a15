"""What extract_article loses of whole manuals: `.venv/bin/python -m tests.benchmarks.manuals FOLDER...`.

Each FOLDER holds a manual as HTML, such as `usr/share/doc/python3.11/html` from Debian's python3.11-doc or
`usr/share/doc/postgresql-doc-15/html` from postgresql-doc-15. The right answers are read from the source with
BeautifulSoup, by what Sphinx and DocBook are known to write, which the server is not told.

A section is a heading and all up to the next. It is lost if under nine tenths of its runs of four words are found.
"""

import argparse
import re
from pathlib import Path

import anyio
from bs4 import BeautifulSoup, Comment, Tag

from tests.servers.support.client import connect

HEADING = re.compile(r"h[1-6]$")
BLOCK = re.compile(r"p|div|li|d[dt]|t[dh]|pre|h[1-6]|caption|section|aside|br")
KEPT_SHARE = 0.9


def letters(text):
    return re.sub(r"[\W_]+", "", text)


def sections(html):
    """Each heading, with the texts of the blocks under it."""
    soup = BeautifulSoup(html[html.find("<body") :], "lxml")
    content = soup.select_one("[role=main]") or soup.body
    for other in content.select(".navheader, .navfooter, script, style, form, noscript") if content else ():
        other.decompose()
    found = [("", [""])]
    for node in content.descendants if content else ():
        if isinstance(node, Tag) and HEADING.match(node.name):
            found.append((" ".join(node.get_text().split()), [""]))
        elif isinstance(node, Tag) and BLOCK.fullmatch(node.name):
            found[-1][1].append("")
        elif not isinstance(node, Tag | Comment):
            found[-1][1][-1] += node
    return found[1:]


def runs(blocks):
    for words in map(str.split, blocks):
        yield from filter(None, (letters("".join(words[at : at + 4])) for at in range(0, len(words), 4)))


async def main(folders):
    async with connect("gateway_parsing") as server:
        for folder in folders:
            pages = sorted(folder.rglob("*.html"))
            count = lost = all_runs = kept_runs = 0
            for page in pages:
                html = page.read_text(encoding="utf-8")
                article = await server.call("extract_article", html=html)
                text = letters((article["title"] or "") + article["text"])
                for heading, blocks in sections(html):
                    kept = [run in text for run in runs(blocks)]
                    count, all_runs, kept_runs = count + 1, all_runs + len(kept), kept_runs + sum(kept)
                    if sum(kept) < KEPT_SHARE * len(kept):
                        lost += 1
                        print(f"  {page.relative_to(folder)}: {heading} ({sum(kept)} of {len(kept)} runs)", flush=True)
            print(f"{folder}: {lost} of {count:,} sections lost in {len(pages):,} pages; ", end="")
            print(f"{all_runs - kept_runs:,} of {all_runs:,} runs of words missing", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    anyio.run(main, parser.parse_args().folders)
