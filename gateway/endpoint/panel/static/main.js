const POLL_MS = 1500;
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
  history.replaceState(null, "", `#${new URLSearchParams({ server, ...(tool && { tool }) })}`);
  await Promise.all([tester.show(tool && `${server}.${tool}`), servers.refreshDetails()]).catch((error) => showAlert(error.message));
}

async function search() {
  const query = byId("query").value;
  const onProgress = ({ message }) => (byId("search-note").textContent = message);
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

let wasUnreachable = false;
async function poll() {
  try {
    await servers.refresh();
    if (wasUnreachable) showAlert("");
    wasUnreachable = false;
    if (!servers.all.length) throw new Error("No servers are configured. Add one with `gateway servers add`.");
    byId("workspace").hidden = false;
    await keepChoiceValid();
  } catch (error) {
    wasUnreachable = true;
    showAlert(error.message);
  }
  setTimeout(poll, POLL_MS);
}

// On the first load, and when servers or their tools come and go.
async function keepChoiceValid() {
  const place = new URLSearchParams(location.hash.slice(1));
  const names = servers.all.map(({ name }) => name);
  const server = [servers.chosen, place.get("server"), names.find((name) => servers.tools[name]), names[0]].find((name) => names.includes(name));
  const offered = [...byId("tool").options].map((option) => option.value);
  if (server !== servers.chosen || String(offered) !== String(servers.tools[server] ?? [])) await choose(server, place.get("tool"));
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
document.querySelector(".skip").onclick = (event) => {
  event.preventDefault();
  byId("tool").focus();
};
document.onkeydown = (event) => {
  if (byId("consent").open) return;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    tester.execute();
  } else if (event.key === "/" && !event.target.matches("input[type=search], textarea")) {
    event.preventDefault();
    byId("query").select();
  }
};
poll();
