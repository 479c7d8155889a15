// Chooses selectors that still work on the next page and after the next deploy.
// A page's scripts cannot be modules and may be injected twice, so each file here defines one global.

globalThis.Selectors ??= (() => {
  const NAMING_ATTRIBUTES = ["data-testid", "data-test", "data-qa", "data-cy", "itemprop", "name", "aria-label"];
  const NEVER_ITEMS = ["td", "th", "tbody", "ul", "ol"];
  const TELLING_TAG = /^(h[1-6]|address|article|body|img|main|table|time)$/;
  const GENERATED = /^(css|sc|jsx|svelte|ng|astro)[-_]|^_|\d{3}|\d[a-z]+\d|[^\w\p{L}-]/iu;
  const HASH = /(?:^|[-_])(?=[a-zA-Z\d]{5,8}$)(?:.*\d[a-zA-Z]|(?:.*[a-z][A-Z]){2}|.*[a-z][A-Z]{2})/;
  const STATE = /^(is-|has-)|^(active|selected|current|open|hover|focus|visible|loaded|first|last|odd|even)$/;
  const STYLING = /^([mp][xytblrse]?|[wh]|text|font|bg|gap|col|d|flex|grid|items|justify|rounded|shadow)(-|$)/;

  const isStable = (name) => !GENERATED.test(name) && !HASH.test(name) && !STATE.test(name);
  const tagOf = (element) => CSS.escape(element.localName);
  const dotted = (names) => names.map((name) => `.${CSS.escape(name)}`).join("");

  /** Those that say what the element is come before those that say how it looks. */
  function classesOf(element) {
    const names = [...element.classList].filter(isStable);
    return names.sort((a, b) => STYLING.test(a) - STYLING.test(b)).slice(0, 6);
  }

  /** As the server matches: the scope itself counts. */
  function matchesIn(scope, selector) {
    return [...(scope.matches(selector) ? [scope] : []), ...scope.querySelectorAll(selector)];
  }

  /** For a selector that a person typed. Null if it is not CSS. */
  function find(selector, scopes = [document.documentElement]) {
    try {
      return scopes.flatMap((scope) => matchesIn(scope, selector));
    } catch {
      return null;
    }
  }

  /** What the element could be called, best first. */
  function namesFor(element) {
    const attributes = NAMING_ATTRIBUTES.filter((name) => /^[^"\\\n]{1,60}$/.test(element.getAttribute(name) ?? ""));
    const classes = classesOf(element);
    return [
      ...(element.id && isStable(element.id) ? [`#${CSS.escape(element.id)}`] : []),
      ...attributes.map((name) => `[${name}="${element.getAttribute(name)}"]`),
      ...classes.map((name) => dotted([name])),
      ...classes.map((name) => tagOf(element) + dotted([name])),
      ...classes.flatMap((name, index) => classes.slice(index + 1).map((other) => dotted([name, other]))),
    ];
  }

  /** A selector for this element alone within `scope`. Of several, the one that works in most of `items` wins. */
  function forElement(element, scope = document.documentElement, items = [scope]) {
    if (element === scope) return scope === document.documentElement ? "html" : ":scope";
    const sample = items.slice(0, 200);
    const isUnique = (selector) => matchesIn(scope, selector).length === 1;
    const reach = (selector) => sample.filter((item) => matchesIn(item, selector).length === 1).length;
    const [best] = namesFor(element).filter(isUnique).sort((a, b) => reach(b) - reach(a));
    const tag = tagOf(element);
    // An id or a label that differs from item to item names this one only.
    if (best && (reach(best) > 1 || sample.length === 1 || best.includes("."))) return best;
    const parent = forElement(element.parentElement, scope, items);
    if (isUnique(tag) && (TELLING_TAG.test(tag) || parent.includes(":nth-of-type"))) return tag;
    const steps = [...classesOf(element).map((name) => dotted([name])), tag].map((step) => `${parent} > ${step}`);
    const position = [...element.parentElement.children].filter((each) => each.localName === element.localName);
    return steps.find(isUnique) ?? `${parent} > ${tag}:nth-of-type(${position.indexOf(element) + 1})`;
  }

  /** The selector of the repeated item, such as a card or a row, that holds the element. Empty if there is none. */
  function forItems(element) {
    let plain = "";
    let path = "";
    for (let item = element; item.parentElement && item !== document.body; item = item.parentElement) {
      const holdsTheLike = (each) => !path || each.querySelector(`:scope${path}`);
      const alike = [...item.parentElement.children].filter((each) => isAlike(item, each) && holdsTheLike(each));
      if (alike.length > 1 && !NEVER_ITEMS.includes(item.localName)) {
        // The tags or lines inside a card repeat too, but it is the card that has several parts.
        if (item.querySelectorAll("*").length > 1) return forSiblings(item, alike, holdsTheLike);
        if (item.localName === "li" || classesOf(item).length) plain ||= forSiblings(item, alike, holdsTheLike);
      }
      path = ` > ${tagOf(item)}${path}`;
    }
    return plain;
  }

  function isAlike(one, other) {
    const [ours, theirs] = [classesOf(one), classesOf(other)];
    const shared = ours.some((name) => theirs.includes(name));
    return one.localName === other.localName && (shared || !ours.length || !theirs.length);
  }

  function forSiblings(item, alike, holdsTheLike) {
    const tag = tagOf(item);
    const common = namesFor(item).filter((name) => alike.every((each) => each.matches(name)));
    const everywhere = common.find((name) => [...document.querySelectorAll(name)].every(holdsTheLike));
    if (everywhere) return everywhere;
    const rowsOnly = tag === "tr" && item.parentElement.querySelector(":scope > tr:not(:has(> td))") ? ":has(> td)" : "";
    return `${forElement(item.parentElement)} > ${common[0] ?? tag}${rowsOnly}`;
  }

  return { classesOf, find, forElement, forItems };
})();
