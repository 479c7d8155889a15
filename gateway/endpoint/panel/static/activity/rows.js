// An entry as a row, and what it opens to.
import { act } from "../shell/api.js";
import { button } from "../shell/controls.js";
import { asText, counted, duration, element, facts, hint, isObject, parseJson, tag } from "../shell/dom.js";
import { openTool } from "../shell/router.js";

const EVENTS = { install: "Install", approval: "Approval", restart: "Restart", config: "Config change", gap: "Gap" };

const cell = (name, ...children) => element("span", { className: `activity-${name}` }, ...children);
const took = ({ kind, seconds }) => (kind === "call" || seconds ? duration(seconds * 1000) : "");
const holderOf = ({ caller }) => (caller === "owner" ? "" : caller.replace(/^token:/, ""));

export function entryRow(entry) {
  const { id, kind, tool, client, project, outcome, failed, preview, steps, run } = entry;
  const name = kind === "call" ? element("code", {}, tool) : tag(EVENTS[kind] ?? kind);
  const place = holderOf(entry) || project?.split(/[\\/]/).findLast(Boolean);
  const summary = element(
    "summary",
    { key: id },
    cell("when", shortTime(new Date(entry.time))),
    cell("what", name, steps > 0 && tag(counted(steps, "step")), run && element("span", { className: "tag activity-step" }, "step"), cell("preview", preview)),
    cell("who", element("bdi", {}, client || "the gateway"), place && hint(` · ${place}`, "span")),
    cell(failed ? "outcome bad" : "outcome", element("span", { className: `dot ${failed ? "failed" : "running"}` }), outcome),
    cell("took", took(entry)),
  );
  const body = element("div", { className: "activity-opened" });
  const details = element("details", { ontoggle: () => details.open && fill(body, id) }, summary, body);
  details.dataset.id = id;
  return element("li", {}, details);
}

function shortTime(time) {
  const isToday = time.toDateString() === new Date().toDateString();
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  return time.toLocaleString([], isToday ? { ...clock, second: "2-digit" } : { ...clock, month: "short", day: "numeric" });
}

async function fill(body, id) {
  try {
    body.replaceChildren(...opened(await act("activity-entry", { id })).filter(Boolean));
  } catch (error) {
    body.replaceChildren(element("p", { className: "problem", role: "alert" }, error.message));
  }
}

function opened({ entry, steps, has_older, test, runs_in }) {
  const isKept = "arguments" in entry;
  const about = facts({
    Began: new Date(entry.time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" }),
    Tool: entry.kind === "call" && entry.tool,
    What: entry.detail,
    Client: entry.client,
    Project: entry.project,
    Token: holderOf(entry),
    "Result size": entry.result_chars > 0 && counted(entry.result_chars, "character"),
  });
  const contents = () => [
    excerpt("Arguments", entry.arguments, [entry.arguments_cut && "only the start", entry.arguments_hidden && "secrets hidden"]),
    excerpt("Result", entry.result, [entry.result_cut && "only the start"]),
  ];
  const stepList = () => [
    element("h3", {}, has_older ? `The last ${steps.length} steps` : "Steps"),
    element("ul", { className: "activity-rows activity-steps" }, ...steps.map(entryRow)),
  ];
  return [
    steps.length > 0 && element("section", {}, ...stepList()),
    isKept && element("div", { className: "activity-contents" }, ...contents()),
    about,
    entry.kind === "call" && !isKept && hint('Its arguments and result were not kept. "activity": "arguments" in mcpSettings keeps their start.'),
    test && runAgain(entry, test, runs_in),
  ];
}

function excerpt(title, value, marks) {
  const heading = element("div", { className: "row" }, element("h3", {}, title), ...marks.filter(Boolean).map(tag));
  return element("section", { ariaLabel: title }, heading, element("pre", { tabIndex: 0 }, indented(value) || hint("Empty", "span")));
}

function indented(value) {
  try {
    return asText(typeof value === "string" && /^[[{]/.test(value) ? parseJson(value) : value, 2);
  } catch {
    return value; // It was cut, or only looks like JSON.
  }
}

// A part of the arguments could do something other than the whole did, so only whole ones are handed on.
function runAgain(entry, { server, tool }, folder) {
  const isChanged = entry.arguments_cut || entry.arguments_hidden;
  const isWhole = !isChanged && isObject(entry.arguments);
  const notes = [
    isChanged && "These are not the arguments as they were sent, so the form opens empty.",
    folder && `The testing page works in ${folder}.`,
  ];
  const open = button(isWhole ? "Run again" : "Open in Test", () => openTool(server, tool, isWhole ? entry.arguments : {}), { className: "small" });
  return element("div", { className: "row activity-again" }, open, hint(notes.filter(Boolean).join(" ")));
}
