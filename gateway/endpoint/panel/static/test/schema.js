// What a form needs to know of a JSON Schema. The gateway checks all the rest.
import { asText, isObject } from "../shell/dom.js";

const listOf = (value) => (Array.isArray(value) ? value : []);

// Each argument as `{ name, isRequired, types, choices, description, placeholder }`. No `types` or `choices` means anything.
export function argumentsOf(root) {
  const whole = merged(root, root, new Set());
  const found = new Map();
  for (const { properties } of [whole, ...alternatives(root, root, new Set())]) {
    for (const [name, property] of Object.entries(isObject(properties) ? properties : {})) {
      found.set(name, new Set([...(found.get(name) ?? []), property]));
    }
  }
  const required = listOf(whole.required);
  for (const name of required) if (typeof name === "string" && !found.has(name)) found.set(name, new Set([{}]));
  return [...found].map(([name, forms]) => ({
    name,
    isRequired: required.includes(name),
    ...shapeOf(forms.size === 1 ? [...forms][0] : { anyOf: [...forms] }, root),
  }));
}

function shapeOf(property, root) {
  const options = alternatives(property, root, new Set());
  const choicesIn = (option) => ("const" in option ? [option.const] : listOf(option.enum));
  const typesIn = (option) => [option.type ?? (option.properties ? "object" : option.items ? "array" : "any")].flat();
  const types = [...new Set(options.filter((option) => !choicesIn(option).length).flatMap(typesIn))];
  const first = (key) => [merged(property, root, new Set()), ...options].find((option) => option[key] != null)?.[key];
  const fallback = first("default");
  return {
    types: types.includes("any") ? [] : types,
    choices: types.includes("any") ? [] : options.flatMap(choicesIn),
    description: asText(first("description") ?? ""),
    placeholder: fallback === undefined ? outline(options[0], root) : asText(fallback),
  };
}

// With what its local `$ref` and its `allOf` say. A reference in `followed` is not followed again, which ends cycles.
function merged(schema, root, followed) {
  if (!isObject(schema)) return {};
  const { $ref, allOf, ...own } = schema;
  const isNew = typeof $ref === "string" && $ref.startsWith("#") && !followed.has($ref);
  if (isNew) followed.add($ref);
  const parts = [...[isNew && target($ref, root), ...listOf(allOf)].map((part) => merged(part, root, followed)), own];
  const properties = Object.fromEntries(parts.flatMap((part) => Object.entries(isObject(part.properties) ? part.properties : {})));
  const required = parts.flatMap((part) => listOf(part.required));
  return Object.assign({}, ...parts, { required }, Object.keys(properties).length ? { properties } : {});
}

function target(reference, root) {
  const unescaped = (step) => new URLSearchParams(`=${step.replaceAll("+", "%2B")}`).get("").replaceAll("~1", "/").replaceAll("~0", "~");
  return reference.split("/").slice(1).reduce((node, step) => node?.[unescaped(step)], root);
}

// The plain schemas of which a value must fit one.
function alternatives(schema, root, followed) {
  const { anyOf, oneOf, ...shared } = merged(schema, root, followed);
  const options = listOf(anyOf ?? oneOf).flatMap((option) => alternatives(option, root, followed));
  return options.length ? options.map((option) => ({ ...shared, ...option })) : [shared];
}

// The JSON that a list or an object takes.
function outline(schema, root, depth = 3) {
  const [{ type, items, properties }] = alternatives(schema, root, new Set());
  if (!depth) return "";
  if (type === "array") return `[${outline(items, root, depth - 1) || "…"}]`;
  if (type !== "object") return "";
  const fields = Object.entries(properties ?? {}).map(([name, field]) => `"${name}": ${outline(field, root, depth - 1) || "…"}`);
  return `{${fields.join(", ") || "…"}}`;
}
