// The parts that a result is shown in. Each shows a page at a time, and copies and downloads as a whole.
import { asText, counted, element, hint, table } from "../shell/dom.js";
import { bytesOf, copyButton, csvOf, downloadButton } from "./saving.js";

const PAGE_ROWS = 100;
const PAGE_CHARS = 20_000;
const CELL_CHARS = 300;

export function part(title, about, buttons, ...body) {
  const head = element("div", { className: "head" }, element("h3", {}, title), hint(about), element("div", { className: "row" }, ...buttons));
  return element("section", { className: "part", ariaLabel: title }, head, ...body);
}

// `file` is the name of its download. `whole` is what that holds, where the text is only a way to show it.
export function textPart(title, text, file, { className = "", whole = text } = {}) {
  // A page never ends between the halves of a character.
  const edge = (page) => page * PAGE_CHARS - (text.codePointAt(page * PAGE_CHARS - 1) > 0xffff ? 1 : 0);
  const draw = (page) => element("pre", { className }, text.slice(edge(page), edge(page + 1)) || hint("Empty", "span"));
  const buttons = [copyButton(() => whole), downloadButton("Download", file, () => whole)];
  return part(title, text.length > PAGE_CHARS ? counted(whole.length, "character") : "", buttons, ...paged(Math.ceil(text.length / PAGE_CHARS), draw));
}

export const columnsOf = (records) => [...new Set(records.flatMap(Object.keys))];

export function tablePart(title, records, stem) {
  const columns = columnsOf(records);
  const cellsOf = (record) => columns.map((column) => (Object.hasOwn(record, column) ? record[column] : undefined));
  const draw = (page) => {
    const rows = records.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS).map((record) => cellsOf(record).map(cellNode));
    return table(columns, rows);
  };
  const json = () => JSON.stringify(records, null, 2);
  const csv = () => csvOf(columns, records.map(cellsOf));
  const buttons = [copyButton(json), downloadButton("JSON", `${stem}.json`, json), downloadButton("CSV", `${stem}.csv`, csv)];
  return part(title, counted(records.length, "row"), buttons, ...paged(Math.ceil(records.length / PAGE_ROWS), draw));
}

function cellNode(value) {
  if (value === undefined) return "";
  if (value === null) return hint("null", "span");
  const text = asText(value);
  if (text.length <= CELL_CHARS) return text;
  const showAll = () => {
    node.replaceChildren(text);
    node.focus({ preventScroll: true });
  };
  const more = element("button", { type: "button", className: "small", onclick: showAll }, `All ${counted(text.length, "character")}`);
  const node = element("span", { tabIndex: -1 }, `${text.slice(0, CELL_CHARS)}… `, more);
  return node;
}

// An image, a sound or any other bytes.
export function filePart(title, mimeType, base64, stem) {
  const [, family, extension = "bin"] = String(mimeType).match(/^(\w+)\/([a-z0-9]{2,4}\b)?/) ?? [];
  const media = family === "image" ? element("img", { alt: "An image from the tool" }) : family === "audio" && element("audio", { controls: true });
  if (media) {
    media.onerror = () => media.replaceWith(hint("The browser cannot show or play this."));
    media.src = `data:${mimeType};base64,${base64}`;
  }
  const about = [mimeType, counted(Math.floor((base64.replace(/=+$/, "").length * 3) / 4), "byte")].filter(Boolean).join(" · ");
  return part(title, about, [downloadButton("Download", `${stem}.${extension}`, () => bytesOf(base64))], media && element("div", { className: "content" }, media));
}

function paged(count, draw) {
  const content = element("div", { className: "content", tabIndex: 0 }, draw(0));
  if (count < 2) return [content];
  let shown = 0;
  const show = (wanted) => {
    shown = Math.min(Math.max(Number.isInteger(wanted) ? wanted : shown, 0), count - 1);
    content.replaceChildren(draw(shown));
    content.scrollTop = 0;
    number.value = shown + 1;
    previous.ariaDisabled = String(shown === 0); // A disabled button would lose the focus.
    next.ariaDisabled = String(shown === count - 1);
  };
  const step = (label, by) => element("button", { type: "button", className: "small repeats", onclick: () => show(shown + by) }, label);
  const [previous, next] = [step("Previous", -1), step("Next", 1)];
  const number = element("input", { type: "number", min: 1, max: count, value: 1, onchange: () => show(number.valueAsNumber - 1) });
  previous.ariaDisabled = "true";
  return [content, element("div", { className: "pager" }, previous, element("label", {}, "Page ", number, ` of ${count.toLocaleString("en")}`), next)];
}
