// All servers by project, what they cost in all, and the connected clients.
import { button } from "../shell/controls.js";
import { blank, byId, counted, element, folderName, hint, redraw, redrawEach } from "../shell/dom.js";
import { addressOf } from "../shell/router.js";
import { switchServer } from "./edits.js";
import { costText, megabytesOf, memoryText, placeOf, SCOPES, stateNode, stateOf, sum, toolsText } from "./words.js";

const cell = (className, main, more) => element("div", { className }, main, more && hint(more, "span"));

export function drawList({ servers, clients, config, home, last_change }) {
  const brief = (path) => (path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path);
  redraw(byId("config-path"), config, () => [config ? brief(config) : clients && "The built-in config. Your first change makes a copy of your own."]);
  byId("undo").hidden = !last_change;
  redrawEach(byId("totals"), totals(servers, clients), ([name, figure, more]) => element("li", { className: "card" }, element("h3", {}, name), element("strong", {}, figure), hint(more)));

  const groups = Map.groupBy(servers, ({ project }) => project);
  const folders = [...new Set([null, ...groups.keys()])].filter((folder) => groups.has(folder) || !servers.length);
  redrawEach(byId("server-groups"), folders.map((folder) => ({ folder, isEmpty: !servers.length })), ({ folder, isEmpty }) => group(folder && brief(folder), isEmpty));
  folders.forEach((folder, index) => {
    redrawEach(byId("server-groups").children[index].querySelector("ul"), groups.get(folder) ?? [], serverRow);
  });

  const nobody = blank("No client is connected", "Run gateway connect in a terminal to add the gateway to one.");
  redraw(byId("clients"), clients, () => [clients?.length ? element("ul", { className: "rows clients" }, ...clients.map((client) => clientRow(client, brief))) : nobody]);
}

function totals(servers, clients) {
  const running = servers.filter(({ state }) => state === "running");
  const listed = servers.filter(({ is_listed, project }) => is_listed && !project);
  const processes = sum(servers.map(({ pids }) => pids.length));
  const all = [
    ["Running", `${running.length} of ${servers.length}`, "Each starts when called"],
    ["Memory", memoryText(sum(servers.map(megabytesOf))), `in ${processes} ${processes === 1 ? "process" : "processes"}`],
    ["Context", sum(listed.map(({ tokens }) => tokens ?? 0)).toLocaleString("en"), `tokens, for ${counted(sum(listed.map(({ tools }) => tools ?? 0)), "tool")}`],
  ];
  return clients ? [...all, ["Clients", String(clients.length), "connected now"]] : all;
}

function group(folder, isEmpty) {
  const title = folder ? `Project ${folderName(folder)}` : "For every project";
  return element(
    "section",
    { className: "card", ariaLabel: title },
    element("div", { className: "bar" }, element("h2", {}, title), folder && hint(folder)),
    element("ul", { className: "rows servers" }),
    isEmpty && blank("No servers yet", "Add one here, or bring those of your clients with gateway import."),
  );
}

function serverRow(server) {
  const { name, state, description, pids } = server;
  const link = element("a", { className: "name", href: addressOf("servers", placeOf(server)), key: `open ${name}` }, name);
  const toggle = { className: "switch needs-manage", role: "switch", ariaChecked: String(state !== "disabled"), ariaLabel: name, key: `switch ${name}` };
  return element(
    "li",
    { className: state === "disabled" ? "off" : "" },
    cell("", link, description || server.package),
    cell("", stateNode(server), stateOf(server).more),
    cell("scope", SCOPES[server.scope], server.scope === "user" ? "share one" : "has its own"),
    cell("cost", toolsText(server), costText(server)),
    cell("memory", pids.length > 0 && memoryText(megabytesOf(server))),
    button("", () => switchServer(server), toggle),
  );
}

function clientRow({ name, project, servers, tools, tokens }, brief) {
  return element(
    "li",
    {},
    cell("", element("span", { className: "name" }, name || "No name given"), project && brief(project)),
    cell("uses", servers.length ? `Uses ${servers.join(", ")}` : hint("No server runs for it", "span")),
    cell("cost", counted(tools, "tool"), counted(tokens, "token")),
  );
}
