// The list of servers, and the state, calls and log of the chosen one.
import { stateOf } from "../servers/words.js";
import { showFailure } from "../shell/controls.js";
import { byId, duration, element, hint, redraw, table } from "../shell/dom.js";
import { addressOf } from "../shell/router.js";
import { Runs } from "./runs.js";

// Workflows stand in the list like a server, but have no state.
const lookOf = (server) => (server.state ? stateOf(server) : { dot: "stopped", words: "" });
const write = (id, text) => redraw(byId(id), text, () => [text]);

export class Servers {
  #chosen = null;

  constructor(onChoose, onChange) {
    this.onChoose = onChoose;
    this.runs = new Runs("server", onChange);
    for (const action of ["install", "restart"]) byId(action).onclick = () => this.#manage(action);
  }

  // `busy` names those for which this page has a call under way.
  drawList(servers, chosen, busy) {
    for (const server of servers) this.#forgetIfSettled(server);
    const working = [...busy, ...this.runs.activeNames()];
    const rows = servers.map((server) => ({ name: server.name, ...lookOf(server), isChosen: server.name === chosen, isBusy: working.includes(server.name) }));
    redraw(byId("servers"), rows, () => rows.map((row) => element("li", {}, this.#button(row))));
  }

  #button({ name, dot, words, isChosen, isBusy }) {
    const state = isBusy ? element("span", { className: "tag" }, "Working") : hint(words, "span");
    const parts = [element("span", { className: `dot ${dot}` }), element("span", { className: "name" }, name), " ", state];
    return element("button", { type: "button", key: name, ariaCurrent: String(isChosen), onclick: () => this.onChoose(name) }, ...parts);
  }

  // `details` are its calls and its log, or null while those are on their way.
  drawChosen(server, details) {
    this.#chosen = server?.name;
    byId("details").hidden = !server;
    const error = server && (this.runs.get(server.name)?.problem ?? server.last_error);
    write("last-error", [...new Set([error, ...(server?.warnings ?? [])].filter(Boolean))].join("\n\n"));
    byId("last-error").classList.toggle("bad", Boolean(error));
    if (!server) return;
    const { name, state, installed, version, pids } = server;
    const run = this.runs.get(name);
    const isBusy = Boolean(run?.isActive);
    const facts = [lookOf(server).words, [server.package, version].filter(Boolean).join(" "), pids.length && `process ${pids.join(", ")}`];
    const canRun = state && !["disabled", "needs_setup"].includes(state);
    write("details-title", name);
    write("details-facts", isBusy ? `${run.progress.message ?? "Working"}…` : facts.filter(Boolean).join(" · "));
    write("restart", state === "running" ? "Restart" : "Start");
    Object.assign(byId("install"), { hidden: !canRun || installed, ariaBusy: String(isBusy) });
    Object.assign(byId("restart"), { hidden: !canRun || !installed, ariaBusy: String(isBusy) });
    Object.assign(byId("manage"), { hidden: !state, href: addressOf("servers", { name, project: server.project }) });
    drawDetails(name, details);
  }

  // Why an install or a start has failed stays in view only until something about the server changes.
  #forgetIfSettled({ name, state, last_error, installed, package: source }) {
    const run = this.runs.get(name);
    if (!run || (run.isActive && !run.wasSeen)) return;
    const now = JSON.stringify([state === "running", state === "needs_setup", last_error, installed, source]);
    run.endedAt ??= now;
    if (run.state !== "failed" || run.endedAt !== now || run.problem.startsWith("consent_declined")) this.runs.forget(name);
  }

  #manage(action) {
    try {
      if (!this.runs.get(this.#chosen)?.isActive) this.runs.start(this.#chosen, action, { name: this.#chosen });
    } catch (error) {
      showFailure(error);
    }
  }
}

function drawDetails(name, details) {
  const { calls, log: lines } = details ?? {};
  const row = (call) => [
    new Date(call.time * 1000).toLocaleTimeString(),
    call.tool.slice(name.length + 1),
    duration(call.seconds * 1000),
    element("span", { className: ["ok", "cached"].includes(call.outcome) ? "good" : "bad" }, call.outcome),
  ];
  redraw(byId("calls"), calls, () => [calls && (calls.length ? table(["At", "Tool", "Took", "Outcome"], calls.map(row)) : hint("None yet."))]);
  const log = byId("log");
  const wasAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
  if (redraw(log, lines, () => [lines && (lines.join("\n") || "Empty.")]) && wasAtEnd) log.scrollTop = log.scrollHeight;
}
