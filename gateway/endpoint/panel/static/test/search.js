// The search box in the sidebar.
import { act } from "../shell/api.js";
import { byId, element, hint } from "../shell/dom.js";

const TYPING_PAUSE_MS = 200;

export function startSearch(onChoose) {
  let typing;
  byId("query").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => search(onChoose), TYPING_PAUSE_MS);
  };
  byId("search").onsubmit = async (event) => {
    event.preventDefault();
    clearTimeout(typing);
    await search(onChoose);
    byId("hits").querySelector("button")?.click();
  };
}

async function search(onChoose) {
  const query = byId("query").value;
  const onProgress = ({ message }) => byId("search-note").replaceChildren(message);
  const nothing = (note) => ({ tools: [], note });
  const found = query.trim() ? await act("search", { query }, { onProgress }).catch((error) => nothing(error.message)) : nothing("");
  if (query !== byId("query").value) return;
  byId("search-note").textContent = found.note ?? (found.tools.length ? "" : "No tool fits.");
  byId("hits").replaceChildren(...found.tools.map((hit) => element("li", {}, hitButton(hit, onChoose))));
}

function hitButton({ server, name, description }, onChoose) {
  const title = element("span", { className: "name" }, `${server}.${name}`);
  return element("button", { type: "button", title: description, onclick: () => onChoose(server, name) }, title, " ", hint(description.slice(0, 200), "span"));
}
