const byId = (id) => document.getElementById(id);

// Strings among the children become text nodes. Nothing in the panel is ever parsed as HTML.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child != null && child !== false && child !== ""));
  return node;
}

const hint = (text, tag = "p") => element(tag, { className: "hint" }, text);
const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
const asText = (value, indent) => (typeof value === "string" ? value : JSON.stringify(value, null, indent));
const duration = (ms) => (ms < 1000 ? `${Math.max(1, Math.round(ms))} ms` : `${(ms / 1000).toFixed(1)} s`);

// Keeps whole numbers exact that are too large for a double, such as ids.
function parseJson(text) {
  return JSON.parse(text, (key, value, context) => {
    const isInexact = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
    return isInexact ? JSON.rawJSON(context.source) : value;
  });
}

function table(headings, rows, caption) {
  const head = element("tr", {}, ...headings.map((heading) => element("th", { scope: "col" }, heading)));
  const body = rows.map((row) => element("tr", {}, ...row.map((cell) => element("td", {}, cell))));
  const title = caption && element("caption", {}, caption);
  return element("table", {}, title, element("thead", {}, head), element("tbody", {}, ...body));
}

// Redraws only on a change, so that polling takes neither the focus nor a selection away.
const drawn = new WeakMap();
function redraw(node, data, children) {
  const fingerprint = JSON.stringify(data);
  if (drawn.get(node) === fingerprint) return false;
  drawn.set(node, fingerprint);
  const focused = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...children());
  [...node.querySelectorAll("[data-key]")].find((one) => one.dataset.key === focused)?.focus();
  return true;
}

function showAlert(message) {
  byId("alert").textContent = message;
  byId("alert").hidden = !message;
}
