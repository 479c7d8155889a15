// Servers: the list, or with a name in the address one server. The config's problems show above both.
import { act } from "../shell/api.js";
import { oneAtATime } from "../shell/controls.js";
import { byId, element, folderName, redrawEach } from "../shell/dom.js";
import { follow } from "../shell/live.js";
import { place, setPlace } from "../shell/router.js";
import { addServer } from "./adding.js";
import { drawDetails, drawTools } from "./details.js";
import { offerUndo } from "./edits.js";
import { drawList } from "./list.js";
import { placeOf } from "./words.js";

let overview = null;

export function problemNode({ message, file, line, text }) {
  const where = element("strong", {}, `${folderName(file)}${line ? `, line ${line}` : ""}`);
  return element("div", { className: "notice bad config-problem" }, where, message, line && element("pre", { className: "listing" }, element("span", {}, line), text));
}

async function refresh() {
  const wanted = place("servers");
  overview = await act("servers");
  const server = overview.servers.find(({ name, project }) => name === wanted.name && project === (wanted.project ?? null));
  const details = server && (await act("server-details", placeOf(server)));
  if (JSON.stringify(wanted) !== JSON.stringify(place("servers"))) return; // Another refresh is due.
  redrawEach(byId("config-problems"), overview.problems ?? [], problemNode);
  byId("all-servers").hidden = Boolean(server);
  byId("one-server").hidden = !server;
  if (server) return drawDetails(server, details);
  drawList(overview);
  if (wanted.name) setPlace("servers", {});
}

export function startServers() {
  byId("add-server").onclick = oneAtATime(() => addServer(overview));
  byId("undo").onclick = oneAtATime(() => offerUndo(overview.last_change));
  byId("tool-filter").oninput = drawTools;
  follow(["servers", "jobs", "clock"], refresh, "servers");
}
