"""The named fields that read a listing's cards."""

from gateway_common.reading.nodes import ancestors
from gateway_common.reading.price_tags import Tag, former_among, tags_in
from gateway_common.reading.symbols import CROSS, TICK
from gateway_parsing.data.column_fields import FieldWriter
from gateway_parsing.data.column_names import given_name, names_of
from gateway_parsing.data.columns import Column, aligned, informative
from gateway_parsing.data.parts import Card, Part
from gateway_parsing.data.tables import distinct
from gateway_parsing.html.fields import Field

_OTHER_SUMS = {"salary", "rent", "budget", "bid", "fee"}


def fields_of(cards: list[Card]) -> dict[str, str]:
    """A sale changes a card's markup, so its price is read by what it looks like and not by where it is."""
    columns = informative(aligned(cards))
    tags = [tags_in(card[0]) for card in cards]
    prices = _price_fields(columns, tags)
    covered = [at for at, column in enumerate(columns) if prices and _holds_only_prices(column, tags)]
    others = [column for at, column in enumerate(columns) if at not in covered]
    writer = FieldWriter(cards)
    fields = [
        (name, writer.field_for(column), column.values.count(""))
        for name, column in zip(names_of(others, has_price=bool(prices)), others, strict=True)
    ]
    place = covered[0] if covered else len(fields)
    fields[place:place] = [(name, field, -1) for name, field in prices]
    # Of columns with the same name, the fullest keeps it and the others are numbered.
    fullest = sorted(range(len(fields)), key=lambda at: fields[at][2])
    names = dict(zip(fullest, distinct(fields[at][0] for at in fullest), strict=True))
    return {names[at]: str(field) for at, (_, field, _) in enumerate(fields)}


def _price_fields(columns: list[Column], tags: list[list[Tag]]) -> list[tuple[str, Field]]:
    """None where prices are rare, where cards have several, or where a word such as `Free` stands in for some."""
    priced = [each for each in tags if each and each[0].price.currency]
    if len(priced) < len(tags) / 4 or sum(map(_has_rival, priced)) > len(priced) / 2:
        return []
    name = "price"
    for column in columns:
        pairs = list(zip(column.values, tags, strict=True))
        if all(value == each[0].text for value, each in pairs if each):
            if any(value and not each for value, each in pairs):
                return []
            name = next((word for word in given_name(column.first).split("_") if word in _OTHER_SUMS), name)
    former = [(f"old_{name}", Field("", "::old-price"))] if any(map(former_among, tags)) else []
    return [(name, Field("", "::price")), *former]


def _has_rival(tags: list[Tag]) -> bool:
    best = tags[0]
    return any(
        tag.price.currency and tag.price.amount != best.price.amount and tag.currentness >= best.currentness
        for tag in tags
    )


def _holds_only_prices(column: Column, tags: list[list[Tag]]) -> bool:
    parts = [(part, each) for part, each in zip(column.parts, tags, strict=True) if part]
    return column.first.is_text and all(each and _is_covered(part, each) for part, each in parts)


def _is_covered(part: Part, tags: list[Tag]) -> bool:
    """Whether the price fields give all that a part says."""
    amounts = {tag.price.amount for tag in (tags[0], former_among(tags)) if tag}
    rest = part.value
    if rest in (TICK, CROSS):
        return False
    for tag in (tag for tag in tags if tag.price.amount in amounts):
        if any(node.mem_id == tag.node.mem_id for node in part.path):
            return True
        if any(node.mem_id == part.node.mem_id for node in ancestors(tag.node)):
            rest = "".join(filter(str.isalnum, rest)).replace("".join(filter(str.isalnum, tag.text)), "")
    return not any(map(str.isalnum, rest))
