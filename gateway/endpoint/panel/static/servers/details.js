// One server: what can be done with it, its tools, its processes and its log.
import { act } from "../shell/api.js";
import { button, showFailure, toast } from "../shell/controls.js";
import { blank, byId, counted, element, facts, folderName, hint, redraw, redrawEach, table } from "../shell/dom.js";
import { may, refreshNow } from "../shell/live.js";
import { addressOf, openTool } from "../shell/router.js";
import { blankFields, edit, editEntry, offerRemoval, switchServer } from "./edits.js";
import { costText, memoryText, placeOf, SCOPES, stateNode, toolsText } from "./words.js";

const PERMISSIONS = { allowed: ["Allowed", "is allowed"], ask: ["Ask", "asks before each call"], hidden: ["Hidden", "is hidden"] };

// By server: what this page has begun for it, so that progress never shows under another.
const work = new Map();
const keyOf = (server) => JSON.stringify(placeOf(server));
let shown = null;

export function drawDetails(server, details) {
  if (!shown || keyOf(shown.server) !== keyOf(server)) byId("tool-filter").value = "";
  shown = { server, details };
  const { pids, megabytes, ...lasting } = server;
  redraw(byId("server-title"), [lasting, may("manage")], () => title(server));
  drawWork();

  const blanks = details.blanks ?? [];
  const isMissingValues = blanks.length > 0;
  const problems = new Set([server.problem, server.last_error, ...server.warnings].filter(Boolean));
  const notices = isMissingValues || server.state === "disabled" ? [] : [...problems];
  redrawEach(byId("server-notices"), notices, (text) => element("p", { className: text === server.last_error ? "notice bad" : "notice" }, text));
  redraw(byId("server-blanks"), [placeOf(server), blanks], () => [isMissingValues && setupForm(server, blanks)]);

  drawTools();
  redraw(byId("server-about"), [lasting, details.launch], () => [about(server, details.launch)]);
  redraw(byId("server-instances"), [details.instances, megabytes], () => [instancesNode(server, details.instances ?? [])]);
  const log = byId("server-log");
  const wasAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
  if (redraw(log, details.log, () => [details.log.join("\n") || "Nothing yet."]) && wasAtEnd) log.scrollTop = log.scrollHeight;
}

function title(server) {
  const { name, state, installed, is_remote, needs_sign_in } = server;
  const canRun = !["disabled", "needs_setup", "installing"].includes(state);
  const hasInstall = canRun && installed && server.version;
  const offer = (label, onClick, className = "needs-manage") => button(label, onClick, { className, key: label.replace("Restart", "Start") });
  const run = (action, news) => () => perform(server, action, news);
  const updated = ({ is_another, version }) => (is_another ? `Updated ${name} to ${version}.` : `${name} is up to date (${version}).`);
  const heading = element("div", { className: "heading" }, element("h1", {}, name), stateNode(server));
  return [
    element("div", {}, heading, hint(server.description)),
    canRun && !installed && offer("Install", run("install", () => `Installed ${name}.`), "primary needs-change"),
    canRun && is_remote && offer("Sign in", run("sign-in", () => `Signed in to ${name}.`), needs_sign_in ? "primary needs-manage" : "needs-manage"),
    canRun && is_remote && !needs_sign_in && offer("Sign out", run("sign-out", () => `Signed out of ${name}.`)),
    canRun && installed && offer(state === "running" ? "Restart" : "Start", run("restart", () => `${name} is running.`), "needs-change"),
    hasInstall && offer("Update", run("update", updated)),
    hasInstall && server.previous_version !== null && offer("Roll back", run("roll-back", ({ version }) => `Rolled ${name} back to ${version}.`)),
    server.can_test && offer("Test", () => openTool(name), ""),
    offer("Edit", () => editEntry(server)),
    offer(state === "disabled" ? "Switch on" : "Switch off", () => switchServer(server)),
    offer("Remove", () => offerRemoval(server), "danger needs-manage"),
  ];
}

async function perform(server, action, news) {
  if (work.has(keyOf(server))) return toast(`${server.name} is still busy. Its job can be cancelled under Waiting.`);
  const onProgress = ({ message }) => {
    work.set(keyOf(server), `${message ?? "Working"}…`);
    drawWork();
  };
  onProgress({});
  try {
    toast(news(await act(action, placeOf(server), { onProgress })));
  } catch (error) {
    // A failed start shows on the server's page, and unlike a toast that goes away once it is mended.
    const isOnPage = error.message.startsWith("start_failed") && action !== "sign-in" && byId("one-server").checkVisibility() && keyOf(shown.server) === keyOf(server);
    if (!isOnPage && !error.message.startsWith("consent_declined")) throw error;
  } finally {
    work.delete(keyOf(server));
    drawWork();
    refreshNow(["servers"]);
  }
}

