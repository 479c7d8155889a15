// Taking a result out of the page.
import { button, toast } from "../shell/controls.js";
import { asText, element } from "../shell/dom.js";

const FORMULA = /^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;
// These begin like a formula, but can call or refer to nothing.
const HARMLESS = /^-(?:-*|\d[\d.,]*%?)$/;
const DOWNLOAD_MS = 60_000;

export function copyButton(text) {
  const copy = async () => {
    if (!navigator.clipboard) throw new Error("A browser copies only from pages on HTTPS or this computer. Download it instead.");
    await navigator.clipboard.writeText(text());
    toast("Copied all of it.");
  };
  return button("Copy", copy, { className: "small" });
}

// The type is never the tool's own, so that no browser shows the file as a page of this site.
export function downloadButton(label, fileName, contents) {
  const download = () => {
    const href = URL.createObjectURL(new Blob([contents()], { type: "application/octet-stream" }));
    element("a", { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
  };
  return button(label, download, { className: "small" });
}

export const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

// Excel reads UTF-8 only after the byte order mark.
export function csvOf(columns, rows) {
  return `\ufeff${[columns, ...rows].map((row) => `${row.map(csvCell).join(",") || '""'}\r\n`).join("")}`;
}

// Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text.
function csvCell(value) {
  if (value == null) return "";
  const isFormula = typeof value === "string" && FORMULA.test(value) && !HARMLESS.test(value);
  const text = isFormula ? `'${value}` : asText(value);
  return typeof value === "string" || /[",]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
