"""Listings whose first row, labels or values are unlike plain cards."""

import random

import pytest

from tests.servers.parsing.test_records import NAMES, cards, page, records

pytestmark = pytest.mark.anyio
ROWS = cards("<div class=line><div>{name}</div><div>Farm {n}</div><div>${n}.50</div></div>")


async def first_rows(parsing, content):
    """Those of the likeliest group, which its selector and fields must reproduce."""
    group = (await records(parsing, content))[0]
    again = await parsing.call("find_all", html=page(content), selector=group["selector"], fields=group["fields"])
    assert again == group["rows"]
    return again


@pytest.mark.parametrize(
    "header",
    [
        "<div class=line><div>Goods</div><div>Grown by</div><div>Each</div></div>",
        "<div class='line line--head'><div>Goods</div><div>Grown by</div><div>Each</div></div>",
        "<div class=line><div role=columnheader>Goods</div><div role=columnheader>Grown by</div>"
        "<div role=columnheader>Each</div></div>",
        "<div class=top><div class=line><div>Goods</div><div>Grown by</div><div>Each</div></div></div>",
        "<div class=table-header><a href=?o=1>Goods</a><a href=?o=2>Grown by</a><a href=?o=3>Each</a></div>",
    ],
)
async def test_a_div_tables_header_names_the_columns_and_is_no_record(parsing, header):
    rows = await first_rows(parsing, f"<div class=grid>{header}{''.join(ROWS)}</div>")
    assert rows == [{"goods": name, "grown_by": f"Farm {n}", "each": f"${n}.50"} for n, name in enumerate(NAMES)]


async def test_a_repeated_header_is_no_record(parsing):
    header = "<div class='line head'><div>Name</div><div>Farm</div><div>Price</div></div>"
    rows = await first_rows(parsing, "".join([header, *ROWS[:3], header, *ROWS[3:]]))
    assert [row["name"] for row in rows] == NAMES


@pytest.mark.parametrize("cells", [("Sample", "Home farm", "Free"), ("Gift box", "Farm 9", "Ask us")])
async def test_a_first_record_without_numbers_is_no_header(parsing, cells):
    first = f"<div class=line>{''.join(f'<div>{cell}</div>' for cell in cells)}</div>"
    rows = await first_rows(parsing, first + "".join(ROWS))
    assert (tuple(rows[0].values()), len(rows)) == (cells, 7)


@pytest.mark.parametrize(
    "before",
    [
        "<div class=section-header><span>New in</span><a href=/all>View all</a></div>",
        "<div><a href=?o=1>Name</a><a href=?o=2>Price</a><a href=?o=3>Date</a></div>",
    ],
)
async def test_a_title_or_a_menu_above_cards_is_no_header(parsing, before):
    extra = "<div>Jar {n}</div>" * before.count("Date")
    html = cards("<li class=tile><a href=/{n}><img src={n}.jpg></a><div><h3>{name}</h3><b>${n}</b></div>" + extra)
    rows = await first_rows(parsing, f"{before}<ul>{''.join(html)}</ul>")
    assert (rows[0]["title"], rows[0]["price"]) == ("Green tea", "$0")


TABLE = "<table><thead><tr><th><input type=checkbox><th><a href=?o=1>Name</a><th>Note<th>In stock<th></thead>{}</table>"


@pytest.mark.parametrize(
    ("yes", "no", "values"),
    [
        ("<img src=a.svg alt=True>", "<img src=b.svg alt=False>", ["True", "False"]),
        ("<input type=checkbox checked disabled>", "<input type=checkbox disabled>", ["true", "false"]),
        ("<i class='fa fa-check'></i>", "<i class='fa fa-times'></i>", ["✓", "✗"]),
    ],
)
async def test_drawn_values_are_read_in_tables_and_cards(parsing, yes, no, values):
    drawn, wanted = [yes, no] * 3, values * 3
    lines = cards("<tr><td><input type=checkbox><th><a href=/{n}>{name}</a><td><td>%s<td><a href=/{n}>Edit</a>")
    table = TABLE.format("".join(line % each for line, each in zip(lines, drawn, strict=True)))
    assert await first_rows(parsing, table) == [
        {"name": name, "url": f"/{n}", "note": "", "in_stock": wanted[n]} for n, name in enumerate(NAMES)
    ]
    (read,) = await parsing.call("extract_tables", html=table)
    assert read["headers"] == ["column_1", "Name", "Note", "In stock", "column_5"]
    assert [row[3] for row in read["rows"]] == wanted

    tiers = cards("<div class=tier><h3>{name}</h3><b>${n}</b><div class=backups>%s</div></div>")
    rows = await first_rows(parsing, "".join(tier % each for tier, each in zip(tiers, drawn, strict=True)))
    assert rows == [{"title": name, "price": f"${n}", "backups": wanted[n]} for n, name in enumerate(NAMES)]


