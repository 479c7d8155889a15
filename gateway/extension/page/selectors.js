// Chooses selectors that still work on the next page and after the next deploy.
// A page's scripts cannot be modules and may be injected twice, so each file here defines one global.

globalThis.Selectors ??= (() => {
  const NAMING_ATTRIBUTES = ["data-testid", "data-test", "data-qa", "data-cy", "itemprop", "name", "aria-label"];
  const TELLING_TAG = /^(h[1-6]|address|article|body|img|main|table|time)$/;
  const GENERATED = /^(css|sc|jsx|svelte|ng|astro)[-_]|^_|\d{3}|\d[a-z]+\d|[^\w\p{L}-]/iu;
  const HASH = /(?:^|[-_])(?=[a-zA-Z\d]{5,8}$)(?:.*\d[a-zA-Z]|(?:.*[a-z][A-Z]){2}|.*[a-z][A-Z]{2})/;
  const STATE = /^(is-|has-|lazy)|(^|-)(active|selected|current|open|hover|focus|visible|loaded|first|last|odd|even)$/;
  const STYLING = /^([mp][xytblrse]?|[wh]|text|font|bg|gap|col|d|flex|grid|items|justify|rounded|shadow)(-|$)/;
  const MODULE_CLASS = /^([A-Za-z][\w-]+__)[\w-]{5,8}$/; // Only the end of Card_price__3xYz1 changes with a deploy.
  const NUMBERED = /[-_]\d{1,7}$/; // As post-1234, which names one page or item.
  const CONTAINS = /^(.*):contains\("([^"\\]*)"\)$/;
  const PRICE = /^\D{0,12}(\p{Sc}\s?\d[\d.,\s]*|\d[\d.,\s]*(\p{Sc}|(USD|EUR|GBP|CHF|kr|zł|Kč)(?!\p{L})))\D{0,12}$/u;
  const STRUCK = "del, s, strike";
  const MOST_COMPARED = 40;
  const MOST_PARTS = 300;
  const MOST_LINES_IN_A_CARD = 6;
  const LEAST_SIMILARITY = 0.55;

  const isStable = (name) => !GENERATED.test(name) && !HASH.test(name) && !STATE.test(name);
  const tagOf = (element) => CSS.escape(element.localName);
  const dotted = (names) => names.map((name) => `.${CSS.escape(name)}`).join("");
  const within = (element) => [element, ...element.querySelectorAll("*")];
  const sum = (list, amount) => list.reduce((total, each, index) => total + amount(each, index), 0);
  const best = (options, score) => byScore(options, score)[0];

  /** The highest first. Equals keep their order. */
  function byScore(options, score) {
    return options.map((each) => [each, score(each)]).sort((a, b) => b[1] - a[1]).map(([each]) => each);
  }

  /** Those that say what the element is come before those that say how it looks. */
  function classesOf(element) {
    const names = [...element.classList].filter(isStable);
    return names.sort((a, b) => STYLING.test(a) - STYLING.test(b)).slice(0, 6);
  }

  /** As the server matches: it knows `:contains`, and the scope itself counts if nothing in it matches. */
  function matchesIn(scope, selector) {
    const [, css = selector, text = ""] = CONTAINS.exec(selector) ?? [];
    const holdsText = (each) => !text || each.textContent.includes(text);
    const inside = [...scope.querySelectorAll(css)].filter(holdsText);
    return inside.length ? inside : [scope].filter((each) => each.matches(css) && holdsText(each));
  }

  /** For a selector that a person typed. Null if it is not CSS. */
  function find(selector, scopes = [document.documentElement]) {
    try {
      return scopes.flatMap((scope) => matchesIn(scope, selector));
    } catch {
      return null;
    }
  }

  // What elements have in common.

  function isStruck(element) {
    if (!element) return false;
    return getComputedStyle(element).textDecorationLine.includes("line-through") || isStruck(element.parentElement);
  }

  /** The text without a former price that is struck out inside it. */
  function currentText(node) {
    if (node instanceof Text) return node.data;
    return [...node.childNodes].filter((each) => !each.matches?.(STRUCK)).map(currentText).join("");
  }

  const isPrice = (element) => PRICE.test(currentText(element).replace(/\s+/g, " ").trim());

  /** From 0 to 1. Two empty lists are the same. */
  function overlap(ours, theirs) {
    const size = new Set(ours).size + new Set(theirs).size;
    return size ? (2 * new Set(ours).intersection(new Set(theirs)).size) / size : 1;
  }

  function partsOf(item) {
    const inside = within(item).slice(0, MOST_PARTS);
    const nesting = inside.slice(1).map((each) => `${each.parentElement.localName}>${each.localName}`);
    return [...nesting, ...inside.flatMap((each) => [...each.classList].filter((name) => !STATE.test(name)))];
  }

  const pathTo = (element, top) => (element === top ? "" : `${pathTo(element.parentElement, top)} > ${tagOf(element)}`);

  /** What tells one part of an item from the others. */
  function traitsOf(element, item) {
    const { fontSize, fontWeight, color } = getComputedStyle(element);
    const siblings = [...element.parentElement.children];
    return {
      element,
      struck: isStruck(element),
      price: isPrice(element),
      classes: [...element.classList],
      outerClasses: [...element.parentElement.classList],
      weighted: [
        [2, element.localName],
        [3, isPrice(element)],
        [1, pathTo(element, item)],
        [3, NAMING_ATTRIBUTES.slice(0, -1).map((name) => element.getAttribute(name)).join()],
        [1.5, [fontSize, fontWeight, color].join()],
        [1, element.textContent.trim().slice(0, 1).replace(/\d/, "0").replace(/\p{L}/u, "a")],
        [1, Boolean(element.nextElementSibling) && isPrice(element.nextElementSibling)],
        [0.4, siblings.indexOf(element)],
        [0.3, siblings.length - siblings.indexOf(element)],
      ],
    };
  }

  function mostLike(one, others) {
    const same = (other) => sum(one.weighted, ([weight, value], at) => weight * (value === other.weighted[at][1]));
    const classes = (other) => 3 * overlap(one.classes, other.classes) + overlap(one.outerClasses, other.outerClasses);
    // "Free" can stand for a price, but only under the same name.
    const isAkin = (other) => other.price === one.price || one.classes.some((name) => other.classes.includes(name));
    const possible = others.filter((other) => other.struck === one.struck && isAkin(other));
    return best(possible, (other) => same(other) + classes(other));
  }

  /** The part of another item that plays the element's role. A badge has none: its nearest is nearer to another. */
  function counterpart(element, ours, theirs) {
    const other = mostLike(ours.find((each) => each.element === element), theirs);
    const back = other && mostLike(other, ours).element;
    return back && (back.contains(element) || element.contains(back)) ? other.element : null;
  }

  // Selectors for an element.

  /** What the element could be called, best first. */
  function namesFor(element) {
    const attributes = NAMING_ATTRIBUTES.filter((name) => /^[^"\\\n]{1,60}$/.test(element.getAttribute(name) ?? ""));
    const classes = classesOf(element);
    const modules = [...element.classList].map((name) => !isStable(name) && MODULE_CLASS.exec(name)?.[1]);
    return [
      ...(element.id && isStable(element.id) ? [`#${CSS.escape(element.id)}`] : []),
      ...attributes.map((name) => `[${name}="${element.getAttribute(name)}"]`),
      ...classes.map((name) => dotted([name])),
      ...classes.map((name) => tagOf(element) + dotted([name])),
      ...classes.flatMap((name, index) => classes.slice(index + 1).map((other) => dotted([name, other]))),
      ...modules.filter(Boolean).map((start) => `[class*="${start}"]`),
    ];
  }

  /** These beat a position: after a deploy they match nothing, where a position would silently read something else. */
  function generatedNamesFor(element) {
    const names = [...element.classList].filter((name) => !isStable(name) && !STATE.test(name) && !NUMBERED.test(name));
    return [...names.map((name) => dotted([name])), ...(names.length > 1 ? [dotted(names)] : [])];
  }

  /** Every way to select the element, given a selector for its parent. Those that last longest come first. */
  function selectorsFor(element, parent, items) {
    const tag = tagOf(element);
    const steps = [...classesOf(element).map((name) => dotted([name])), tag].map((step) => `${parent} > ${step}`);
    const named = [...namesFor(element), ...(TELLING_TAG.test(tag) ? [tag] : []), ...steps];
    const sign = isPrice(element) && /\p{Sc}/u.exec(element.textContent)?.[0];
    const signed = sign ? [`${parent} > ${tag}:contains("${sign}")`, `${tag}:contains("${sign}")`] : [];
    const plain = [...named, ...signed, ...generatedNamesFor(element), tag];
    const siblings = [...element.parentElement.children].filter((each) => each.localName === element.localName);
    return [
      ...plain,
      ...plain.flatMap((selector) => narrowed(selector, element, items)),
      `${parent} > ${tag}:nth-of-type(${siblings.indexOf(element) + 1})`,
      `${parent} > ${tag}:nth-last-of-type(${siblings.length - siblings.indexOf(element)})`,
    ];
  }

  /** The selector without the former prices that it also matches. */
  function narrowed(selector, element, items) {
    const former = isPrice(element) && find(selector, items)?.find((each) => each !== element && isStruck(each));
    if (!former) return [];
    const marks = [former, former.parentElement].flatMap((each) => [...each.classList].map((name) => dotted([name])));
    const [, css = selector] = CONTAINS.exec(selector) ?? [];
    const exceptions = [former.closest(STRUCK)?.localName, ...marks].filter(Boolean);
    return exceptions.map((mark) => `${css}:not(${mark}, ${mark} *)${selector.slice(css.length)}`);
  }

  /**
   * A selector for this element alone within `scope`: the one that finds its counterpart in most of `items`.
   * With `asPrice`, an element around it that holds the same amount will do, as the <ins> of a sale card needs.
   */
  function forElement(element, scope = document.documentElement, items = [scope], asPrice = false) {
    const others = items.filter((item) => item !== scope).slice(0, MOST_COMPARED);
    const traits = (item) => within(item).map((each) => traitsOf(each, item));
    const [ours, theirs] = others.length ? [traits(scope), others.map(traits)] : [[], []];
    const top = scope === document.documentElement ? "html" : ":scope";
    const amountIn = (each) => currentText(each).replace(/\D/g, "");
    const isRight = (found, wanted) =>
      found === wanted ||
      (asPrice && wanted && (found.contains(wanted) || wanted.contains(found)) && amountIn(found) === amountIn(wanted));

    /** 1 if the selector gives what is wanted, 0 if it gives nothing, and -1 if it gives something else. */
    function outcome(selector, item, wanted) {
      const found = find(selector, [item]) ?? [];
      return found.length && (found.length === 1 && isRight(found[0], wanted) ? 1 : -1);
    }

    /** The selectors that single out a part of the scope, best first. */
    function ranked(part) {
      if (part === scope) return [top];
      const works = (selector) => outcome(selector, scope, part) > 0;
      const name = !others.length && namesFor(part).find(works);
      if (name) return [name];
      const outer = ranked(part.parentElement);
      const wanted = theirs.map((each) => counterpart(part, ours, each));
      const score = (selector) => sum(others, (item, index) => outcome(selector, item, wanted[index]));
      const options = [...selectorsFor(part, outer[0], [scope, ...others]), ...outer].filter(works);
      options.sort((a, b) => a.includes(":nth-") - b.includes(":nth-"));
      return [...byScore(options, score), top + placeOf(part, scope)];
    }

    return ranked(element)[0];
  }

  function placeOf(element, top) {
    if (element === top) return "";
    const parent = element.parentElement;
    return `${placeOf(parent, top)} > :nth-child(${[...parent.children].indexOf(element) + 1})`;
  }

  // Selectors for the items of a list.

  /** The selector of the repeated item, such as a card or a row, that holds the element. Empty if there is none. */
  function forItems(element) {
    let chosen = null;
    for (let item = element; item.parentElement && item !== document.body; item = item.parentElement) {
      const peers = !chosen || encloses(item, chosen) ? peersOf(item, element) : [];
      if (peers.length) chosen = { item, peers };
    }
    return chosen ? forPeers(chosen) : "";
  }

  /** The elements that repeat the item, in any row of a grid. None unless two of them stand side by side. */
  function peersOf(item, element) {
    const couldBeAnItem = hasParts(item) || item.matches("li") || classesOf(item).length;
    if (!couldBeAnItem || item.matches("th, tbody, ul, ol")) return [];
    const parts = partsOf(item);
    const repeats = (other) => isAlike(item, other) && overlap(parts, partsOf(other)) >= LEAST_SIMILARITY;
    // A cell is an item only where a table lays out cards, and so all of its row are alike.
    const isCard = (cell) => !cell.textContent.trim() || (cell.querySelector("img") && repeats(cell));
    if (item.matches("td") && ![...item.parentElement.children].every(isCard)) return [];
    const [path, priced] = [pathTo(element, item), isPrice(element)];
    const holdsTheLike = (other) =>
      !path || other.querySelector(`:scope${path}`) || (priced && within(other).some(isPrice));
    const isTwin = (other) => other.parentElement === item.parentElement && other.matches("tr:has(> td)");
    const cousins = document.querySelectorAll(`html${pathTo(item, document.documentElement)}`);
    const nearby = [...(hasParts(item) ? cousins : item.parentElement.children)];
    const peers = nearby.filter((other) => (isTwin(other) || repeats(other)) && holdsTheLike(other));
    return new Set(peers.map((each) => each.parentElement)).size < peers.length ? peers : [];
  }

  function hasParts(item) {
    const hasOwnText = (each) => [...each.childNodes].some((node) => node instanceof Text && node.data.trim());
    const isPart = (each) =>
      !each.ownerSVGElement && (!each.firstElementChild || each.matches("svg") || hasOwnText(each));
    return within(item).slice(0, MOST_PARTS).filter(isPart).length > 1;
  }

  /** Whether the smaller things that repeat are this card's tags or lines. A grid's row adds nothing to its cards. */
  function encloses(card, { item, peers }) {
    const isOnlyARow = item.firstElementChild && [...card.children].every((each) => peers.includes(each));
    if (!hasParts(item)) return hasParts(card) && !isOnlyARow;
    const adds = (kind) => [...card.querySelectorAll(kind)].some((each) => !peers.some((peer) => peer.contains(each)));
    const lacks = (kind) => !peers.some((peer) => matchesIn(peer, kind).length);
    const areFew = peers.filter((peer) => card.contains(peer)).length <= MOST_LINES_IN_A_CARD && !item.matches("tr");
    return areFew && lacks("img") && (adds("img") || (lacks("a[href]") && adds("a[href]")));
  }

  function isAlike(one, other) {
    const [ours, theirs] = [classesOf(one), classesOf(other)];
    const shared = ours.some((name) => theirs.includes(name));
    return one.localName === other.localName && (shared || !ours.length || !theirs.length);
  }

  function forPeers({ item, peers }) {
    const siblings = peers.filter((each) => each.parentElement === item.parentElement);
    const isCommon = (name) => siblings.every((each) => each.matches(name));
    const [names, generated] = [namesFor(item), generatedNamesFor(item)].map((each) => each.filter(isCommon));
    const hasHeadings = item.matches("tr") && item.parentElement.querySelector(":scope > tr:not(:has(> td))");
    const step = (names[0] ?? tagOf(item)) + (hasHeadings ? ":has(> td)" : "");
    // A path takes in the other rows of a grid. Lists elsewhere on the page join only by a name that they share.
    const paths = [];
    for (let top = item.parentElement; paths.length < (item.matches("tr") ? 1 : 3); top = top.parentElement) {
      paths.push(`${forElement(top)}${pathTo(item.parentElement, top)} > ${step}`);
      if (top === document.body) break;
    }
    const contents = within(item).slice(1, 6).flatMap(classesOf).map((name) => `${step}:has(${dotted([name])})`);
    const [parts, known, lists] = [partsOf(item), new Set(peers), new Set(peers.map((each) => each.parentElement))];
    // An odd one in the same list, such as a card that is sold out, does no harm.
    const isHarmless = (each) => lists.has(each.parentElement) || overlap(parts, partsOf(each)) >= LEAST_SIMILARITY;
    const worth = (each) => (known.has(each) ? 1 : isHarmless(each) ? 0 : -2);
    return best([...names, ...paths, ...generated, ...contents], (selector) => sum(find(selector) ?? [], worth));
  }

  return { classesOf, find, forElement, forItems, isPrice, isStruck };
})();
