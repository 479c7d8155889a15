"""Takes samples from a page that a template has just read."""

from collections.abc import Sequence

from selectolax.lexbor import LexborNode

from gateway_common.templates.regions import Reader
from gateway_common.templates.selectors import Match
from gateway_common.templates.template import Region
from gateway_templates.repair.samples import (
    Sample,
    Samples,
    place_of,
    sample_of,
    source_of,
    spread,
    without_folder,
    written_in,
)


def sample_items(root_selector: str, items: Sequence[LexborNode], page: LexborNode) -> Samples:
    samples = [_sample(items[at], page, None) for at in spread(len(items))]
    return Samples(source=root_selector, most_matches=len(items), samples=samples)


def sample_region(reader: Reader, region: Region, scopes: Sequence[LexborNode]) -> Samples:
    """`scopes` are those in which the region gave a value."""
    limit = 1 if region.matches == "first" else None
    found = [(scopes[at], reader.matches(region, scopes[at])[:limit]) for at in spread(len(scopes))]
    pairs = [(match, scope) for scope, matches in found for match in matches]
    from_xpath = (match.attribute for match, _ in pairs if not isinstance(match, LexborNode))
    attribute = region.attribute or next(from_xpath, None)
    return Samples(
        source=source_of(region),
        attribute=attribute,
        most_matches=max(len(matches) for _, matches in found),
        samples=[_sample(*pairs[at], attribute) for at in spread(len(pairs))],
    )


def _sample(match: Match, scope: LexborNode, attribute: str | None) -> Sample:
    if isinstance(match, LexborNode):
        return sample_of(written_in(match, attribute), place_of(match, scope))
    return sample_of(without_folder(str(match.value)) if attribute else str(match.value), None)
