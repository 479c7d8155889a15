// The calls, installs and restarts that this tab has begun. Each is a job of the gateway, and goes on whatever is shown.
import { act, Unreachable } from "../shell/api.js";
import { refreshNow } from "../shell/live.js";
import { Memory } from "./memory.js";

// Each holds one of the six connections that a browser opens to an address, and Cancel must still get one.
const MAX_AT_ONCE = 3;
const UNSURE = "Activity shows whether it ran.";

class Run {
  // "running"; "detached" while the page is not attending its job; then "done", "failed", "cancelled" or "unknown".
  state = "running";
  progress = {};

  constructor(facts, onChange) {
    Object.assign(this, facts, { onChange });
  }

  get isActive() {
    return this.state === "running" || this.state === "detached";
  }

  cancel() {
    this.controller.abort();
  }

  async attend(action, given) {
    const update = (news) => this.onChange(Object.assign(this, news));
    const onJob = (job) => update({ job });
    const onProgress = (progress) => update({ progress });
    update({ state: "running", controller: new AbortController() });
    const ending = await act(action, given, { onJob, onProgress, signal: this.controller.signal }).then(
      (reply) => ({ state: "done", reply }),
      (error) => this.#endingOf(error),
    );
    update(ending);
    if (!this.isActive) refreshNow(["servers"]);
  }

  #endingOf(error) {
    const problem = error.message;
    if (this.job && (error instanceof Unreachable || error.status === 401)) return { state: "detached" };
    if (error instanceof Unreachable) return { state: "unknown", problem: `${problem} ${UNSURE}` };
    if (problem.startsWith("That result is no longer kept")) return { state: "unknown", problem };
    return { state: problem.startsWith("cancelled:") ? "cancelled" : "failed", problem };
  }
}

// The latest run for each name.
export class Runs {
  static #all = new Set();
  #runs = new Map();
  #saved;
  #onChange;

  constructor(topic, onChange) {
    this.#saved = new Memory(topic);
    this.#onChange = onChange;
    Runs.#all.add(this.#runs);
    const unsent = { state: "unknown", problem: `The page was left just as this was sent. ${UNSURE}` };
    for (const [name, facts] of this.#saved.entries()) this.#add(name, { ...facts, ...(facts.job ? { state: "detached" } : unsent) });
  }

  get(name) {
    return this.#runs.get(name);
  }

  // Those that have not been seen to end.
  activeNames() {
    return [...this.#runs].filter(([, run]) => run.isActive && !run.wasSeen).map(([name]) => name);
  }

  start(name, action, given) {
    const running = [...Runs.#all].flatMap((runs) => [...runs.values()]).filter((run) => run.state === "running");
    if (running.length >= MAX_AT_ONCE) throw new Error(`This page runs ${MAX_AT_ONCE} things at once. Wait for one, or cancel it under Waiting.`);
    this.#add(name, { input: given.arguments, started: Date.now() }).attend(action, given);
  }

  // After a reload or a lost connection. A result that was seen before is fetched again only if its name is `shown`.
  takeUp(shown) {
    for (const [name, run] of this.#runs) {
      if (run.state === "detached" && (!run.wasSeen || name === shown)) run.attend("resume", { id: run.job });
    }
  }

  forget(name) {
    this.#runs.delete(name);
    this.#saved.delete(name);
  }

  #add(name, facts) {
    const run = new Run(facts, () => {
      if (run.wasSeen && run.state === "unknown") this.forget(name);
      else this.#save(name, run);
      this.#onChange();
    });
    this.#runs.set(name, run);
    return run;
  }

  #save(name, { job, input, started, wasSeen, isActive }) {
    const saved = this.#saved.get(name);
    const facts = { job, input, started, wasSeen: Boolean(wasSeen) || !isActive };
    if (!job && !isActive) this.#saved.delete(name);
    else if (!saved || Object.keys(facts).some((key) => facts[key] !== saved[key])) this.#saved.set(name, facts);
  }
}
