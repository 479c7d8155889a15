import { act } from "../shell/api.js";
import { byId, duration, element, hint, isObject, parseJson } from "../shell/dom.js";
import { SchemaForm } from "./form.js";
import { outputNodes, progressNodes } from "./output.js";
import { showAlert } from "./servers.js";

// The chosen tool: its form, its last call, and its examples.
export class Tester {
  tool = null;
  last = null;
  running = null;

  constructor(onCalled) {
    this.onCalled = onCalled;
    byId("input").onsubmit = (event) => {
      event.preventDefault();
      this.running ? this.running.abort() : this.execute();
    };
    byId("clear").onclick = () => this.clear();
    byId("save").onclick = () => this.save();
    byId("raw-input").onchange = () => this.switchInput();
    byId("raw-output").onchange = () => this.last && this.showOutput();
  }

  async show(name) {
    this.wanted = name;
    const tool = name ? await act("tool", { name }) : null;
    if (this.wanted !== name) return;
    const isNew = tool?.name !== this.tool?.name;
    this.tool = tool;
    byId("bench").hidden = !tool;
    byId("description").textContent = tool ? tool.description : "This server's tools are not known yet.";
    byId("badges").replaceChildren(...(tool ? badgesOf(tool) : []).map((text) => element("span", {}, text)));
    if (!tool) return;
    byId("examples").replaceChildren(...tool.examples.flatMap((example, index) => this.exampleButtons(example, index)));
    if (!isNew) return;
    this.form = new SchemaForm(tool.input_schema);
    byId("fields").replaceChildren(...this.form.nodes);
    this.clear();
  }

  exampleButtons({ input }, index) {
    const shipped = this.tool.examples.length - this.tool.saved;
    const name = index < shipped ? `Example ${index + 1}` : `Saved ${index + 1 - shipped}`;
    const load = element("button", { type: "button", onclick: () => this.fill(input ?? {}) }, name);
    const remove = element("button", { type: "button", ariaLabel: `Remove ${name}`, onclick: () => this.change("remove-example", { input }) }, "×");
    return index < shipped ? [load] : [load, remove];
  }

  fill(values) {
    this.form.fill(values);
    byId("json").value = JSON.stringify(values, null, 2);
    byId("input-problem").textContent = "";
  }

  clear() {
    this.running?.abort();
    this.running = this.last = null;
    this.fill({});
    this.showState([element("p", { className: "hint empty" }, "Execute the tool to see its output.")], []);
  }

  // Null if they cannot be read, which the form then says.
  readArguments(isRaw, complete) {
    byId("input-problem").textContent = "";
    try {
      const values = isRaw ? parseJson(byId("json").value || "{}") : this.form.read({ complete });
      if (!isObject(values)) throw new Error("The arguments must be one JSON object.");
      return values;
    } catch (error) {
      byId("input-problem").textContent = error.message;
      return null;
    }
  }

  switchInput() {
    const toggle = byId("raw-input");
    const values = this.readArguments(!toggle.checked, false);
    if (values) this.fill(values);
    else toggle.checked = !toggle.checked;
    byId("json").hidden = !toggle.checked;
    byId("fields").hidden = toggle.checked;
  }

  async execute() {
    const input = this.tool && !this.running && this.readArguments(byId("raw-input").checked, true);
    if (!input) return;
    const running = new AbortController();
    this.running = running;
    const onProgress = (progress) => this.showState(progressNodes(progress), []);
    this.last = null;
    onProgress();
    const reply = await act("call", { name: this.tool.name, arguments: input }, { onProgress, signal: running.signal }).catch((error) => ({
      result: { isError: true, content: [{ type: "text", text: running.signal.aborted ? "Cancelled." : error.message }] },
    }));
    if (this.running !== running) return;
    this.running = null;
    this.last = { input, ...reply };
    this.showOutput();
    this.onCalled();
  }

  showOutput() {
    const { result, milliseconds } = this.last;
    const status = element("span", { className: result.isError ? "bad" : "good" }, result.isError ? "✕ Failed" : "✓ Success");
    const time = milliseconds != null && hint(`Execution time: ${duration(milliseconds)}`, "span");
    const cached = result._meta?.["gateway/cached"] && hint("from the cache", "span");
    this.showState(outputNodes(this.last, { raw: byId("raw-output").checked }), [status, time, cached].filter(Boolean));
  }

  showState(output, outcome) {
    byId("output").replaceChildren(...output);
    byId("outcome").replaceChildren(...outcome);
    byId("execute").textContent = this.running ? "Cancel" : "Execute Tool";
    byId("save").disabled = !this.last || Boolean(this.last.result.isError);
  }

  async save() {
    if (await this.change("save-example", { input: this.last.input, output: this.last.value })) {
      byId("outcome").querySelector(".saved")?.remove();
      byId("outcome").append(element("span", { className: "hint saved" }, "Saved as an example"));
    }
  }

  async change(action, given) {
    showAlert("");
    try {
      await act(action, { name: this.tool.name, ...given });
      await this.show(this.tool.name);
      return true;
    } catch (error) {
      showAlert(error.message);
      return false;
    }
  }
}

function badgesOf({ category, annotations, cost, requires_auth, rate_limit }) {
  const effect = annotations.readOnlyHint ? "read-only" : annotations.destructiveHint ? "destructive" : "";
  const time = cost?.time_ms && `about ${duration(cost.time_ms)}`;
  return [category, effect, annotations.openWorldHint && "open world", time, requires_auth && "needs credentials", rate_limit].filter(Boolean);
}
