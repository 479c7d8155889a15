// Changes to the config, each of which can be undone.
import { act } from "../shell/api.js";
import { dialog, toast } from "../shell/controls.js";
import { element, hint } from "../shell/dom.js";
import { refreshNow } from "../shell/live.js";
import { go } from "../shell/router.js";
import { placeOf } from "./words.js";

let lastId = 0;

// Runs the action, and says `news` with an offer to undo it.
export async function edit(action, given, news) {
  try {
    const outcome = await act(action, given);
    if (outcome.change) toast(news, { Undo: () => undo(outcome.change) });
    return outcome;
  } finally {
    refreshNow(["servers"]);
  }
}

async function undo({ made_at, servers }) {
  await edit("undo", { made_at });
  toast(`Undid the change to ${servers.join(", ")}.`);
}

export function offerUndo(change) {
  const when = new Date(change.made_at * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const body = [element("p", { className: "message" }, `It was made to ${change.servers.join(", ")} on ${when}.`)];
  return dialog({ title: "Undo the last change?", body, choices: { Cancel: null, Undo: () => undo(change) } });
}

export function switchServer(server) {
  const on = server.state === "disabled";
  return edit("switch", { ...placeOf(server), on }, `Switched ${server.name} ${on ? "on" : "off"}.`);
}

export function offerRemoval(server) {
  const remove = async () => {
    await edit("remove", placeOf(server), `Removed ${server.name}.`);
    go("servers");
  };
  const body = [element("p", {}, "Its entry is taken out of the config, and its tools leave every client. Its install and its data stay.")];
  return dialog({ title: `Remove ${server.name}?`, body, choices: { Cancel: null, Remove: remove } });
}

export async function editEntry(server) {
  let before = (await act("entry", placeOf(server))).text;
  const text = sourceBox(before);
  const theirs = element("pre", { className: "listing", tabIndex: 0 });
  const conflict = element("div", { className: "field", hidden: true }, element("h3", {}, "As it is now"), theirs);
  const save = async () => {
    const outcome = await edit("save-entry", { ...placeOf(server), text: text.value, before }, `Saved ${server.name}.`);
    if (!outcome.conflict) return;
    before = outcome.current;
    theirs.textContent = before;
    conflict.hidden = false;
    throw new Error(`${outcome.conflict} Take over what you want to keep, and save again.`);
  };
  const body = [field("Entry", text, "As the config has it, comments included. A new secret is moved out of the config when you save."), conflict];
  dialog({ title: `Edit ${server.name}`, className: "wide", body, choices: { Cancel: null, Save: save } });
}

export const sourceBox = (value, placeholder = "") => element("textarea", { className: "source", value, placeholder, spellcheck: false });

export function field(label, control, help) {
  lastId += 1;
  control.id = `entry-field-${lastId}`;
  return element("div", { className: "field" }, element("label", { htmlFor: control.id }, label), control, help && hint(help));
}

// A field for each variable that has no value yet. `read` gives the values by their names.
export function blankFields(blanks) {
  const inputs = blanks.map(({ is_secret, example }) => element("input", { type: is_secret ? "password" : "text", placeholder: example, autocomplete: "off" }));
  const help = ({ is_secret }) => is_secret && "It is kept in the keychain or in .env, and never in the config.";
  return {
    nodes: blanks.map((blank, index) => field(element("code", {}, blank.name), inputs[index], help(blank))),
    read: () => Object.fromEntries(blanks.map(({ name }, index) => [name, inputs[index].value])),
  };
}
