// How the screen speaks of a server.
import { counted, element } from "../shell/dom.js";

// For each state: the words for it, and what follows from it.
const STATES = {
  disabled: ["Switched off", ""],
  needs_setup: ["Needs setup", "It cannot start yet"],
  not_installed: ["Not installed", "Asks at its first call"],
  installing: ["Installing", ""],
  stopped: ["Ready", "Starts when called"],
  starting: ["Starting", ""],
  running: ["Running", ""],
  stopping: ["Stopping", ""],
  backoff: ["Crashed", "The next call tries again"],
  failed: ["Keeps crashing", "See its log"],
};

export const SCOPES = { client: "Each client", project: "Each project", user: "All clients" };

export function stateOf({ state, needs_sign_in, last_error, pids }) {
  const isAtRest = ["stopped", "backoff", "failed"].includes(state);
  if (isAtRest && needs_sign_in) return { dot: "needs_setup", words: "Needs sign-in", more: "" };
  if (state === "stopped" && last_error) return { dot: "failed", words: "Failed last time", more: "The next call tries again" };
  const [words, more] = STATES[state];
  return { dot: state, words, more: pids.length > 1 ? `${pids.length} processes` : more };
}

export function stateNode(server) {
  const { dot, words } = stateOf(server);
  return element("span", { className: "state" }, element("span", { className: `dot ${dot}` }), words);
}

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const megabytesOf = (server) => sum(Object.values(server.megabytes));
export const memoryText = (megabytes) => (megabytes < 1000 ? `${megabytes} MB` : `${(megabytes / 1000).toFixed(1)} GB`);
export const toolsText = ({ tools }) => (tools === null ? "" : counted(tools, "tool"));
export const costText = ({ tokens, is_listed }) => (!tokens ? "" : is_listed ? counted(tokens, "token") : "Found by search");

// What names a server in an action or an address.
export const placeOf = ({ name, project }) => ({ name, project: project ?? null });