async def test_a_feature_that_a_plan_lacks_is_marked(parsing):
    tiers = "".join(
        f"<div class=tier><h3>{name}</h3><b>${n}</b><ul class=features>"
        f"<li><i class='bi bi-{icon}'></i> Backups</ul></div>"
        for n, (name, icon) in enumerate([("Free", "x"), ("Pro", "check")])
    )
    assert [row["features"] for row in await first_rows(parsing, tiers)] == ["✗ Backups", "Backups"]


async def test_auto_gives_a_table_once(parsing):
    html = f"<table><tr><th>Name<th>Price{''.join(cards('<tr><td>{name}<td>${n}'))}</table>"
    found = await parsing.call("extract_data", html=html)
    assert (found["records"], len(found["tables"][0]["rows"])) == ([], 6)
    assert (await first_rows(parsing, html))[0] == {"name": "Green tea", "price": "$0"}


POSTS = "".join(
    cards(
        "<li class=post><h3><a href=/posts/{n}.html>{name}</a></h3><time>May 1{n}</time>"
        "<div class=body><p>All about {name}.</p></div></li>"
    )
)
LEAD = "<h1><a href=/posts/new.html>Fresh figs</a></h1><time>June 2</time><p>All about figs.</p>"


@pytest.mark.parametrize(
    "html",
    [
        f"<aside id=featured><article>{LEAD}</article></aside><section><h1>Others</h1><ol>{POSTS}</ol></section>",
        f"<div class=top>{LEAD}</div><ul>{POSTS}</ul>",
        f"<ul><li class=big>{LEAD}</li>{POSTS}</ul>",
        f"<ul><li class='post post--featured'>{LEAD}</li>{POSTS}</ul>",
    ],
)
async def test_a_featured_first_post_is_the_first_record(parsing, html):
    rows = await first_rows(parsing, html)
    assert set(rows[0].values()) == {"/posts/new.html", "Fresh figs", "June 2", "All about figs."}
    assert [row["title"] for row in rows[1:]] == NAMES


@pytest.mark.parametrize(
    "before",
    [
        "<div class=hero><h1>Our blog</h1><p>News from the farm.</p><a href=/posts/about.html>About us</a></div>",
        f"<aside>{LEAD}</aside>",
        f"<div class=featured>{LEAD.replace('new', '0')}</div>",
    ],
)
async def test_an_introduction_a_sidebar_or_a_repeat_is_no_featured_post(parsing, before):
    assert [row["title"] for row in await first_rows(parsing, f"{before}<ul>{POSTS}</ul>")] == NAMES


async def test_buttons_and_joining_words_are_no_values(parsing):
    html = cards(
        "<article><h2><a href=/{n}>{name}</a></h2><div>Written by <a href=/authors/ed>Editor</a> on "
        "<time>May 1{n}</time></div><div><span class=meta>Filed under</span> <a class=topic href=/t{n}>T{n}</a></div>"
        "<span class=stock>In stock</span><span class=btn>Save</span><p class=more><a href=/{n}>Read on</a></p>"
        "<span class=draft hidden>Draft {n}</span></article>"
    )
    assert (await first_rows(parsing, "".join(html)))[0] == {
        "url": "/0",
        "title": "Green tea",
        "author": "Editor",
        "date": "May 10",
        "topic_url": "/t0",
        "topic": "T0",
        "stock": "In stock",
    }


@pytest.mark.parametrize("seed", range(8))
async def test_any_table_with_gaps_comes_back_as_drawn(parsing, seed):
    chance = random.Random(seed)
    names = ["name", *chance.sample(["city", "size", "year", "status", "price"], chance.randint(2, 5))]
    rows = [
        {name: f"{name} {n}" if name == "name" or chance.random() < 0.8 else "" for name in names}
        for n in range(chance.randint(4, 30))
    ]
    outer, line, head, cell = chance.choice(
        [("table", "tr", "th", "td"), ("div", "div", "div", "div"), ("ul", "li", "span", "span")]
    )
    drawn = [(head, names), *((cell, row.values()) for row in rows)]
    lines = (f"<{line}>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</{line}>" for tag, texts in drawn)
    assert await first_rows(parsing, f"<{outer}>{''.join(lines)}</{outer}>") == rows


async def test_a_box_in_the_corner_leaves_a_header_row_and_a_hidden_row_is_left_out(parsing):
    html = "<table><tr><td><input type=checkbox><th>A<th>B<tr hidden><td><td>0<td>0<tr><td><td>1<td>2</table>"
    (table,) = await parsing.call("extract_tables", html=html)
    assert (table["headers"], table["rows"]) == (["column_1", "A", "B"], [["", "1", "2"]])
