// Adding servers: choose one or paste its JSON, and then look it over and give its secrets.
import { act } from "../shell/api.js";
import { button, dialog } from "../shell/controls.js";
import { blank, element, hint, tag } from "../shell/dom.js";
import { go } from "../shell/router.js";
import { blankFields, edit, field, sourceBox } from "./edits.js";

const EXAMPLE = '{\n  "mcpServers": {\n    "name": {"command": "npx", "args": ["-y", "some-server"]}\n  }\n}';

export async function addServer({ servers, projects }) {
  const catalogue = (await act("catalogue")).servers;
  const choosing = new AbortController();
  // The first dialog stays under the second, so that going back loses nothing.
  const review = async (drafts) => {
    if (await offer(drafts, projects)) choosing.abort();
    return false;
  };
  const pasted = sourceBox("", EXAMPLE);
  const readPasted = async () => review((await act("read-pasted", { text: pasted.value })).drafts);
  const ways = {
    "From the catalogue": catalogueNode(catalogue, servers, (known) => review([known])),
    "Paste JSON": field("From the server's README", pasted, "The config for any client will do: Claude, Cursor, VS Code, Codex and others."),
  };
  const tabs = Object.keys(ways).map((label, index) => button(label, () => show(index)));
  const body = [element("div", { className: "segments" }, ...tabs), ...Object.values(ways)];
  dialog({ title: "Add a server", className: "wide", body, choices: { Cancel: null, Continue: readPasted }, signal: choosing.signal });
  const show = (shown) => {
    Object.values(ways).forEach((node, index) => {
      node.hidden = index !== shown;
      tabs[index].ariaPressed = String(index === shown);
    });
    Object.assign(pasted.form.querySelector("[type=submit]"), { hidden: shown === 0, disabled: shown === 0 });
    Object.values(ways)[shown].querySelector("input, textarea").focus();
  };
  show(0);
}

function catalogueNode(catalogue, servers, choose) {
  const list = element("ul", { className: "catalogue", ariaLabel: "Catalogue" });
  const tile = (known) => {
    const mark = servers.some(({ name }) => name === known.name) ? tag("added") : !known.package && tag("bundled");
    const node = button(element("span", { className: "row" }, element("strong", {}, known.name), mark), () => choose(known));
    node.append(hint(known.description, "span"));
    return element("li", {}, node);
  };
  const draw = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = catalogue.filter((known) => words.every((word) => `${known.name} ${known.description} ${known.category}`.toLowerCase().includes(word)));
    list.replaceChildren(...(found.length ? found.map(tile) : [blank("No known server fits", "Paste the JSON from its README instead.")]));
  };
  const search = element("input", { type: "search", placeholder: "Search the catalogue", ariaLabel: "Search the catalogue", oninput: draw });
  draw();
  return element("div", { className: "stack" }, search, list);
}

// Gives whether they were added.
function offer(drafts, projects) {
  const forms = drafts.map(draftForm);
  const blanks = blankFields([...new Map(drafts.flatMap((draft) => draft.blanks).map((one) => [one.name, one])).values()]);
  const project = element("input", { placeholder: "All projects", autocomplete: "off" });
  const known = element("datalist", { id: "known-projects" }, ...projects.map((value) => element("option", { value })));
  project.setAttribute("list", known.id);
  const add = async () => {
    const names = forms.map(({ name }) => name.value.trim());
    if (new Set(names).size < names.length) throw new Error("Give each server a name of its own.");
    const entries = Object.fromEntries(forms.map(({ text }, index) => [names[index], text.value]));
    const added = await edit("add", { entries, values: blanks.read(), project: project.value.trim() }, `Added ${names.join(", ")}.`);
    if (names.length === 1) go("servers", { name: names[0], project: added.project });
    return true;
  };
  const where = field("Only for the project in this folder", project, "Left empty, every client gets it.");
  const body = [...forms.map(({ node }) => node), element("div", {}, ...blanks.nodes, where, known)];
  return dialog({ title: `Add ${drafts.map(({ name }) => name).join(", ")}`, className: "wide", body, choices: { Back: null, Add: add } });
}

function draftForm(draft) {
  const name = element("input", { value: draft.name, autocomplete: "off" });
  const text = sourceBox(draft.text);
  const help = "It runs with your rights. Nothing is downloaded before you agree to that.";
  return { name, text, node: element("div", { className: "draft" }, field("Name", name), field("Entry", text, help)) };
}
