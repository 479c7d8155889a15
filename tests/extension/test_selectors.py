from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("html", "root", "selector"),
    [
        ("<p id=total class=big>X</p>", "", "#total"),
        ("<p id=ember4821 data-testid=total class=big>X</p>", "", '[data-testid="total"]'),
        ("<p class='css-1q2w3e Card_total__3xYz1 sc-bdVaJa kGhJkL active mt-2 total'>X</p>", "", ".total"),
        ("<div id=facts><span>A</span><span>X</span></div>", "", "#facts > span:nth-of-type(2)"),
        ("<div class=col><h1>X</h1><p>A</p></div><div class=col><p>B</p><p>C</p></div>", "", "h1"),
        (
            "<table id=rates><tr><th>A<th>B<tr><td>1<td>X<tr><td>3<td>4</table>",
            "#rates > tbody > tr:has(> td)",
            ":scope > td:nth-of-type(2)",
        ),
        (
            "<div class=row><div class=card><h3 id=a aria-label=A>X</h3><p></div><div class=card><h3>B</h3><p></div>"
            "</div><div class=row><div class=card><h3>C</h3><p></div></div>",
            ".card",
            "h3",
        ),
        ("<ul id=menu><li>A<li>X</ul><ul><li>B</ul>", "#menu > li", ":scope"),
    ],
)
def test_selectors_prefer_what_lasts(blank_page, extension, html, root, selector):
    blank_page.set_content(html)
    blank_page.add_script_tag(path=Path(extension, "page/selectors.js"))
    choose = """element => {
        const root = Selectors.forItems(element);
        const within = root ? [element.closest(root), Selectors.find(root)] : [];
        return [root, Selectors.forElement(element, ...within)];
    }"""
    assert blank_page.get_by_text("X", exact=True).evaluate(choose) == [root, selector]


def cards(template, *rows):
    return "".join(template.format(*row) for row in rows)


GOODS = [("Pot", "$1"), ("Cup", "$2"), ("Jug", "$3"), ("Tin", "$4"), ("Urn", "$5"), ("Mug 350 ml", "$6")]
PRICES = [price for _, price in GOODS]
NAMES = [name for name, _ in GOODS]
PLAIN = "<div><h3>{}</h3><span>{}</span></div>"
HASHED = "<div class=css-1a2b3c><div class=css-9z8y7x>{}</div><div class=css-4d5e6f>{}</div></div>"
BARE = "<div><div>{}</div><div>{}</div></div>"
SALE = "<li><h3>Tea</h3><p class=price>{}</p></li>"


def with_a_badge(card, badge):
    last = card.format(*GOODS[-1]).replace(">", f">{badge}", 1)
    return cards(card, *GOODS[:-1]) + last


def in_rows(card, *sizes):
    goods = iter(GOODS)
    return "".join(f"<div>{cards(card, *(next(goods) for _ in range(size)))}</div>" for size in sizes)


LISTS = {
    "two rows of a grid": (in_rows(PLAIN, 3, 3), "$1", PRICES),
    "a card alone in the last row": (in_rows(PLAIN, 5, 1), "$6", PRICES),
    "rows of generated classes": (in_rows(HASHED, 2, 2, 2), "Jug", NAMES),
    "cards in the cells of a table": (
        "<table>" + "".join("<tr>" + cards("<td><img><a>{}</a><b>{}</b>", *GOODS[at : at + 3]) for at in (0, 3)),
        "$5",
        PRICES,
    ),
    "two cards of three parts": (
        cards(
            "<div><div><a><img></a><a>{}</a></div><div><a><b>{}</b></a><a>In stock</a></div><div></div></div>",
            *GOODS[:2],
        ),
        "Pot",
        NAMES[:2],
    ),
    "lines that repeat in a card": (
        cards("<div><img><p><i>Name</i><b>{}</b></p><p><i>Cost</i><b>{}</b></p></div>", *GOODS),
        "$2",
        PRICES,
    ),
    "a badge among generated classes": (with_a_badge(HASHED, "<div class=css-7g8h9i>New</div>"), "$1", PRICES),
    "the name in that list": (with_a_badge(HASHED, "<div class=css-7g8h9i>New</div>"), "Pot", NAMES),
    "the badge itself": (with_a_badge(HASHED, "<div class=css-7g8h9i>New</div>"), "New", [""] * 5 + ["New"]),
    "a badge and no classes": (with_a_badge(BARE, "<div>New</div>"), "$6", PRICES),
    "a name, a badge and no classes": (with_a_badge(BARE, "<div>New</div>"), "Pot", NAMES),
    "a badge that is a price": (with_a_badge(HASHED, "<div class=css-7g8h9i>Save $9</div>"), "$1", PRICES),
    "a former price that a style strikes out": (
        "<style>.x { text-decoration: line-through }</style>"
        + cards(SALE, ["<b class=n>$1</b>"], ["<b class='n x'>$9</b><b class=n>$2</b>"], ["<b class=n>$3</b>"]),
        "$1",
        PRICES[:3],
    ),
    "a card that is sold out": (cards(SALE, ["$1"], ["Sold out"], ["$3"]), "$1", ["$1", "Sold out", "$3"]),
}


@pytest.mark.parametrize(("html", "picked", "expected"), LISTS.values(), ids=LISTS)
def test_the_same_part_is_read_from_every_card(blank_page, extension, html, picked, expected):
    blank_page.set_content(html)
    blank_page.add_script_tag(path=Path(extension, "page/selectors.js"))
    read = """element => {
        const items = Selectors.find(Selectors.forItems(element));
        const selector = Selectors.forElement(element, items.find((item) => item.contains(element)), items);
        return items.map((item) => Selectors.find(selector, [item]).map((each) => each.textContent).join());
    }"""
    assert blank_page.get_by_text(picked, exact=True).evaluate(read) == expected
