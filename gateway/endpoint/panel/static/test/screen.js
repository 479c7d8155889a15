import { act } from "../shell/api.js";
import { byId, element, hint, redraw } from "../shell/dom.js";
import { follow } from "../shell/live.js";
import { handedArguments, isShown, place, setPlace } from "../shell/router.js";
import { Servers, showAlert } from "./servers.js";
import { Tester } from "./tester.js";

const TYPING_PAUSE_MS = 200;

const servers = new Servers(choose);
const tester = new Tester(() => servers.refresh());

async function choose(server, tool) {
  const names = servers.tools[server] ?? [];
  tool = names.includes(tool) ? tool : names[0];
  servers.chosen = server;
  servers.draw();
  redraw(byId("tool"), names, () => names.map((name) => element("option", { value: name }, name)));
  byId("tool").value = tool ?? "";
  byId("tool").disabled = !tool;
  setPlace("test", { server, tool });
  await Promise.all([tester.show(tool && `${server}.${tool}`), servers.refreshDetails()]).catch((error) => showAlert(error.message));
}

async function search() {
  const query = byId("query").value;
  const onProgress = ({ message }) => byId("search-note").replaceChildren(message);
  const nothing = (note) => ({ tools: [], note });
  const found = query.trim() ? await act("search", { query }, { onProgress }).catch((error) => nothing(error.message)) : nothing("");
  if (query !== byId("query").value) return;
  byId("search-note").textContent = found.note ?? "";
  byId("hits").replaceChildren(...found.tools.map((hit) => element("li", {}, hitButton(hit))));
}

function hitButton({ server, name, description }) {
  const onclick = () => choose(server, name).then(() => byId("fields").querySelector("textarea, select")?.focus());
  const title = element("span", { className: "name" }, `${server}.${name}`);
  return element("button", { type: "button", title: description, onclick }, title, " ", hint(description.slice(0, 200), "span"));
}

async function refresh() {
  await servers.refresh();
  const isEmpty = !servers.all.length;
  if (isEmpty || byId("workspace").hidden) showAlert(isEmpty ? "No servers are configured. Add one under Servers." : "");
  byId("workspace").hidden = isEmpty;
  if (!isEmpty) await keepChoiceValid();
}

// When the address changes, and when servers or their tools come and go.
async function keepChoiceValid() {
  const wanted = place("test");
  const handed = handedArguments();
  const names = servers.all.map(({ name }) => name);
  const server = [wanted.server, servers.chosen, names.find((name) => servers.tools[name]), names[0]].find((name) => names.includes(name));
  const offered = [...byId("tool").options].map((option) => option.value);
  const isShowing = server === servers.chosen && (wanted.tool ?? "") === byId("tool").value;
  if (!isShowing || String(offered) !== String(servers.tools[server] ?? [])) await choose(server, wanted.tool);
  if (handed && wanted.tool === byId("tool").value) tester.fill(handed);
}

let typing;
byId("query").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(search, TYPING_PAUSE_MS);
};
byId("search").onsubmit = async (event) => {
  event.preventDefault();
  clearTimeout(typing);
  await search();
  byId("hits").querySelector("button")?.click();
};
byId("tool").onchange = () => choose(servers.chosen, byId("tool").value);
document.onkeydown = (event) => {
  if (!isShown("test") || document.querySelector("dialog[open]")) return;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    tester.execute();
  } else if (event.key === "/" && !event.target.matches("input[type=search], textarea")) {
    event.preventDefault();
    byId("query").select();
  }
};

export const startTest = () => follow(["servers", "calls", "clock"], refresh, "test");
