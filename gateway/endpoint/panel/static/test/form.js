import { asText, element, hint, isObject, parseJson } from "../shell/dom.js";

// A form made from a JSON Schema. An empty field leaves its argument out.
export class SchemaForm {
  constructor(schema) {
    const required = Array.isArray(schema.required) ? schema.required : [];
    this.fields = Object.entries(schema.properties ?? {}).map(
      ([name, property], number) => new Field(name, simplified(property, schema), required.includes(name), `field-${number}`),
    );
    this.others = {};
  }

  get nodes() {
    return this.fields.length ? this.fields.map((field) => field.node) : [hint("This tool names no arguments.")];
  }

  read({ complete }) {
    const pairs = this.fields.map((field) => [field.name, field.read(complete)]);
    return { ...Object.fromEntries(pairs.filter(([, value]) => value !== undefined)), ...this.others };
  }

  // What no field can show is kept, so that going to raw JSON and back loses nothing.
  fill(values) {
    const shown = this.fields.filter((field) => field.fill(values[field.name])).map((field) => field.name);
    this.others = Object.fromEntries(Object.entries(values).filter(([name]) => !shown.includes(name)));
    for (const field of this.fields) field.control.oninput = () => delete this.others[field.name];
  }
}

// Follows a local reference, and takes "this or null" as "this".
function simplified(property, root) {
  if (!isObject(property)) return {};
  const path = property.$ref?.startsWith?.("#/") ? property.$ref.split("/").slice(1) : null;
  const schema = path ? { ...path.reduce((node, step) => node?.[step], root), ...property } : property;
  const options = [schema.anyOf ?? schema.oneOf ?? []].flat().filter((option) => option?.type !== "null");
  const merged = options.length === 1 ? { ...options[0], ...schema } : schema;
  const types = [merged.type ?? options.map((option) => option?.type ?? "any")].flat(2).filter((type) => type !== "null");
  return { ...merged, type: [...new Set(types)].join(" | ") || "any" };
}

// The JSON that a list or an object takes, as a placeholder.
function outline(schema, depth = 3) {
  if (!isObject(schema) || !depth) return "";
  if (schema.type === "array") return `[${outline(schema.items, depth - 1) || "…"}]`;
  if (schema.type !== "object") return "";
  const fields = Object.entries(schema.properties ?? {}).map(([name, field]) => `"${name}": ${outline(field, depth - 1) || "…"}`);
  return `{${fields.join(", ") || "…"}}`;
}

class Field {
  constructor(name, schema, isRequired, id) {
    Object.assign(this, { name, schema, isRequired });
    this.choices = Array.isArray(schema.enum) ? schema.enum : schema.type === "boolean" ? [true, false] : null;
    const fallback = schema.default == null ? outline(schema) : asText(schema.default);
    this.control = this.choices ? this.select(id, fallback) : element("textarea", { id, rows: 1, placeholder: fallback, spellcheck: false });
    this.control.required = isRequired;
    const mark = isRequired && element("span", { className: "required" }, "required");
    const label = element("label", { htmlFor: id }, element("code", {}, name), " ", element("span", {}, schema.type), " ", mark);
    const help = schema.description && element("p", { className: "hint", id: `${id}-help` }, asText(schema.description));
    if (help) this.control.setAttribute("aria-describedby", help.id);
    this.node = element("div", { className: "field" }, label, this.control, help);
  }

  select(id, fallback) {
    const options = this.choices.map((choice, value) => element("option", { value }, asText(choice)));
    return element("select", { id }, element("option", { value: "" }, fallback ? `default (${fallback})` : "not set"), ...options);
  }

  read(complete) {
    const text = this.control.value;
    this.control.ariaInvalid = "false";
    if (text === "") return complete && this.isRequired ? this.refuse("is required") : undefined;
    if (this.choices) return this.choices[text];
    if (this.schema.type === "string" || text.startsWith("gateway://results/")) return text;
    try {
      return parseJson(text);
    } catch {
      return /any|string/.test(this.schema.type) ? text : this.refuse(`must be JSON of the type ${this.schema.type}`);
    }
  }

  // Whether the field now holds exactly that value.
  fill(value) {
    const position = this.choices?.indexOf(value);
    this.control.value = value === undefined || position < 0 ? "" : this.choices ? position : asText(value, 2);
    try {
      return JSON.stringify(this.read(false)) === JSON.stringify(value);
    } catch {
      return true; // It stays in view, to be corrected.
    }
  }

  refuse(problem) {
    this.control.ariaInvalid = "true";
    this.control.focus();
    throw new Error(`${this.name} ${problem}.`);
  }
}
