"""The names that pages use for common fields. Any other field is known by its own name alone."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property

from gateway_common.reading.nodes import name_words

OWNERS = {"product", "item", "article", "page", "post", "main", "the", "current", "job", "event", "recipe", "book"}


@dataclass(frozen=True)
class Concept:
    names: str
    """Its name and synonyms, as a caller, a label or a class may have them, with commas between."""
    keys: str = ""
    """Its properties in schema.org and in meta tags, the best first, where they are not its names."""
    selector: str = ""
    """Elements that tend to hold it."""
    pattern: str = ""
    """Finds it in running text."""
    shape: str = ""
    """What any value must contain."""

    @cached_property
    def spellings(self) -> list[str]:
        return [squashed(name) for name in self.names.split(",")]

    @property
    def properties(self) -> list[str]:
        return [squashed(key) for key in self.keys.split()] or self.spellings

    @property
    def name(self) -> str:
        return self.spellings[0]

    def admits(self, value: str) -> bool:
        return bool(value) and bool(re.search(self.shape, value))


def squashed(name: str) -> str:
    """The same for `battery_life`, `batteryLife` and `Battery life:`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


PRICE = Concept(
    "price, cost, sale price, our price, final price, selling price, discounted price, preis, prix, precio, prezzo, "
    "preço, prijs, cena, pris, цена, 価格, 价格, 가격",
    keys="price lowPrice",
)
OLD_PRICE = Concept(
    "old price, original price, list price, regular price, was price, compare at price, rrp, msrp", shape=r"\d"
)
CURRENCY = Concept("currency, price currency, currency code", keys="priceCurrency currency")
IMAGE = Concept("image, photo, picture, thumbnail, image url", "image thumbnailUrl", "main img, article img")
AVAILABILITY = Concept(
    "availability, stock, in stock, stock status",
    pattern=r"(?i)^(?:(?:(?:only )?\d+ (?:left )?)?in stock|out of stock|sold out|pre-?order|currently unavailable"
    r"|(?:nicht )?auf lager|ausverkauft|en stock|rupture de stock|agotado|op voorraad|(?:нет )?в наличии)\b",
)
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_CONCEPTS = (
    PRICE,
    OLD_PRICE,
    CURRENCY,
    IMAGE,
    AVAILABILITY,
    Concept("title, name, headline", "headline name title", "h1, title"),
    Concept("description, summary", "description abstract"),
    Concept("url, link, canonical", "url", "link[rel=canonical]"),
    Concept("brand, manufacturer, make, marke, marque, marca, hersteller, бренд", "brand manufacturer"),
    Concept(
        "sku, item number, item no, product code, product id, article number, artikelnummer, référence, артикул",
        "sku productID retailer_item_id",
        shape=r"^(?=.*(?:\d|[A-Z]{2}))\S+(?: \S+)?$",
    ),
    Concept("gtin, ean, upc, barcode", "gtin gtin13 gtin12 gtin14 gtin8 ean upc", shape=r"^(?!0+$)\d{8,14}$"),
    Concept("mpn, part number, manufacturer part number, model number", "mpn mfr_part_no"),
    Concept("isbn, isbn 13, isbn 10", pattern=r"\b97[89](?:-?\d){10}\b"),
    Concept(
        "rating, stars, score, rating value",
        "ratingValue rating",
        pattern=r"\b\d(?:\.\d\d?)? out of 5\b|\b\d[.,]\d\d? ?/ ?(?:5|10)\b(?![/.]\d)",
        shape=r"\d",
    ),
    Concept(
        "review count, reviews count, number of reviews, rating count",
        "reviewCount ratingCount",
        pattern=r"(?i)\b\d[\d,]*(?= (?:customer )?(?:reviews|ratings)\b)",
        shape=r"\d",
    ),
    Concept("author, byline, writer, written by, posted by", "author creator", "a[rel~=author]"),
    Concept(
        "date, published, date published, publish date, published date, publication date, posted, date posted",
        "datePublished published_time datePosted uploadDate startDate date",
        "time",
        pattern=rf"\b(?:\d{{4}}-\d\d-\d\d|(?:{_MONTH} \d\d?,|\d\d? {_MONTH}) \d{{4}})\b",
        shape=r"\d",
    ),
    Concept("modified, updated, last updated, date modified", "dateModified modified_time updated_time", shape=r"\d"),
    Concept(
        "email, email address, contact email",
        selector="a[href^='mailto:']",
        pattern=r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
        shape="@",
    ),
    Concept(
        "phone, telephone, tel, phone number",
        selector="a[href^='tel:']",
        pattern=r"(?<![\w+])(?:\+\d[\d ().-]{7,16}\d|\(\d{3}\) ?\d{3}-\d{4}|\d{3}-\d{3}-\d{4})(?!\w)",
        shape=r"(?:\d\D{0,3}){6}",
    ),
    Concept("address, street address", selector="address"),
    Concept("color, colour"),
    Concept("category, section", "category articleSection section"),
    Concept("ingredients, recipe ingredient"),
    Concept("instructions, directions, method", "recipeInstructions"),
    Concept("servings, serves, yield", "recipeYield"),
    Concept("company, company name, employer", "hiringOrganization worksFor"),
    Concept("salary, pay, compensation", "baseSalary estimatedSalary", shape=r"\d"),
    Concept("location, venue", "jobLocation location"),
    Concept("city, town", "addressLocality"),
    Concept("postal code, postcode, zip, zip code", "postalCode"),
    Concept("shipping cost, shipping fee, delivery cost, delivery fee, shipping price", "shipping_cost"),
    Concept("discount", pattern=r"(?i)\b\d\d?(?= ?% off\b) ?%|(?<=^save )\d\d? ?%|^-\d\d? ?%$", shape=r"\d"),
)


def concept_for(field_name: str) -> Concept:
    words = name_words(field_name)
    bare = "".join(words[1:]) if len(words) > 1 and words[0] in OWNERS else squashed(field_name)
    for spelling in (squashed(field_name), bare):
        for concept in _CONCEPTS:
            if spelling in concept.spellings:
                return concept
    own = Concept(field_name.replace(",", " "))
    # A list of performers is the property `performer`, and the caller cannot know which the page has.
    other_number = bare.removesuffix("s") if bare.endswith("s") else f"{bare}s"
    return replace(own, names=f"{own.names}, {bare}, {other_number}") if len(bare) > 3 or bare != own.name else own
