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


async def test_pricing_tiers_keep_their_features(parsing):
    tiers = "".join(
        f"<div class=tier><h3>{name}</h3><div class=cost>${n}</div><ul class=features><li>{n} seats<li>Email</ul></div>"
        for n, name in enumerate(["Free", "Pro"])
    )
    assert (await records(parsing, tiers))[0]["rows"][1] == {"title": "Pro", "price": "$1", "features": "1 seats Email"}


async def test_menus_links_and_prose_are_no_records(parsing):
    assert await records(parsing, "<p>One <b>bold</b> claim.</p><p>And <b>another</b> one.</p>") == []
