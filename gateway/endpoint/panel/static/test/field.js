// One argument in the form.
import { asText, element, hint, parseJson } from "../shell/dom.js";
import { nounOf, readJson, readTyped, typeOf } from "./values.js";

const FIXED = new Map([["empty", ""], ["null", null]]);
let lastId = 0;

// Shows at a control what is wrong with it, or with no text that nothing is. `message` is one of its descriptions.
export function markProblem(control, message, text = "") {
  control.ariaInvalid = text ? "true" : null;
  message.textContent = text;
}

// Its mode is how it is read: "typed" by the schema's types, as a "choice", as "text" or "json", or as "empty" or "null".
export class Field {
  // `argument` is one of `argumentsOf`. With `onRemove`, it is one that the schema does not name.
  constructor(argument, onRemove) {
    const { name, isRequired, types, choices, description } = argument;
    const free = types.filter((type) => type !== "null" && type !== "boolean");
    const isAnything = !types.length && !choices.length;
    const isChoice = !isAnything && !free.length;
    const takesText = isAnything || free.includes("string");
    const typeName = types.filter((type) => type !== "null").join(" | ");
    Object.assign(this, argument, { isAmbiguous: takesText && typeName !== "string" });
    this.listed = [...choices, ...(types.includes("boolean") ? [true, false] : []), ...(isChoice && types.includes("null") ? [null] : [])];
    const modes = {
      choice: (isChoice || choices.length > 0) && (choices.length ? "choice" : typeName || "null"),
      typed: !isChoice && (typeName || "any"),
      text: this.isAmbiguous && "always text",
      empty: takesText && "empty string",
      null: !isChoice && types.includes("null") && "null",
    };
    this.modes = new Map(Object.entries(modes).filter(([, label]) => label));

    lastId += 1;
    this.id = `field-${lastId}`;
    this.picker = element("select", { className: "mode", ariaLabel: `Send ${name} as`, key: `mode ${name}`, oninput: () => this.#switchMode() });
    this.control = element("textarea");
    this.reading = element("p", { className: "hint reading", id: `${this.id}-reading` });
    this.problem = element("p", { className: "problem", id: `${this.id}-problem`, role: "alert" });
    const label = element("label", { htmlFor: this.id }, element("code", {}, name), " ", isRequired && element("span", { className: "required" }, "required"));
    const help = Object.assign(hint(onRemove ? "The tool does not name this argument. It is sent all the same." : description), { id: `${this.id}-help` });
    const remove = onRemove && element("button", { type: "button", className: "small", ariaLabel: `Remove ${name}`, onclick: onRemove }, "Remove");
    const head = element("div", { className: "head" }, label, remove, this.picker);
    this.node = element("div", { className: "field", oninput: () => this.#explain() }, head, this.control, this.problem, this.reading, help);
    this.fill(undefined);
  }

  // Undefined leaves the argument out. Throws for what cannot be read.
  read() {
    const text = this.control.value;
    if (FIXED.has(this.mode)) return FIXED.get(this.mode);
    if (text === "") return undefined;
    if (this.mode === "typed") return readTyped(text, this.types, this.choices);
    return this.mode === "text" ? text : readJson(text);
  }

  // Takes the first mode that holds exactly this value, and JSON if none does.
  fill(value) {
    const json = JSON.stringify(value);
    for (const mode of this.modes.keys()) {
      this.#show(mode, json === undefined ? "" : mode === "choice" ? json : asText(value, 2));
      if (this.#json() === json) return;
    }
    this.#show("json", JSON.stringify(value, null, 2));
  }

  // What was typed, for `restore` on a field whose schema may be another.
  draft() {
    const text = this.control.value;
    const json = this.#json();
    return text || json ? { mode: this.mode, text, json: json === JSON.stringify(text) ? undefined : json } : null;
  }

  restore({ mode, text, json }, { isSameArgument }) {
    const canShow = mode === "json" || (this.modes.has(mode) && (mode !== "choice" || this.listed.some((one) => JSON.stringify(one) === text)));
    if (canShow && isSameArgument) this.#show(mode, text);
    else this.fill(json === undefined ? text : parseJson(json));
  }

  mark(text) {
    markProblem(this.control, this.problem, text);
  }

  #json() {
    try {
      return JSON.stringify(this.read());
    } catch {
      return undefined;
    }
  }

  #switchMode() {
    const isText = (mode) => mode !== "choice" && !FIXED.has(mode);
    if (isText(this.mode)) this.setAside = this.control.value;
    this.#show(this.picker.value, isText(this.picker.value) ? (this.setAside ?? "") : "");
  }

  #show(mode, text) {
    const modes = [...this.modes, ...(mode === "json" ? [["json", "JSON"]] : [])];
    if (modes.length !== this.picker.length) this.picker.replaceChildren(...modes.map(([value, label]) => element("option", { value }, label)));
    Object.assign(this.picker, { value: mode, disabled: modes.length === 1 });
    const control = Object.assign(this.#controlFor(mode), { id: this.id, required: this.isRequired, value: FIXED.has(mode) ? "" : text });
    control.dataset.key = `field ${this.name}`;
    control.setAttribute("aria-describedby", ["problem", "reading", "help"].map((part) => `${this.id}-${part}`).join(" "));
    this.control.replaceWith(control);
    Object.assign(this, { mode, control });
    this.#explain();
  }

  #controlFor(mode) {
    if (FIXED.has(mode)) return element("textarea", { rows: 1, readOnly: true, className: "fixed", placeholder: JSON.stringify(FIXED.get(mode)) });
    if (mode !== "choice") return element("textarea", { rows: 1, spellcheck: false, placeholder: this.placeholder });
    // Where "1" and 1 are both offered, only their JSON tells them apart.
    const isClear = new Set(this.listed.map((choice) => asText(choice))).size === this.listed.length;
    const option = (choice) => element("option", { value: JSON.stringify(choice) }, (isClear && asText(choice)) || JSON.stringify(choice));
    return element("select", {}, element("option", { value: "" }, this.placeholder ? `default (${this.placeholder})` : "not set"), ...this.listed.map(option));
  }

  #explain() {
    this.mark();
    const value = this.isAmbiguous && this.mode === "typed" ? this.read() : undefined;
    const isPlain = ["string", "array", "object"].includes(typeOf(value));
    const reading = isPlain ? `Sent as ${nounOf(typeOf(value))}.` : `Sent as ${JSON.stringify(value)}, not as text.`;
    this.reading.textContent = value === undefined ? "" : reading;
  }
}
