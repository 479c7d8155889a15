// The extracted rows, on screen and as files.

import { $, count, element } from "./dom.js";

const ROWS_SHOWN = 100;
const FORMULA = /^([\t\r\n]|\s*[=+\-@＝＋－＠])/;
const NEGATIVE_NUMBER = /^-\d+([.,]\d+)*$/;

export function showResults(template, records, metadata) {
  const columns = template.regions.map((region) => region.name);
  const found = `${metadata.regions_successful} of ${count(metadata.total_regions, "region")}`;
  $("summary").textContent = `${count(records.length, "row")} · ${found}`;
  $("notes").replaceChildren(...[...metadata.errors, ...metadata.warnings].map((note) => element("li", {}, note)));
  $("table").replaceChildren(...(records.length ? tableOf(columns, records.slice(0, ROWS_SHOWN)) : []));
  $("more").textContent = records.length > ROWS_SHOWN ? `The first ${ROWS_SHOWN} are shown. An export has all.` : "";

  const stem = template.name.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "records";
  $("export-json").onclick = () => download(`${stem}.json`, "application/json", `${JSON.stringify(records, null, 2)}\n`);
  $("export-csv").onclick = () => download(`${stem}.csv`, "text/csv", csvOf(columns, records));
  $("export-json").disabled = $("export-csv").disabled = !records.length;
  $("results").hidden = false;
  $("summary").focus();
  $("results").scrollIntoView({ block: "nearest" });
}

const textOf = (value) => (typeof value === "string" ? value : value == null ? "" : JSON.stringify(value));

export function tableOf(columns, records) {
  const numeric = columns.map((name) => records.some((record) => typeof record[name] === "number"));
  const cell = (tag, text, index) => element(tag, { className: numeric[index] ? "clip number" : "clip", title: text }, text);
  const row = (tag, values) => element("tr", {}, ...values.map((value, index) => cell(tag, textOf(value), index)));
  const rows = records.map((record) => row("td", columns.map((name) => record[name])));
  return [element("thead", {}, row("th", columns)), element("tbody", {}, ...rows)];
}

function csvOf(columns, records) {
  const rows = [columns, ...records.map((record) => columns.map((name) => record[name]))];
  const text = rows.map((row) => `${row.map(csvCell).join(",") || '""'}\r\n`).join("");
  return /[^\0-\x7f]/.test(text) ? `\ufeff${text}` : text; // Excel reads UTF-8 only after this mark.
}

/** An apostrophe stops a spreadsheet from running a page's text as a formula. */
function csvCell(value) {
  const risky = typeof value === "string" && FORMULA.test(value) && !NEGATIVE_NUMBER.test(value);
  const text = risky ? `'${value}` : textOf(value);
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