function drawWork() {
  const text = work.get(keyOf(shown.server));
  Object.assign(byId("server-work"), { hidden: !text, textContent: text ?? "" });
}

function setupForm(server, blanks) {
  const fields = blankFields(blanks);
  const save = () => edit("fill-in", { ...placeOf(server), values: fields.read() }, `Saved the values of ${server.name}.`);
  return element(
    "form",
    { className: "card", onsubmit: (event) => event.preventDefault() },
    element("div", { className: "bar" }, element("h2", {}, `It needs ${blanks.length === 1 ? "this value" : "these values"} to start`)),
    element("div", { className: "body" }, ...fields.nodes),
    element("div", { className: "bar foot" }, button("Save", save, { type: "submit", className: "primary" })),
  );
}

export function drawTools() {
  const { server, details } = shown;
  const filter = byId("tool-filter").value.trim().toLowerCase();
  const tools = details.tools.filter(({ name, description }) => `${name} ${description}`.toLowerCase().includes(filter));
  const owner = { ...placeOf(server), can_test: server.can_test };
  redrawEach(byId("server-tools"), tools.map((tool) => ({ owner, tool })), toolRow);
  const reason = filter ? "None fits the filter." : server.state === "disabled" ? "Switch the server on to see them." : "They show once it has started.";
  redraw(byId("no-tools"), [tools.length, reason], () => [!tools.length && blank("No tools to show", reason)]);
}

function toolRow({ owner, tool }) {
  const { name, effect, permission } = tool;
  const choice = ([wanted, [label, outcome]]) => {
    const set = () => edit("set-permission", { ...placeOf(owner), tool: name, permission: wanted }, `${owner.name}.${name} ${outcome}.`);
    return button(label, set, { ariaPressed: String(wanted === permission), disabled: !may("manage"), key: `${wanted} ${name}` });
  };
  const code = element("code", {}, name);
  const heading = owner.can_test && permission !== "hidden" ? element("a", { href: addressOf("test", { server: owner.name, tool: name }) }, code) : code;
  const mark = effect && element("span", { className: `tag ${effect}` }, effect);
  return element(
    "li",
    { className: permission },
    element("div", { className: "about" }, element("div", { className: "row" }, heading, mark, hint(counted(tool.tokens, "token"), "span")), hint(tool.description)),
    element("div", { className: "segments", role: "group", ariaLabel: name }, ...Object.entries(PERMISSIONS).map(choice)),
  );
}

function about(server, launch) {
  const options = Object.entries(SCOPES).map(([value, label]) => element("option", { value, selected: value === server.scope }, label));
  const onchange = () =>
    edit("set-scope", { ...placeOf(server), scope: scope.value }, `Changed who shares ${server.name}.`).catch((error) => {
      scope.value = server.scope;
      showFailure(error);
    });
  const scope = element("select", { ariaLabel: "One process for", disabled: !may("manage"), onchange, key: "scope" }, ...options);
  return facts({
    [server.is_remote ? "Address" : "Runs"]: launch !== server.package && launch && element("code", {}, launch),
    Package: server.package,
    Version: server.version && server.previous_version ? `${server.version} (before: ${server.previous_version})` : server.version,
    Project: server.project ?? "All",
    "One process for": scope,
    "In context": [toolsText(server), costText(server)].filter(Boolean).join(" · "),
  });
}

function instancesNode({ pids, megabytes }, instances) {
  const memory = (pid) => (pid in megabytes ? memoryText(megabytes[pid]) : "");
  const served = (clients) => clients.map(({ name, project }) => `${name || "a client"}${project ? ` in ${folderName(project)}` : ""}`).join(", ");
  const own = instances.map(({ pid, state, clients }) => [String(pid ?? (state === "running" ? "remote" : state)), served(clients) || "No call yet", memory(pid)]);
  const others = pids.filter((pid) => !instances.some((one) => one.pid === pid)).map((pid) => [String(pid), "Another gateway", memory(pid)]);
  return own.length || others.length ? table(["Process", "Serves", "Memory"], [...own, ...others]) : hint("None is running.");
}
