// The ways to read a picked element, and a name for what is read.

globalThis.Readings ??= (() => {
  /** Each has a `label`, the `target` element and the `region` arguments of add_region. The likeliest comes first. */
  function of(element) {
    const reading = (label, target, region = {}) => (target ? [{ label, target, region }] : []);
    const within = (selector) => element.closest(selector) ?? element.querySelector(selector);
    const text = reading("Text", element);
    const amount = currentPriceIn(element);
    const price = reading("Price", amount, { transformations: ["ParsePrice"] });
    const image = reading("Image", within("img"), { attribute: "src" });
    const time = within("time[datetime]");
    const likeliest = element.localName === "img" ? image : Selectors.isPrice(amount) ? price : text;
    const all = [
      ...likeliest,
      ...text,
      ...price,
      ...reading("Number", element, { transformations: ["ParseNumber"] }),
      ...reading("Date", time ?? element, { attribute: time && "datetime", transformations: ["Coerce:date"] }),
      ...reading("Link", within("a[href]"), { attribute: "href" }),
      ...image,
      ...reading("HTML", element, { extract: "html" }),
    ];
    return [...new Set(all)];
  }

  /** The server sees no style sheet, so a former price that only a style strikes out must be left out here. */
  function currentPriceIn(element) {
    const prices = [...element.querySelectorAll("*")].filter(Selectors.isPrice);
    const isStruckByStyle = (each) => Selectors.isStruck(each) && !each.closest("del, s, strike");
    if (Selectors.isStruck(element) || !prices.some(isStruckByStyle)) return element;
    return prices.find((each) => !Selectors.isStruck(each)) ?? element;
  }

  function nameFor({ label, target }, taken) {
    const heading = target.closest("table")?.rows[0]?.cells[target.closest("td")?.cellIndex];
    const own =
      target.getAttribute("itemprop") ??
      (heading?.localName === "th" ? heading.textContent : null) ??
      Selectors.classesOf(target)[0]?.split(/[-_]/).at(-1) ??
      (target.closest("h1, h2, h3, h4") ? "title" : "");
    const words = (["Link", "Image", "Price"].includes(label) ? label : own).toLowerCase().match(/[\p{L}\p{N}]+/gu);
    const stem = words?.slice(0, 4).join("_") ?? label.toLowerCase();
    let name = stem;
    for (let number = 2; taken.includes(name); number++) name = `${stem}_${number}`;
    return name;
  }

  return { of, nameFor };
})();
