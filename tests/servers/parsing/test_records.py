import pytest

pytestmark = pytest.mark.anyio
NAMES = ["Green tea", "Plum jam", "Rye bread", "Sea salt", "Wild rice", "Olive oil"]
MENU = "".join(f"<li><a href=/c{n}><img src={n}.png><span>Aisle {n}</span></a></li>" for n in range(12))
LINKS = "".join(f"<li><a href=/t{n}>Tag {n}</a></li>" for n in range(30))


def page(content):
    return f"<nav><ul>{MENU}</ul></nav><main><h1>Shop</h1><ul>{LINKS}</ul>{content}</main><footer><p>Bye</footer>"


def cards(template):
    return [template.format(n=n, name=name, odd=("odd", "even")[n % 2]) for n, name in enumerate(NAMES)]


async def records(parsing, content):
    return (await parsing.call("extract_data", html=page(content), extract_type="records"))["records"]


async def test_cards_become_rows_with_named_columns(parsing):
    html = cards(
        """<div class='product post-{n} {odd}'><a href=/p{n}><img src={n}.jpg></a><h3><a href=/p{n}>{name}</a></h3>
        <span class=product__maker>Farm {n}</span><p class=price>${n}.50</p><button>Add to cart</button></div>"""
    )
    html[1] = html[1].replace("<span class=product__maker>Farm 1</span>", "")
    (group,) = await records(parsing, "".join(html))
    assert group["selector"] == "div.product"
    assert group["rows"][:2] == [
        {"url": "/p0", "image": "0.jpg", "title": "Green tea", "maker": "Farm 0", "price": "$0.50"},
        {"url": "/p1", "image": "1.jpg", "title": "Plum jam", "maker": None, "price": "$1.50"},
    ]


