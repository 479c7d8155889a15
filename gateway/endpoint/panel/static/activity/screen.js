import { act } from "../shell/api.js";
import { button } from "../shell/controls.js";
import { blank, byId, element, hint, redraw, redrawEach } from "../shell/dom.js";
import { follow, refreshNow } from "../shell/live.js";
import { place, setPlace } from "../shell/router.js";
import { plotNodes } from "./plot.js";
import { entryRow } from "./rows.js";

const ROWS = 50;
const TYPING_PAUSE_MS = 200;
// After each refresh the screen rests this many times as long as that took, so that a busy gateway keeps its time for calls.
const REST = 3;

const control = (name) => byId(`activity-${name}`);
let rows = ROWS;
let shown = { filter: null, rows, entries: [] };

// The text may be secret, so it alone stays out of the address.
const wanted = () => ({ ...place("activity"), text: control("text").value.trim() });

async function refresh() {
  const given = wanted();
  const filter = JSON.stringify(given);
  const isSameFilter = filter === shown.filter;
  if (!isSameFilter) rows = ROWS;
  if (control("paused").checked && isSameFilter && rows === shown.rows) return;
  const asked = { at: performance.now(), rows };
  const news = await act("activity", { ...given, rows, version: isSameFilter && shown.version });
  if (!news.entries || filter !== JSON.stringify(wanted())) return;
  const entries = [...news.entries, ...(isSameFilter ? openButPushedOut(news.entries) : [])];
  shown = { filter, rows: asked.rows, version: news.version, entries };
  drawControls(given, news);
  redraw(control("plot"), news.plot, () => plotNodes(news.plot));
  redrawEach(control("list"), shown.entries, entryRow);
  drawEnd(given, news);
  await new Promise((resolve) => setTimeout(resolve, Math.min(2000, REST * (performance.now() - asked.at))));
}

// What someone is reading stays, however many calls come after it.
function openButPushedOut(entries) {
  const open = new Set([...control("list").querySelectorAll(":scope > li > details[open]")].map((node) => node.dataset.id));
  for (const { id } of entries) open.delete(id);
  return shown.entries.filter(({ id }) => open.has(id));
}

function drawControls(given, { servers, clients, level }) {
  for (const [name, known] of Object.entries({ server: servers, client: clients })) {
    const names = [...new Set([...known, given[name]])].filter(Boolean);
    const options = () => [element("option", { value: "" }, `All ${name}s`), ...names.map((one) => element("option", { value: one }, one))];
    redraw(control(name), names, options);
    control(name).value = given[name] ?? "";
  }
  control("span").value = given.span ?? "";
  control("failed").checked = Boolean(given.failed);
  control("off").hidden = level !== "off";
}

function drawEnd({ server, client, failed, text }, { has_older, is_at_limit }) {
  const isFiltered = Boolean(server || client || failed || text);
  const isEmpty = !shown.entries.length;
  redraw(control("end"), [isEmpty, isFiltered, has_older, is_at_limit], () => {
    if (isEmpty && isFiltered) return [blank("Nothing fits", "No call or event fits these filters.")];
    if (isEmpty) return [blank("No calls yet", "Each call shows here as it ends, whichever client made it.")];
    const more = is_at_limit ? hint("To reach older entries, use a filter.") : button("Show older", showOlder, { className: "small repeats" });
    return [has_older && element("div", { className: "bar foot" }, more)];
  });
}

function showOlder() {
  rows *= 2;
  refreshNow(["activity"]);
}

function applyFilters() {
  const [server, client, span] = ["server", "client", "span"].map((name) => control(name).value);
  setPlace("activity", { server, client, span, failed: control("failed").checked && "yes" });
  refreshNow(["activity"]);
}

export function startActivity() {
  let typing;
  for (const name of ["server", "client", "span", "failed", "paused"]) control(name).onchange = applyFilters;
  control("text").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => refreshNow(["activity"]), TYPING_PAUSE_MS);
  };
  control("filters").onsubmit = (event) => event.preventDefault();
  // Other gateways of the same home announce nothing here, so the clock picks up their entries.
  follow(["activity", "clock"], refresh, "activity");
}
