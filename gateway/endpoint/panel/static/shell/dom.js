// Making and redrawing elements, and writing values for people.

export const byId = (id) => document.getElementById(id);

// Strings among the children become text nodes. Nothing in the panel is ever parsed as HTML.
// `key` names an element across redraws, so that it keeps the focus.
export function element(tag, { key, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  if (key) node.dataset.key = key;
  node.append(...present(children));
  return node;
}

const present = (children) => children.filter((child) => child != null && child !== false && child !== "");

export const hint = (text, tag = "p") => element(tag, { className: "hint" }, text);
export const tag = (text) => element("span", { className: "tag" }, text);
export const blank = (title, text) => element("p", { className: "blank" }, element("strong", {}, title), text);
export const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
export const asText = (value, indent) => (typeof value === "string" ? value : JSON.stringify(value, null, indent));
export const duration = (ms) => (ms < 1000 ? `${Math.max(1, Math.round(ms))} ms` : `${(ms / 1000).toFixed(1)} s`);
export const folderName = (path) => path.split(/[/\\]/).findLast(Boolean) ?? path;
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Keeps whole numbers exact that are too large for a double, such as ids.
export function parseJson(text) {
  return JSON.parse(text, (_key, value, context) => {
    const isInexact = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
    return isInexact ? JSON.rawJSON(context.source) : value;
  });
}

export function table(headings, rows, caption) {
  const head = element("tr", {}, ...headings.map((heading) => element("th", { scope: "col" }, heading)));
  const body = rows.map((row) => element("tr", {}, ...row.map((cell) => element("td", {}, cell))));
  const title = caption && element("caption", {}, caption);
  return element("table", {}, title, element("thead", {}, head), element("tbody", {}, ...body));
}

// Names with their values. Those that have none are left out.
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  return element("dl", {}, ...known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

const drawn = new WeakMap();

// Redraws only when `data` has changed, so that news takes neither the focus nor a selection away.
export function redraw(node, data, children) {
  const fingerprint = JSON.stringify([data]);
  if (drawn.get(node) === fingerprint) return false;
  drawn.set(node, fingerprint);
  keepingFocus(node, () => node.replaceChildren(...present(children())));
  return true;
}

// Gives `node` one child for each item. That of an unchanged item stays, with whatever was typed into it.
export function redrawEach(node, items, draw) {
  const wanted = new Map(items.map((item) => [JSON.stringify(item), item]));
  keepingFocus(node, () => {
    for (const child of [...node.children]) if (!wanted.has(drawn.get(child))) child.remove();
    const kept = new Map([...node.children].map((child) => [drawn.get(child), child]));
    [...wanted].forEach(([fingerprint, item], position) => {
      const child = kept.get(fingerprint) ?? draw(item);
      drawn.set(child, fingerprint);
      if (node.children[position] !== child) node.insertBefore(child, node.children[position] ?? null);
    });
  });
}

function keepingFocus(node, change) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  change();
  if (key) [...node.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key)?.focus({ preventScroll: true });
}
