// The input of a script: its code with line numbers, and its inputs. It has the methods of `ToolForm`.
import { asText, byId } from "../shell/dom.js";
import { markProblem } from "./field.js";
import { readObject } from "./values.js";

const FAILED_LINE = /^\w+: The script (?:failed at (?:or after )?|was not run: .*?)line (\d+)/;

const code = byId("code");
const inputs = byId("script-inputs");
const markInputs = (text) => markProblem(inputs, byId("script-inputs-problem"), text);

export class ScriptForm {
  constructor() {
    code.oninput = () => drawCode();
    code.onkeydown = keepIndent;
    inputs.oninput = () => markInputs();
  }

  show(_schema, draft = {}) {
    code.value = draft.code ?? "";
    inputs.value = draft.inputs ?? "";
    drawCode();
    markInputs();
  }

  draft() {
    return { code: code.value, inputs: inputs.value };
  }

  fill(values) {
    this.show(null, { code: values.code, inputs: values.inputs && asText(values.inputs, 2) });
  }

  read() {
    drawCode(code.value.trim() ? "" : "Write a script first.");
    try {
      const given = readObject(inputs.value);
      return code.ariaInvalid ? null : { code: code.value, inputs: given };
    } catch (error) {
      markInputs(error.message);
      return null;
    }
  }

  mark({ result }) {
    const message = result.isError ? result.content[0].text : "";
    const line = Number(message.match(FAILED_LINE)?.[1]);
    if (line) drawCode(`Line ${line}: ${message.split("\n")[0].replace(FAILED_LINE, "").replace(/^( \(`.*`\))?[:,] /, "")}`, line);
    else if (message.includes("was not run: its inputs")) markInputs(message.replace(/^.*?was not run: its/, "The script's"));
  }
}

function drawCode(problem = "", line = 0) {
  const count = code.value.split("\n").length;
  code.rows = Math.max(count, 12);
  byId("line-numbers").textContent = Array.from({ length: count }, (_, index) => index + 1).join("\n");
  markProblem(code, byId("code-problem"), problem);
  const mark = byId("failed-line");
  mark.hidden = !line;
  mark.style.setProperty("--line-number", line);
  if (line) mark.scrollIntoView({ block: "nearest" });
}

// Tab is left to move the focus. Of the ways to insert text, only this one keeps the browser's undo.
function keepIndent(event) {
  if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
  const line = code.value.slice(0, code.selectionStart).split("\n").at(-1);
  const indent = line.match(/^[ \t]*/)[0] + (line.trimEnd().endsWith(":") ? "    " : "");
  if (indent && document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
}
