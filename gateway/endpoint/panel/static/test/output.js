import { asText, element, hint, isObject, table } from "../shell/dom.js";

const MAX_ROWS = 500;
const MAX_COLUMNS = 30;
const MAX_CELL_CHARS = 400;
const MAX_TEXT_CHARS = 200_000;

const cut = (text, limit) => (text.length > limit ? `${text.slice(0, limit)}… (${text.length.toLocaleString()} characters)` : text);
const preformatted = (value, className = "") => element("pre", { className }, cut(asText(value, 2), MAX_TEXT_CHARS));
const isRecords = (value) => Array.isArray(value) && value.length > 0 && value.every((item) => isObject(item) && !JSON.isRawJSON?.(item));

export function outputNodes({ result, value }, { raw }) {
  if (raw) return [preformatted(result)];
  const blocks = [result.content ?? []].flat().filter(isObject);
  const words = blocks.filter((block) => block.type === "text").map((block) => block.text).join("\n");
  if (result.isError) return [preformatted(words || result, "problem")];
  const others = blocks.filter((block) => block.type !== "text").map(blockNode);
  const main = result.structuredContent != null || !others.length ? valueNodes(value) : words ? [preformatted(words)] : [];
  return [...others, ...main];
}

function valueNodes(value) {
  if (isRecords(value)) return [recordsTable(value)];
  const lists = isObject(value) ? Object.entries(value).filter(([, item]) => isRecords(item)) : [];
  if (!lists.length) return [value === "" ? hint("The result is empty.") : preformatted(value)];
  const rest = Object.entries(value).filter(([, item]) => !isRecords(item));
  return [...lists.map(([name, records]) => recordsTable(records, name)), ...(rest.length ? [preformatted(Object.fromEntries(rest))] : [])];
}

function recordsTable(records, name) {
  const shown = records.slice(0, MAX_ROWS);
  const columns = [...new Set(shown.flatMap(Object.keys))];
  if (columns.length > MAX_COLUMNS) return preformatted(records);
  const cell = (record, column) => (Object.hasOwn(record, column) ? cut(asText(record[column]), MAX_CELL_CHARS) : "");
  const count = `${shown.length < records.length ? `the first ${MAX_ROWS} of ` : ""}${records.length} record${records.length === 1 ? "" : "s"}`;
  return table(columns, shown.map((record) => columns.map((column) => cell(record, column))), name ? `${name}: ${count}` : count);
}

function blockNode(block) {
  const src = `data:${block.mimeType};base64,${block.data}`;
  if (block.type === "image") return element("img", { src, alt: "An image from the tool" });
  return block.type === "audio" ? element("audio", { src, controls: true }) : preformatted(block);
}

export function progressNodes({ message, progress, total } = {}) {
  const bar = element("progress", total ? { max: total, value: progress } : {});
  bar.ariaLabel = "Progress";
  return [hint(asText(message ?? "Running…")), bar];
}
