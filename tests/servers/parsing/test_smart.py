import json

import pytest

pytestmark = pytest.mark.anyio


def linked(**thing):
    return f"<script type='application/ld+json'>{json.dumps(thing)}</script>"


def product(name, price, **more):
    return {"@type": "Product", "name": name, "offers": {"price": price, "priceCurrency": "CAD"}, **more}


OTHERS = "".join(f"<li><a href=/{n}><img src=a>Cup</a><span class=price>${n}.00</span></li>" for n in range(1, 5))
TITLE = "<title>Blue kettle | Shop</title>"
HEAD = f"{TITLE}<h1>Blue kettle</h1>"


@pytest.mark.parametrize(
    ("html", "amount", "currency"),
    [
        ("<p>Now only €49,99 while stocks last</p>", 49.99, "€"),
        ("<button data-price=12.50>Buy</button>", 12.5, None),
        ("<span itemprop=price content=49.99>forty-nine</span>", 49.99, None),
        (
            "<meta property=product:price:amount content=5.5><meta property=product:price:currency content=GBP>",
            5.5,
            "GBP",
        ),
        (HEAD + "<p class=price><del>$60.00</del> <ins>$45.00</ins></p>", 45, "$"),
        (HEAD + "<span class=old-price>$60</span><span class=price>$45</span>", 45, "$"),
        (HEAD + "<div><span class=css-9a>$60</span><span class=css-7b>$45</span><i>25% off</i></div>", 45, "$"),
        (HEAD + "<p>De <b>R$ 1.599,00</b></p><p>Por <b>R$ 1.299,00</b></p><p>ou 10x de R$ 129,90</p>", 1299, "R$"),
        (HEAD + "<div><b>$60</b> – <b>$45</b></div>", 60, "$"),
        (HEAD + "<p>4 payments of <b>$11.25</b></p><p><b>$45.00</b></p>", 45, "$"),
        (HEAD + "<div class=price><span>€</span><span>10</span><sup>95</sup></div>", 10.95, "€"),
        (HEAD + f"<p>Sold out</p><h2>You may also like</h2><ul>{OTHERS}</ul>", None, None),
        (linked(offers={"priceSpecification": [{"priceType": "ListPrice", "price": 60}, {"price": 45}]}), 45, None),
        (HEAD + "<p>Free shipping over $35</p><p>$45.00</p>", 45, "$"),
        (HEAD + "<div class=price><span>$</span><span>1,299</span><sup>95</sup></div>", 1299.95, "$"),
        (HEAD + "<table><tr><th>Price<td>120</table>", 120, None),
        (f"<nav><span class=price>$0.00</span></nav>{TITLE}<ul>{OTHERS}</ul><h1>Blue kettle</h1><b>$45</b>", 45, "$"),
        (HEAD + linked(**product("Cup", 3)) + linked(**{"@graph": [product("Blue kettle", "45.00")]}), 45, "CAD"),
        (HEAD + linked(**product("Blue kettle", "24.990")) + "<p class=price>$24.990</p>", 24990, "$"),
        (HEAD + linked(**product("Blue kettle", 4599)) + "<p>$45.99</p>", 45.99, "$"),
        (HEAD + linked(**product("Blue kettle", 45)) + "<p>Add a lid: <b class=price>$5</b>", 45, "CAD"),
        (HEAD + linked(**product("Blue kettle", 0)) + "<p class=price>45 zł</p>", 45, "zł"),
        (HEAD + "<script type='application/ld+json'>{oops</script>" + linked(**product("Blue kettle", 7)), 7, "CAD"),
    ],
)
async def test_the_price_among_other_numbers(parsing, html, amount, currency):
    found = await parsing.call("smart_extract", html=html, field_name="price")
    assert (found["amount"], found["currency"]) == (amount, currency)


async def test_agreement_raises_the_confidence_and_settles_the_currency(parsing):
    shown = HEAD + "<p><b>Kettle</b></p><p><b>$45.00</b></p>"
    alone = await parsing.call("smart_extract", html=shown, field_name="price")
    backed = await parsing.call("smart_extract", html=shown + linked(**product("Blue kettle", 45)), field_name="price")
    assert 0 < alone["confidence"] < backed["confidence"] < 1
    assert (alone["currency_code"], backed["currency_code"]) == (None, "CAD")
    assert (
        (await parsing.call("find_one", html=shown, selector=backed["selector"]))["text"] == backed["value"] == "$45.00"
    )


KETTLE = product(
    "Blue kettle",
    45,
    brand={"name": "Acme &amp; Co"},
    image=[{"url": "/a.jpg"}, "/b.jpg"],
    aggregateRating={"ratingValue": 4.5},
    review=[{"author": "Ann", "reviewRating": {"ratingValue": 1}}],
    additionalProperty=[{"name": "Cord length", "value": "1 m"}],
)
JOB = {
    "@type": "JobPosting",
    "title": "Taster",
    "hiringOrganization": {"name": "Acme"},
    "jobLocation": {"address": {"addressLocality": "Berlin", "addressCountry": "DE"}},
    "baseSalary": {"currency": "EUR", "value": {"minValue": 50, "maxValue": 60, "unitText": "HOUR"}},
}


