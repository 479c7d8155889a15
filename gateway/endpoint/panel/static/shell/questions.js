// What a person is shown for a question of a job, in a dialog or under Waiting.
import { asText, element, facts, hint, isObject } from "./dom.js";

const INPUT_TYPES = { email: "email", uri: "url", date: "date" };
let lastId = 0;

// Gives the `title`, `body` and `choices` that `dialog` takes. `reply` gets the answer, as MCP's elicitation has it.
export function questionParts(question, reply) {
  if (question.kind === "install") return installParts(question, reply);
  const message = element("p", { className: "message" }, asText(question.message ?? ""));
  const decline = () => reply({ action: "decline" });
  if (question.kind === "approval") {
    const choices = { Deny: decline, Allow: () => reply({ action: "accept", content: {} }) };
    return { title: "This call needs your yes", body: [element("pre", { className: "listing", tabIndex: 0 }, question.message)], choices };
  }
  if (question.mode === "url") return linkParts(question, message, reply);
  const schema = isObject(question.requestedSchema) ? question.requestedSchema : {};
  const required = [schema.required].flat();
  const fields = Object.entries(schema.properties ?? {}).map(([name, property]) => fieldFor(name, property ?? {}, required.includes(name)));
  const accept = () => reply({ action: "accept", content: Object.fromEntries(fields.map(({ name, read }) => [name, read()])) });
  const body = [message, element("div", { hidden: !fields.length }, ...fields.map(({ node }) => node))];
  return { title: question.title, body, choices: { Decline: decline, Send: accept } };
}

export function installFacts(request) {
  const size = request.size_mb ? `about ${request.size_mb} MB` : "unknown";
  return [
    hint("It will be downloaded, and will run with your rights."),
    facts({ Tool: request.tool, Server: request.server, Package: request.package, Source: request.source, Size: size }),
  ];
}

function installParts({ consent, message }, reply) {
  const remember = element("input", { type: "checkbox" });
  const answer = (action) => () => reply({ action, content: { remember: remember.checked } });
  const about = consent ? installFacts(consent) : [element("p", { className: "message" }, message)];
  return {
    title: "Install this server?",
    body: [...about, element("label", { className: "toggle" }, remember, "Remember my choice")],
    choices: { Skip: answer("decline"), "Download and install": answer("accept") },
  };
}

// The whole address is shown before anything opens, and only a web address opens at all.
function linkParts({ title, url }, message, reply) {
  const address = URL.parse(url);
  const visit = () => {
    if (!["http:", "https:"].includes(address?.protocol)) throw new Error("That is not a web address, so it is not opened.");
    window.open(address.href, "_blank", "noopener,noreferrer");
    return reply({ action: "accept" });
  };
  const body = [message, facts({ Site: address?.host, Address: element("code", {}, asText(url)) })];
  return { title, body, choices: { Decline: () => reply({ action: "decline" }), "Open the page": visit } };
}

// `read` gives undefined for a field that is left empty, and throws for one that is wrong.
function fieldFor(name, schema, isRequired) {
  const title = asText(schema.title ?? name);
  const caption = [title, " ", isRequired && schema.type !== "boolean" && element("span", { className: "required" }, "required")];
  const { nodes, read } = (schema.type === "array" ? several : schema.type === "boolean" ? tick : single)(schema, isRequired, caption, title);
  return { name, read, node: element("div", { className: "field" }, ...nodes, schema.description && hint(asText(schema.description))) };
}

// Pairs of a value and its label, from any of the ways in which a schema lists them.
function optionsOf(schema) {
  const titled = schema.oneOf ?? schema.anyOf;
  if (Array.isArray(titled)) return titled.map((option) => [option?.const, asText(option?.title ?? option?.const)]);
  return Array.isArray(schema.enum) ? schema.enum.map((value, index) => [value, asText(schema.enumNames?.[index] ?? value)]) : null;
}

function tick(schema, _isRequired, caption) {
  const box = element("input", { type: "checkbox", checked: schema.default === true });
  return { nodes: [element("div", { className: "choices" }, element("label", { className: "toggle" }, box, ...caption))], read: () => box.checked };
}

function several(schema, isRequired, caption, title) {
  const options = optionsOf(schema.items ?? {}) ?? [];
  const boxes = options.map(([value]) => element("input", { type: "checkbox", checked: [schema.default].flat().includes(value) }));
  const labels = options.map(([, label], index) => element("label", { className: "toggle" }, boxes[index], label));
  const read = () => {
    const chosen = options.filter((_, index) => boxes[index].checked).map(([value]) => value);
    if (!chosen.length && !isRequired) return undefined;
    if (chosen.length < schema.minItems) throw new Error(`${title}: choose at least ${schema.minItems}.`);
    if (chosen.length > schema.maxItems) throw new Error(`${title}: choose at most ${schema.maxItems}.`);
    return chosen;
  };
  return { nodes: [element("fieldset", { className: "choices" }, element("legend", {}, caption[0]), ...labels)], read };
}

function single(schema, isRequired, caption, title) {
  const options = optionsOf(schema);
  const control = options ? select(options, schema.default) : input(schema);
  lastId += 1;
  Object.assign(control, { id: `answer-${lastId}`, required: isRequired });
  const read = () => {
    control.ariaInvalid = String(!control.checkValidity());
    if (!control.validity.valid) {
      control.focus();
      throw new Error(`${title}: ${control.validationMessage}`);
    }
    if (control.value === "") return undefined;
    if (options) return options[control.value][0];
    return control.type === "number" ? control.valueAsNumber : control.value;
  };
  return { nodes: [element("label", { htmlFor: control.id }, ...caption), control], read };
}

function select(options, preset) {
  const listed = options.map(([value, label], index) => element("option", { value: index, selected: value === preset }, label));
  return element("select", {}, element("option", { value: "" }, "Choose…"), ...listed);
}

function input(schema) {
  const isNumber = ["number", "integer"].includes(schema.type);
  const control = element("input", { type: isNumber ? "number" : (INPUT_TYPES[schema.format] ?? "text"), value: schema.default ?? "" });
  const limits = { min: schema.minimum, max: schema.maximum, minlength: schema.minLength, maxlength: schema.maxLength };
  for (const [name, limit] of Object.entries(limits)) if (limit != null) control.setAttribute(name, limit);
  if (schema.type === "number") control.step = "any";
  if (schema.format === "date-time") control.placeholder = "2030-01-31T09:00:00Z";
  return control;
}
