"""A shop whose list is drawn by a script, under a strict content security policy."""

import json

from tests.servers.support.site import Reply

STYLE = """
body { margin: 0; background: #faf7f2; color: #2b2620; font: 15px/1.4 sans-serif }
header { display: flex; gap: 28px; align-items: baseline; padding: 8px 40px; background: #fff }
h1 { font: 24px serif } a { color: inherit; text-decoration: none } ul { padding: 0; list-style: none }
nav ul, .tags { display: flex; gap: 14px } .tags, s { color: #8a8175; font-size: 12px }
main > ul { display: grid; grid-template-columns: repeat(4, 1fr); gap: 22px; margin: 28px 40px }
main > ul > li { position: relative; padding: 14px; border-radius: 10px; background: #fff }
main a::after { position: absolute; inset: 0; content: "" }
img { width: 100%; height: 150px; border-radius: 6px } h2 { margin: 10px 0 6px; font-size: 16px }
button { margin-top: 10px; border: 0; padding: 8px; background: #2b2620; color: #fff }
"""
SCRIPT = """
const products = JSON.parse(document.getElementById("data").textContent);
document.querySelector("main > ul").innerHTML = products.map(([name, price], index) => `
  <li class="css-1x2y3z product ${index ? "" : "featured"}" id="product-${index}">
    <img src="/picture.svg?${index}" alt=""><h2 class="sc-bdVaJa product-name"><a href="/p/${index}">${name}</a></h2>
    <p>${index == 1 ? "<s>$9.00</s>" : ""}
      ${price ? `<b class="mt-2 ${index ? "" : "sale"} price">${price}</b>` : "Sold out"}</p>
    <ul class="tags"><li>kitchen</li><li>new</li></ul><button>Add to basket</button>
  </li>`).join("");
for (const type of ["click", "keydown"]) document.addEventListener(type, () => (document.title = "Disturbed"));
"""
PICTURE = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 240 150" preserveAspectRatio="xMidYMid slice">
<path d="M0 0h240v150H0z" fill="#efe7da"/>
<path d="M85 50h60v45a20 20 0 0 1-20 20h-20a20 20 0 0 1-20-20z" fill="#c9a67a"/>
<path d="M145 62a17 17 0 0 1 0 34" fill="none" stroke="#c9a67a" stroke-width="7"/></svg>"""


def open_shop(site, products):
    """Gives the URL of a page that lists `products`, each a name in HTML and a price."""
    site.add("/shop.css", Reply(STYLE, headers={"Content-Type": "text/css"}))
    site.add("/shop.js", Reply(SCRIPT, headers={"Content-Type": "text/javascript"}))
    site.add("/picture.svg", Reply(PICTURE, headers={"Content-Type": "image/svg+xml"}))
    page = f"""<!doctype html><meta charset="utf-8"><title>Shop</title><link rel="stylesheet" href="/shop.css">
        <header><h1>The Tea Shop</h1><nav><ul><li><a href="/">Tea</a><li><a href="/">Pots</a></ul></nav></header>
        <main><ul></ul></main>
        <script id="data" type="application/json">{json.dumps(products)}</script><script src="/shop.js"></script>"""
    return site.add("/shop", Reply(page, headers={"Content-Security-Policy": "default-src 'self'"}))