PLAIN = cards("<div><div>{name}</div><div>${n}.50</div></div>")
IN_COLUMNS = cards("<div class=col-4><div class=tile><h4>{name}</h4><span>${n}.50</span></div></div>")
LAYOUTS = {
    "no classes": f"<div>{''.join(PLAIN)}</div>",
    "rows of a grid": "".join(f"<div class=row>{''.join(IN_COLUMNS[at : at + 2])}</div>" for at in (0, 2, 4)),
    "an advert between": "".join([*IN_COLUMNS[:3], "<div class=col-4><img src=ad.png></div>", *IN_COLUMNS[3:]]),
    "utility classes": "".join(
        cards(
            "<a href=/{n} class='flex md:w-1/3 p-4'><p class='text-lg mt-2'>{name}</p>"
            "<p class='text-sm mt-2'>${n}.50</p></a>"
        )
    ),
    "generated classes": "".join(
        cards("<li class=css-1x9><div class=_3kF>{name}</div><div class=_9aQ>${n}.50</div></li>")
    ),
    "CSS modules": "".join(
        cards(
            "<div class=Tile_box__a1B2c><p class=Tile_title__x9Yz0>{name}</p><p class=Tile_tag__Qw3rt>${n}.50</p></div>"
        )
    ),
    "raised cents": "".join(cards("<div class=tile><h3>{name}</h3><div>${n}<sup>50</sup></div></div>")),
    "runs of siblings": f"<div>{''.join(cards('<h2>{name}</h2><p>Jar {n}</p><p>${n}.50</p>'))}</div>",
    "beside a long filter": "".join(
        f"<div class=f><a href=?{n}><b>Farm {n}</b><i>({n})</i></a></div>" for n in range(40)
    )
    + f"<div>{''.join(PLAIN)}</div>",
    "a restaurant's menu": f"<div class=menu>{''.join(PLAIN)}</div>",
    "a price in parts": "".join(cards("<article><h2>{name}</h2><p><i>$</i><b>{n}</b><sup>.50</sup></p></article>")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_layouts_and_the_selectors_that_reproduce_them(parsing, layout):
    group = (await records(parsing, LAYOUTS[layout]))[0]
    assert [(row["title"], row["price"]) for row in group["rows"]] == [
        (name, f"${n}.50") for n, name in enumerate(NAMES)
    ]
    again = await parsing.call(
        "find_all", html=page(LAYOUTS[layout]), selector=group["selector"], fields=group["fields"]
    )
    assert again == group["rows"]


@pytest.mark.parametrize(
    "sale",
    [
        "<span class=price><del>$9.00</del> <ins>$5.00</ins></span>",
        "<span class=price><s>$9.00</s> $5.00</span>",
        "<span class='price price--old'>$9.00</span><span class=price>$5.00</span>",
        "<span class=css-1a>$9.00</span><span class=css-2b>$5.00</span>",
    ],
)
async def test_a_sale_does_not_shift_the_price_column(parsing, sale):
    html = cards("<li class=item><h3>{name}</h3><span class=price>$7.{n}0</span></li>")
    for at in (0, 3):
        html[at] = f"<li class='item sale'><h3>{NAMES[at]}</h3>{sale}</li>"
    rows = (await records(parsing, f"<ul>{''.join(html)}</ul>"))[0]["rows"]
    assert len(rows) == len(NAMES)
    assert rows[:2] == [
        {"title": "Green tea", "price": "$5.00", "old_price": "$9.00"},
        {"title": "Plum jam", "price": "$7.10", "old_price": None},
    ]


async def test_labels_and_test_attributes_name_columns_and_keep_them_in_line(parsing):
    html = cards(
        "<div class=job><i data-testid=team>Team {n}</i><a href=/{n}>{name}</a><p><b>Phone:</b> 555-010{n}</p>"
        "<p><b>City:</b> Town {n}</p><dl><dt>Hours<dd>3{n}</dl><img src='data:,' data-lazy-src=/{n}.png></div>"
    )
    html[1] = html[1].replace("<p><b>Phone:</b> 555-0101</p>", "")
    assert (await records(parsing, "".join(html)))[0]["rows"][1] == {
        "team": "Team 1",
        "url": "/1",
        "title": "Plum jam",
        "phone": None,
        "city": "Town 1",
        "hours": "31",
        "image": "/1.png",
    }


async def test_any_number_of_tags_or_paragraphs_is_one_column(parsing):
    posts = "".join(
        f"<div class=post><h3>{name}</h3><div class=body>{f'<p>On {name}.</p>' * (1 + n % 3)}</div>"
        f"<div>{''.join(f'<span class=tag>t{each}</span>' for each in range(1 + n % 4))}</div></div>"
        for n, name in enumerate(NAMES)
    )
    row = (await records(parsing, posts))[0]["rows"][1]
    assert row == {"title": "Plum jam", "body": "On Plum jam. On Plum jam.", "tag": "t0, t1"}


async def test_fields_may_start_at_the_match_itself(parsing):
    html = "<dl><dt><i><b>no</b></i><b>A</b><dd><u>1</u><dt><b>B</b><dt><b>C</b><dd><u>3</u></dl>"
    fields = {"child": "> b", "scoped": ":scope > b", "next": "+ dd u"}
    rows = await parsing.call("find_all", html=html, selector="dt", fields=fields)
    assert [tuple(row.values()) for row in rows] == [("A", "A", "1"), ("B", "B", None), ("C", "C", "3")]
    failure = await parsing.failure("find_all", html=html, selector="dt", fields={"bad": "> ["})
    assert failure.startswith("invalid_selector: '> ['")


async def test_pricing_tiers_keep_their_features(parsing):
    tiers = "".join(
        f"<div class=tier><h3>{name}</h3><div class=cost>${n}</div><ul class=features><li>{n} seats<li>Email</ul></div>"
        for n, name in enumerate(["Free", "Pro"])
    )
    assert (await records(parsing, tiers))[0]["rows"][1] == {"title": "Pro", "price": "$1", "features": "1 seats Email"}


async def test_menus_links_and_prose_are_no_records(parsing):
    assert await records(parsing, "<p>One <b>bold</b> claim.</p><p>And <b>another</b> one.</p>") == []
