"""What is kept of each value that a template reads, so that its element can be recognised later."""

import hashlib
import itertools
import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel
from selectolax.lexbor import LexborNode

from gateway_common.reading.links import image_source
from gateway_common.reading.nodes import ancestors
from gateway_common.templates.template import Region

SAMPLES_FROM_A_PAGE = 20

_SAMPLES_KEPT = 60
_LEVELS = 8
_MOST_TOKENS = 20
_MOST_STEPS = 30
_LONGEST_FORM = 12


class Place(BaseModel, frozen=True):
    """Where an element stands. Paths run from the element outwards, and a page's own words are digests."""

    tags: tuple[str, ...]
    positions: tuple[int, ...]
    classes: frozenset[str]
    attributes: frozenset[str]
    contents: frozenset[str]
    before: str
    after: str


class Sample(BaseModel, frozen=True):
    digest: str
    form: str
    """The value's pattern, such as `$9.9` for a price."""
    place: Place | None
    """None where an XPath gave text and no element."""


class Samples(BaseModel):
    """Those of one region, or of a list's items."""

    source: str
    """How they were selected. Those of a region that was since edited no longer count."""
    attribute: str | None = None
    most_matches: int
    samples: list[Sample]

    def after(self, earlier: "Samples | None") -> "Samples":
        """With the earlier pages' too, so that one bad page does not wipe out what is known."""
        if earlier is None or earlier.source != self.source:
            return self
        kept = list(dict.fromkeys([*self.samples, *earlier.samples]))[:_SAMPLES_KEPT]
        return self.model_copy(update={"samples": kept, "most_matches": max(self.most_matches, earlier.most_matches)})


class LastRead(BaseModel):
    format: Literal[1] = 1
    items: Samples | None = None
    """Their `source` is the root selector. None for a template that was applied to a whole page."""
    regions: dict[str, Samples] = {}

    def after(self, earlier: "LastRead") -> "LastRead":
        """A region that gave nothing keeps its earlier samples, which are what a repair needs."""
        if not self.regions:
            return earlier
        if (self.items is None) != (earlier.items is None):  # Places in an item say nothing of places in a page.
            return self
        regions = {name: each.after(earlier.regions.get(name)) for name, each in self.regions.items()}
        return LastRead(items=self.items and self.items.after(earlier.items), regions=earlier.regions | regions)

    def of(self, region: Region) -> Samples | None:
        samples = self.regions.get(region.name)
        return samples if samples and samples.source == source_of(region) else None


def source_of(region: Region) -> str:
    return digest(repr((region.selector_css, region.selector_xpath, region.attribute)))


def digest(text: str) -> str:
    return hashlib.blake2s("".join(text.split()).encode(errors="replace"), digest_size=6).hexdigest()


def form_of(text: str) -> str:
    words = re.sub(r"[^\W\d]+(?:\s+[^\W\d]+)*", "a", text.strip()[:200])
    return re.sub(r"\s+", "", re.sub(r"\d+", "9", words))[:_LONGEST_FORM]


def written_in(node: LexborNode, attribute: str | None) -> str:
    """The value as the page has it, which does not depend on the page's address or a region's transformations."""
    if not attribute:
        return node.text()
    is_picture = (node.tag, attribute.lower()) == ("img", "src")
    return without_folder(image_source(node) if is_picture else node.attributes.get(attribute.lower()) or "")


def without_folder(value: str) -> str:
    """The part of a link that is the same whether it is relative or absolute."""
    return value.rstrip("/").rpartition("/")[2] or value


def sample_of(text: str, place: Place | None) -> Sample:
    return Sample(digest=digest(text), form=form_of(text), place=place)


def spread(count: int) -> Sequence[int]:
    """The indexes to sample: from all over a list, since its start may be unlike the rest."""
    return range(0, count, -(-count // SAMPLES_FROM_A_PAGE) or 1)


def place_of(node: LexborNode, scope: LexborNode) -> Place:
    outwards = itertools.chain([node], ancestors(node, to_root=True))
    path = list(itertools.islice(itertools.takewhile(lambda each: each.mem_id != scope.mem_id, outwards), _LEVELS))
    attributes = {name: value or "" for name, value in node.attributes.items()}
    classes = attributes.pop("class", "").split()
    inside = itertools.islice(node.traverse(), 1, _MOST_TOKENS)
    return Place(
        tags=tuple(each.tag or "" for each in path),
        positions=tuple(map(_position, path)),
        classes=frozenset(classes[:_MOST_TOKENS]),
        attributes=frozenset(each for pair in attributes.items() for each in (pair[0], digest("=".join(pair)))),
        contents=frozenset(f"{each.parent.tag}>{each.tag}" for each in inside if each.parent),
        before=digest(_text_beside(node, scope, "prev", "last_child")),
        after=digest(_text_beside(node, scope, "next", "first_child")),
    )


def _position(node: LexborNode) -> int:
    """Among the siblings of its tag. Far down a list, one position is as good as another."""
    position, sibling = 0, node.prev
    for _ in range(_MOST_STEPS):
        if sibling is None:
            break
        position, sibling = position + (sibling.tag == node.tag), sibling.prev
    return position


def _text_beside(node: LexborNode, scope: LexborNode, sideways: str, inwards: str) -> str:
    """The nearest text on one side, which is often a label."""
    for _ in range(_MOST_STEPS):
        if node.mem_id == scope.mem_id:
            break
        if (beside := getattr(node, sideways)) is None:
            node = node.parent or scope
            continue
        node = beside
        while node.tag not in ("script", "style") and (inner := getattr(node, inwards)) is not None:
            node = inner
        if node.is_text_node and (text := (node.text_content or "").strip()):
            return text
    return ""
