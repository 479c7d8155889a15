// Reading what a person typed as a JSON value.
import { parseJson } from "../shell/dom.js";

const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const NOUNS = { string: "text", integer: "a whole number", number: "a number", boolean: "true or false", array: "a list", object: "an object", null: "null" };

export const nounOf = (type) => NOUNS[type] ?? type;

export function typeOf(value) {
  if (JSON.isRawJSON?.(value) || Number.isInteger(value)) return "integer";
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

// The value of one of `types` or `choices` that the text spells. Where text is allowed too, all that spells none is text.
export function readTyped(text, types, choices = []) {
  const takesText = !types.length || types.includes("string");
  if (text.startsWith("gateway://results/") || choices.includes(text)) return text;
  const allows = (type) => !types.length || types.includes(type) || (type === "integer" && types.includes("number"));
  let detail = "";
  try {
    // A code such as 007 or +49 is a number only where it can be nothing else.
    const isNumber = DECIMAL.test(text.trim()) && !(takesText && /^\s*(\+|-?0\d)|\.\s*$/.test(text));
    const value = isNumber ? readNumber(text.trim()) : parseJson(text);
    const isTaken = choices.includes(value) || allows(typeOf(value));
    if (isTaken && !(takesText && (typeof value === "string" || (value === null && types.length)))) return value;
  } catch (error) {
    if (allows("array") || allows("object")) detail = `, as JSON. ${error.message}`;
    else if (allows("number") && text.includes(",")) detail = ", with a point and no commas";
  }
  if (takesText) return text;
  throw new Error(`Must be ${[...types.map(nounOf), ...choices.map((choice) => JSON.stringify(choice))].join(" or ")}${detail}.`);
}

function readNumber(text) {
  if (/^[+-]?\d+$/.test(text)) return parseJson(String(BigInt(text)));
  if (!Number.isFinite(Number(text))) throw new Error("The number is too large");
  return Number(text);
}

export function readJson(text) {
  try {
    return parseJson(text);
  } catch (error) {
    throw new Error(`This is not valid JSON. ${error.message}.`);
  }
}

export function readObject(text) {
  const value = readJson(text.trim() || "{}");
  if (typeOf(value) !== "object") throw new Error('This must be one JSON object, such as {"name": "value"}.');
  return value;
}
