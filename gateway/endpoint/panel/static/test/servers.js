import { act } from "../shell/api.js";
import { byId, duration, element, hint, redraw, table } from "../shell/dom.js";

const stateText = (state) => state.replace("_", " ");

export function showAlert(message) {
  byId("alert").textContent = message;
  byId("alert").hidden = !message;
}

// The list of servers, and the state, calls and log of the chosen one.
export class Servers {
  all = [];
  tools = {};
  chosen = null;
  activity = "";

  constructor(onChoose) {
    this.onChoose = onChoose;
    byId("server").onchange = () => onChoose(byId("server").value);
    byId("install").onclick = () => this.manage("install");
    byId("restart").onclick = () => this.manage("restart");
  }

  async refresh() {
    const overview = await act("overview");
    const workflows = overview.tools.workflow ? [{ name: "workflow", state: "", warnings: [] }] : [];
    this.all = [...overview.servers, ...workflows];
    this.tools = overview.tools;
    this.draw();
    await this.refreshDetails();
  }

  draw() {
    const rows = this.all.map(({ name, state }) => ({ name, state, isChosen: name === this.chosen }));
    redraw(byId("servers"), rows, () => rows.map((row) => element("li", {}, this.button(row))));
    const names = rows.map((row) => row.name);
    redraw(byId("server"), names, () => names.map((name) => element("option", { value: name }, name)));
    byId("server").value = this.chosen;

    const server = this.all.find(({ name }) => name === this.chosen);
    if (!server) return;
    const facts = [stateText(server.state), [server.package, server.version].filter(Boolean).join(" "), server.pids?.length && `process ${server.pids.join(", ")}`];
    const canRun = server.state && !["disabled", "needs_setup"].includes(server.state);
    const write = (id, text) => redraw(byId(id), text, () => (text ? [text] : []));
    write("details-title", server.name);
    write("details-facts", this.activity || facts.filter(Boolean).join(" · "));
    write("last-error", [server.last_error, ...server.warnings].filter(Boolean).join("\n"));
    byId("install").hidden = !canRun || server.installed;
    byId("restart").hidden = !canRun || !server.installed;
    write("restart", server.state === "running" ? "Restart" : "Start");
  }

  button({ name, state, isChosen }) {
    const parts = [element("span", { className: `dot ${state}` }), element("span", { className: "name" }, name), " ", hint(stateText(state), "span")];
    const button = element("button", { type: "button", ariaCurrent: String(isChosen), onclick: () => this.onChoose(name) }, ...parts);
    button.dataset.key = name;
    return button;
  }

  async refreshDetails() {
    const name = this.chosen;
    const details = name && (await act("server", { name }));
    if (!details || name !== this.chosen) return;
    const row = (call) => [
      new Date(call.time * 1000).toLocaleTimeString(),
      call.tool.slice(name.length + 1),
      duration(call.seconds * 1000),
      element("span", { className: ["ok", "cached"].includes(call.outcome) ? "good" : "bad" }, call.outcome),
    ];
    redraw(byId("calls"), details.calls, () => [details.calls.length ? table(["At", "Tool", "Took", "Outcome"], details.calls.map(row)) : hint("None yet.")]);
    const log = byId("log");
    const wasAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
    if (redraw(log, details.log, () => [details.log.join("\n") || "Empty."]) && wasAtEnd) log.scrollTop = log.scrollHeight;
  }

  async manage(action) {
    if (this.activity) return;
    const show = (activity) => {
      this.activity = activity;
      this.draw();
    };
    showAlert("");
    show("Working…");
    try {
      await act(action, { name: this.chosen }, { onProgress: ({ message }) => show(`${message}…`) });
    } catch (error) {
      if (!error.message.startsWith("consent_declined")) showAlert(error.message);
    }
    this.activity = "";
    await this.refresh();
    await this.onChoose(this.chosen, byId("tool").value);
  }
}
