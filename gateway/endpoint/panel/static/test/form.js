// A tool's input: a form made from its schema, or raw JSON. Whichever is in view is all that is sent.
import { byId, hint, redraw } from "../shell/dom.js";
import { Field, markProblem } from "./field.js";
import { argumentsOf } from "./schema.js";
import { readObject } from "./values.js";

const markJson = (text) => markProblem(byId("json"), byId("json-problem"), text);

export class ToolForm {
  #named = [];
  #fields = [];
  #builds = 0;

  // `onChange` is told of a change that fires no `input` event of its own.
  constructor(onChange) {
    this.onChange = onChange;
    byId("json").oninput = () => markJson();
    byId("raw-input").onchange = () => this.#switchView();
  }

  show(schema, { fields = [], json = "", isRaw = false } = {}) {
    const typed = new Map(fields);
    this.#named = argumentsOf(schema);
    this.#build([...typed.keys()], (field, isNamed) => {
      const draft = typed.get(field.name);
      if (draft) field.restore(draft, { isSameArgument: isNamed || draft.wasUnnamed });
    });
    byId("json").value = json;
    markJson();
    this.#setView(isRaw);
  }

  draft() {
    if (this.isRaw) return { isRaw: true, json: byId("json").value };
    const drafts = this.#fields.map((field, index) => [field.name, field.draft(), index >= this.#named.length]);
    return { fields: drafts.filter(([, draft]) => draft).map(([name, draft, wasUnnamed]) => [name, { ...draft, wasUnnamed }]) };
  }

  fill(values) {
    const given = new Map(Object.entries(values));
    this.#build([...given.keys()], (field) => field.fill(given.get(field.name)));
    byId("json").value = given.size ? JSON.stringify(values, null, 2) : "";
    markJson();
  }

  // Null if it cannot be read, which each field at fault then says.
  read({ isComplete = true } = {}) {
    if (this.isRaw) return this.#readJson();
    const values = [];
    for (const field of this.#fields) {
      try {
        const value = field.read();
        if (value !== undefined) values.push([field.name, value]);
        field.mark(value === undefined && isComplete && field.isRequired ? "This is required." : "");
      } catch (error) {
        field.mark(error.message);
      }
    }
    return this.#fields.some((field) => field.control.ariaInvalid) ? null : Object.fromEntries(values);
  }

  // Shows what the gateway has refused, at the fields that it is about.
  mark({ problems = {} }) {
    const refused = new Map(Object.entries(problems));
    for (const field of this.#fields) field.mark(refused.get(field.name));
    if (this.isRaw) markJson([...refused].map(([name, text]) => `${name}: ${text}`).join("\n"));
  }

  #readJson() {
    try {
      markJson();
      return readObject(byId("json").value);
    } catch (error) {
      markJson(error.message);
      return null;
    }
  }

  // A given name that the schema lacks gets a field too, so that nothing is sent unseen.
  #build(given, prepare) {
    const unnamed = given.filter((name) => !this.#named.some((argument) => argument.name === name));
    this.#fields = [...this.#named.map((argument) => new Field(argument)), ...unnamed.map((name) => this.#unnamedField(name))];
    for (const [index, field] of this.#fields.entries()) prepare(field, index < this.#named.length);
    this.#builds += 1;
    const nodes = this.#fields.map((field) => field.node);
    redraw(byId("fields"), this.#builds, () => (nodes.length ? nodes : [hint("This tool names no arguments.")]));
  }

  #unnamedField(name) {
    const field = new Field({ name, isRequired: false, types: [], choices: [], placeholder: "" }, () => {
      this.#fields = this.#fields.filter((other) => other !== field);
      field.node.remove();
      byId("execute").focus();
      this.onChange({ isEdit: true });
    });
    return field;
  }

  #switchView() {
    const values = this.read({ isComplete: false });
    if (values) this.fill(values);
    this.#setView(values ? !this.isRaw : this.isRaw);
    if (values) this.onChange({ isEdit: false });
    else byId("input").querySelector(this.isRaw ? "#json" : "#fields [aria-invalid]").focus();
  }

  #setView(isRaw) {
    this.isRaw = byId("raw-input").checked = byId("fields").hidden = isRaw;
    byId("json-field").hidden = !isRaw;
  }
}