@pytest.mark.parametrize(
    ("html", "field", "value"),
    [
        (linked(**KETTLE), "product_name", "Blue kettle"),
        (linked(**KETTLE), "brand", "Acme & Co"),
        (linked(**KETTLE), "image", "https://example.com/a.jpg"),
        (linked(**KETTLE), "rating", "4.5"),
        (linked(**KETTLE), "currency", "CAD"),
        (linked(**KETTLE), "cord length", "1 m"),
        ("<div itemscope><link itemprop=availability href=https://schema.org/InStock></div>", "stock", "InStock"),
        ("<meta property=og:description content='Boils fast'>", "description", "Boils fast"),
        ("<h1>Blue kettle</h1><div class=title>Reviews</div>", "title", "Blue kettle"),
        ("<dl><dt>Weight<dd>2 kg<dt>Battery life<dd>10 hours</dl>", "battery_life", "10 hours"),
        ("<table><tr><th>Size<th>Weight (kg)<tr><td>L<td>2</table>", "weight", "2"),
        ("<p><b>Größe:</b> XL<br><b>Farbe:</b> Blau</p>", "Größe", "XL"),
        ("<p class=byline>By Ann Lee</p>", "author", "Ann Lee"),
        ("<li>Item number: AB-12</li>", "sku", "AB-12"),
        ("<div class=spec-box><span class=screenSize>15 in</span></div>", "screen size", "15 in"),
        ("<a href='mailto:a@example.com?subject=Hi'>Write</a>", "email", "a@example.com"),
        ("<p>Call +44 20 7946 0000 today</p>", "phone", "+44 20 7946 0000"),
        ("<time datetime=2026-03-04>Wednesday</time>", "published", "2026-03-04"),
        ("<p><i class='text-sm line-through'>$60</i> <b>$45</b></p>", "old price", "$60"),
        (linked(**JOB), "job_title", "Taster"),
        (linked(**JOB), "company", "Acme"),
        (linked(**JOB), "location", "Berlin, DE"),
        (linked(**JOB), "salary", "50–60 EUR HOUR"),
        ("<table><tr><td>Item Weight<td>3 kg</table>", "weight", "3 kg"),
        ("<p>Gro\u0308ße: XL</p>", "Größe", "XL"),
        ("<p>Version 2.1.0</p>", "version", "2.1.0"),
        ("<ul><li>3 bedrooms<li>1 bathroom</ul>", "bathrooms", "1"),
        ("<p><b>1,200</b> <i>followers</i></p><p><b>87</b> <i>following</i></p>", "followers", "1,200"),
        ("<p>By <a href=/ann>Ann Lee</a> · March 4, 2026</p>", "author", "Ann Lee"),
        ("<div aria-label='Rated 4.5 out of 5'><svg></svg></div>", "rating", "4.5 out of 5"),
        ("<div class=Info_brand__a1B2c>Acme</div>", "brand", "Acme"),
        ("<p><del>$60</del> $45</p>", "original price", "$60"),
    ],
)
async def test_any_field(parsing, html, field, value):
    found = await parsing.call("smart_extract", html=html, url="https://example.com/", field_name=field)
    assert found["value"] == value
    assert await parsing.call("find_one", html=html, selector=found["selector"])


async def test_the_selector_finds_its_element_among_thousands_of_siblings(parsing):
    html = f"<div><p>aside</div><div>{'<p>filler' * 2500}<p>Brand: Acme</div>"
    found = await parsing.call("smart_extract", html=html, field_name="brand")
    assert (await parsing.call("find_one", html=html, selector=found["selector"]))["text"] == "Brand: Acme"


@pytest.mark.parametrize("field", ["price", "author", "warranty", "weight", "?"])
async def test_no_evidence_gives_no_value(parsing, field):
    html = "<h1>About us</h1><p>Founded in 1999 by 3 friends. Ask about our warranty.</p><a href=/w>Warranty</a><p>Bye"
    html += "<p class='font-weight-bold'>Welcome</p>"
    found = await parsing.call("smart_extract", html=html, field_name=field)
    assert (found["value"], found["confidence"], found["selector"]) == (None, 0, None)


@pytest.mark.parametrize(
    ("html", "amount"),
    [
        ("<h1>Acme</h1><p>We raised $5 million last year.", None),
        ("<h1>Acme</h1><p>We raised <b>€2.5bn</b> from our investors.", None),
        ("<h1>Mug</h1><p>Backed by $5 million in funding.<p>Yours for just $12, with a lid and a spoon.", 12),
        ("<h1>Villa</h1><p>$5 million", 5_000_000),
        ("<h1>Villa</h1><p>The asking price is $5 million.", 5_000_000),
        ("<h1>Bun</h1><p class=price>,75 €", 0.75),
    ],
)
async def test_a_large_sum_in_a_sentence_is_not_the_price(parsing, html, amount):
    assert (await parsing.call("smart_extract", html=html, field_name="price"))["amount"] == amount
