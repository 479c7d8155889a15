// What the Output card shows of a run.
import { asText, blank, counted, duration, element, facts, hint, parseJson } from "../shell/dom.js";
import { columnsOf, filePart, part, tablePart, textPart } from "./parts.js";
import { typeOf } from "./values.js";

const MAX_COLUMNS = 40;
// More tables than this show as JSON, and more texts as one.
const MAX_PARTS = 8;
// For each way in which a run ends: its class, its name, and what is said of it once the input has changed.
const ENDINGS = {
  done: ["good", "✓ Success", "succeeded"],
  failed: ["bad", "✕ Failed", "failed"],
  cancelled: ["", "Cancelled", "was cancelled"],
  unknown: ["", "Outcome unknown", "may have run"],
};

const isRecord = (value) => typeOf(value) === "object";
const isTable = (value) => Array.isArray(value) && value.every(isRecord) && columnsOf(value).length > 0 && columnsOf(value).length <= MAX_COLUMNS;
const indented = (value) => JSON.stringify(value, null, 2);
const unwrapped = (value) => (isRecord(value) && String(Object.keys(value)) === "result" ? value.result : value);

// `name` is the tool's, and names the downloads.
export function outputNodes(run, name, { isRaw, isScript, isAsking }) {
  if (!run) return [blank("No result yet", isScript ? "Run the script to see its value and what it prints." : "Execute the tool to see its output.")];
  if (run.isActive) return [progressNode(run, isAsking)];
  if (!run.reply) return [element("pre", { className: run.state === "failed" ? "problem ending" : "ending" }, run.problem), sentNode(run, name)];
  const { result, problems } = run.reply;
  if (isRaw) return [textPart("Raw result", indented(result), `${name}.json`), sentNode(run, name)];
  const isOwnError = result.isError && (isScript || Object.keys(problems).length > 0);
  const parts = isOwnError ? ownErrorParts(result.content[0].text, name) : isScript ? scriptParts(result.structuredContent) : resultParts(result, name);
  return [...(parts.length ? parts : [blank("The result is empty", "The tool gave no content.")]), sentNode(run, name)];
}

export function outcomeNodes(run, { isOutdated }) {
  if (!run) return [];
  if (run.isActive) return [hint(run.state === "running" ? "Running…" : "Not connected", "span")];
  const { result, milliseconds } = run.reply ?? {};
  const [className, text, past] = ENDINGS[result?.isError ? "failed" : run.state];
  if (isOutdated) return [hint(`The earlier input ${past}.`, "span")];
  const notes = [result && `Execution time: ${duration(milliseconds)}`, result?._meta?.["gateway/cached"] && "from the cache"];
  return [element("strong", { className }, text), ...notes.filter(Boolean).map((note) => hint(note, "span"))];
}

function progressNode({ state, wasSeen, progress: { message, progress, total } }, isAsking) {
  const around = (...nodes) => element("div", { className: "working" }, ...nodes);
  if (wasSeen) return around(hint("Fetching the last result…"));
  if (state === "detached") return around(hint("The page is not connected to the gateway. It takes this call up again when it is."));
  if (isAsking) return around(element("p", {}, "This call waits for your answer."), element("a", { href: "#/waiting" }, "Show the question"));
  const isMeasured = total > 0 && Number.isFinite(total) && Number.isFinite(progress);
  const amount = isMeasured ? `${progress} of ${total}` : message == null && progress;
  const bar = element("progress", { ariaLabel: "Progress", ...(isMeasured && { max: total, value: progress }) });
  return around(element("p", {}, asText(message ?? "Running…")), bar, amount && hint(String(amount)));
}

function sentNode({ input, started }, name) {
  const summary = element("summary", {}, `Sent at ${new Date(started).toLocaleTimeString()}`);
  const ontoggle = () => node.replaceChildren(summary, textPart("Arguments", indented(input), `${name}.arguments.json`));
  const node = element("details", { className: "sent" }, summary);
  node.addEventListener("toggle", ontoggle, { once: true });
  return node;
}

