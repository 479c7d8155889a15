// The Input and Output cards. Every tool has a draft and a last run of its own, which wait while another is shown.
import { act } from "../shell/api.js";
import { button, oneAtATime, showFailure, toast } from "../shell/controls.js";
import { byId, element, hint, redraw } from "../shell/dom.js";
import { may, refreshNow } from "../shell/live.js";
import { ToolForm } from "./form.js";
import { Memory } from "./memory.js";
import { outcomeNodes, outputNodes } from "./output.js";
import { Runs } from "./runs.js";
import { ScriptForm } from "./script.js";

export const SCRIPT = "gateway.run_script";

export class Bench {
  // The ids of the jobs that wait for an answer.
  asking = [];
  #drafts = new Memory("draft");
  #forms = { tool: new ToolForm((change) => this.#keepDraft(change)), script: new ScriptForm() };
  #name = null;
  #tool = null;
  #formFor = null;
  #marked = null;
  #isRefused = false;

  constructor(onChange) {
    this.runs = new Runs("call", onChange);
    byId("input").onsubmit = (event) => {
      event.preventDefault();
      this.execute();
    };
    byId("input-body").oninput = () => this.#keepDraft({ isEdit: true });
    byId("cancel").onclick = () => this.#run.cancel();
    byId("clear").onclick = () => this.#clear();
    byId("save").onclick = oneAtATime(() => this.#save());
    byId("raw-output").onchange = () => this.#draw();
  }

  get #run() {
    return this.runs.get(this.#name);
  }

  get #form() {
    return this.#name === SCRIPT ? this.#forms.script : this.#forms.tool;
  }

  // Whether there is anything of this tool's that someone would miss.
  holds(name) {
    return Boolean(this.#drafts.get(name) || this.runs.get(name));
  }

  // `tool` is its description, or null while that is on its way.
  show(name, tool, { canRun }) {
    const formFor = tool && JSON.stringify([name, tool.input_schema]);
    const isScript = name === SCRIPT;
    if (name !== this.#name) this.#isRefused = false;
    this.#name = name;
    this.#tool = tool;
    byId("tool-input").hidden = isScript || !tool;
    byId("script-input").hidden = !isScript || !tool;
    byId("raw-input-toggle").hidden = byId("save").hidden = isScript;
    byId("raw-input").disabled = byId("clear").disabled = !tool;
    byId("execute").disabled = !tool || !canRun;
    redraw(byId("input-title"), isScript, () => [isScript ? "Script" : "Input Parameters"]);
    redraw(byId("execute"), isScript, () => [isScript ? "Run Script" : "Execute Tool"]);
    if (tool && formFor !== this.#formFor) {
      this.#form.show(tool.input_schema, this.#drafts.get(name));
      this.#marked = null;
      this.#isRefused = false;
    }
    this.#formFor = formFor;
    const { examples = [], saved = 0 } = tool ?? {};
    const inputs = examples.map(({ input }) => input);
    redraw(byId("examples"), [inputs, saved, may("change")], () => inputs.flatMap((input, index) => this.#exampleButtons(input, index, inputs.length - saved)));
    this.#draw();
  }

  fill(values) {
    this.#form.fill(values);
    this.#keepDraft({ isEdit: true });
  }

  execute() {
    if (byId("execute").disabled || byId("bench").hidden || this.#run?.isActive) return;
    const values = this.#form.read();
    this.#isRefused = !values;
    if (values) this.#send(values);
    else this.#revealInvalid().focus();
    this.#draw();
  }

  #send(values) {
    try {
      this.runs.start(this.#name, "call", { name: this.#name, arguments: values });
    } catch (error) {
      return showFailure(error);
    }
    this.#drafts.set(this.#name, this.#form.draft());
    const isStacked = byId("output-card").offsetTop > byId("input").offsetTop;
    if (isStacked) byId("output-card").scrollIntoView({ block: "nearest" });
  }

  #revealInvalid() {
    const control = this.#firstInvalid();
    control?.closest(".field").scrollIntoView({ block: "nearest" });
    return control;
  }

  #firstInvalid() {
    return [...byId("input").querySelectorAll("[aria-invalid]")].find((control) => control.checkVisibility());
  }

  #keepDraft({ isEdit }) {
    this.#drafts.set(this.#name, { ...this.#form.draft(), isEdited: isEdit || this.#drafts.get(this.#name)?.isEdited });
    this.#isRefused &&= Boolean(this.#firstInvalid());
    this.#draw();
  }

  #clear() {
    this.#form.fill({});
    if (!this.#run?.isActive) this.runs.forget(this.#name);
    this.#keepDraft({ isEdit: true });
  }

  #draw() {
    const run = this.#run;
    const isOutdated = Boolean(run && !run.isActive && (this.#isRefused || this.#drafts.get(this.#name)?.isEdited));
    const view = { isRaw: byId("raw-output").checked, isScript: this.#name === SCRIPT, isAsking: Boolean(run?.isActive) && this.asking.includes(run.job) };
    const state = [this.#name, run?.started, run?.state];
    redraw(byId("output"), [state, view, run?.progress], () => outputNodes(run, this.#name, view));
    byId("outdated").hidden = !isOutdated;
    redraw(byId("outcome"), [state, isOutdated, this.#isRefused], () => {
      if (this.#isRefused) return [element("strong", { className: "bad" }, "✕ Not sent"), hint("Correct what is marked in the input.", "span")];
      return outcomeNodes(run, { isOutdated });
    });
    const canCancel = run?.state === "running";
    if (!canCancel && document.activeElement === byId("cancel")) byId("execute").focus();
    byId("cancel").hidden = !canCancel;
    byId("execute").ariaBusy = run?.isActive ? "true" : null;
    byId("save").disabled = !run?.reply || Boolean(run.reply.result.isError);
    if (this.#tool && run?.reply && !isOutdated && this.#marked !== run) {
      this.#marked = run;
      this.#form.mark(run.reply);
      this.#revealInvalid();
    }
  }

  #exampleButtons(input, index, shipped) {
    const label = index < shipped ? `Example ${index + 1}` : `Saved ${index + 1 - shipped}`;
    const load = button(label, () => this.fill(input ?? {}), { key: label });
    const remove = button("×", () => this.#change("remove-example", { input }), { ariaLabel: `Remove ${label}` });
    return [element("span", {}, load, index >= shipped && may("change") && remove)];
  }

  async #save() {
    await this.#change("save-example", { input: this.#run.input, output: this.#run.reply.value });
    toast("Saved as an example. Models now see it in the tool's description.");
  }

  async #change(action, given) {
    await act(action, { name: this.#name, ...given });
    refreshNow(["servers"]);
  }
}