// The gateway words these for a model, which has no form to show it the schema and no place for what was printed.
function ownErrorParts(text, name) {
  const [, message, printed] = text.match(/^(.*?)(?:\nLast printed:\n(.*))?$/s);
  const problem = message.replace(/^(invalid_arguments: \S+ was not called: .*?\.) (Its schema is|It takes) .*/s, "$1");
  return [textPart("Error", problem, `${name}.txt`, { className: "problem" }), ...(printed ? [textPart("Last printed", printed, "printed.txt")] : [])];
}

function scriptParts({ value, printed, calls, warnings = [] }) {
  return [
    ...warnings.map((text) => element("p", { className: "notice" }, text)),
    ...valueParts("Value", value, "script"),
    printed && textPart("Printed", printed, "printed.txt"),
    element("p", { className: "hint ending" }, `It made ${counted(calls, "call")}.`),
  ].filter(Boolean);
}

// A text that only spells the structured content again is left to the raw view.
function resultParts({ content, structuredContent: structured, isError }, name) {
  const blocks = [content ?? []].flat();
  const spellings = structured == null || isError ? [] : [structured, unwrapped(structured)].map((value) => JSON.stringify(value));
  const isRepeat = (block) => typeof block?.text === "string" && spellings.includes(JSON.stringify(parsed(block.text)));
  const shown = withTextsJoined(spellings.length ? blocks.filter((block) => !isRepeat(block)) : blocks);
  return [...shown.flatMap((block) => blockParts(block, name, isError)), ...(structured == null ? [] : valueParts("Structured content", unwrapped(structured), name))];
}

// Some servers give a block for each item of a list.
function withTextsJoined(blocks) {
  const isText = (block) => block?.type === "text";
  const texts = blocks.filter(isText).map(({ text }) => text);
  return texts.length > MAX_PARTS ? [{ type: "text", text: texts.join("\n") }, ...blocks.filter((block) => !isText(block))] : blocks;
}

function blockParts(block, name, isError) {
  const { type, text, data, mimeType, resource } = block ?? {};
  if (type === "text" && typeof text === "string") return isError ? [textPart("Error", text, `${name}.txt`, { className: "problem" })] : textParts(text, name);
  if (["image", "audio"].includes(type) && typeof data === "string") return [filePart(type === "image" ? "Image" : "Sound", mimeType, data, name)];
  if (typeof resource?.text === "string") return [textPart(`Resource ${resource.uri}`, resource.text, `${name}.txt`)];
  if (typeof resource?.blob === "string") return [filePart(`Resource ${resource.uri}`, resource.mimeType, resource.blob, name)];
  if (type !== "resource_link") return [textPart("Other content", indented(block), `${name}.json`)];
  const about = { Name: block.title ?? block.name, Address: block.uri, Type: mimeType, Description: block.description };
  return [part("Link to a resource", "", [], element("div", { className: "content" }, facts(about)))];
}

// Many servers give JSON only as text.
function textParts(text, name) {
  const value = parsed(text);
  if (value === text) return [textPart("Text", text, `${name}.txt`)];
  return valueParts("Text", value, name, text);
}

function valueParts(title, value, name, whole) {
  if (isTable(value)) return [tablePart(title, value, name)];
  const entries = isRecord(value) ? Object.entries(value) : [];
  const tables = entries.filter(([, item]) => isTable(item));
  if (!tables.length || tables.length > MAX_PARTS) return [textPart(title, asText(value, 2), `${name}.${typeof value === "string" ? "txt" : "json"}`, { whole })];
  const rest = entries.filter((entry) => !tables.includes(entry));
  const others = rest.length ? [textPart("Other fields", indented(Object.fromEntries(rest)), `${name}.json`)] : [];
  return [...tables.map(([key, records]) => tablePart(key, records, `${name}.${key}`)), ...others];
}

function parsed(text) {
  try {
    return /^\s*[[{]/.test(text) ? parseJson(text) : text;
  } catch {
    return text;
  }
}
