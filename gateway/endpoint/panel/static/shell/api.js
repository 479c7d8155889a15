// Talking to the gateway.
import { dialog, showFailure, toast } from "./controls.js";
import { parseJson } from "./dom.js";
import { questionParts } from "./questions.js";

export class Unreachable extends Error {}

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// The token leaves the address bar, and stays with this tab.
const linkToken = new URLSearchParams(location.search).get("token");
if (linkToken) {
  setToken(linkToken);
  history.replaceState(null, "", location.pathname + location.hash);
}

export function setToken(token) {
  sessionStorage.setItem("token", token);
}

// Runs one of the actions in the gateway's `panel/screens/`, and gives its result. Its questions open as dialogs.
//
// An action that runs as a job goes on when the page is left. `onJob` gets its id, with which `act("resume", { id })`
// gives its progress, questions and result after a reload. Aborting `signal` cancels the job.
export async function act(action, given = {}, { onProgress, onJob, signal } = {}) {
  const dialogs = new Map();
  try {
    // The stream is read even after an abort, since only it can tell which job to cancel, and whether that came in time.
    for await (const event of eventsOf(action, given)) {
      if (event.progress) onProgress?.(event.progress);
      else if (event.job) watchJob(event.job, onJob, signal);
      else if (event.kind) dialogs.set(event.id, ask(event));
      else if (event.closed) dialogs.get(event.id)?.abort();
      else if ("failed" in event) throw new Error(event.failed);
      else return event.done;
    }
  } finally {
    for (const open of dialogs.values()) open.abort();
  }
  throw new Unreachable("The gateway stopped before it answered.");
}

function watchJob(id, onJob, signal) {
  const cancel = () => act("cancel", { id }).catch(showFailure);
  onJob?.(id);
  if (signal?.aborted) cancel();
  else signal?.addEventListener("abort", cancel);
}

// Gives the controller that takes the dialog away. Escape only puts it aside: the question stays under Waiting.
function ask(question) {
  const controller = new AbortController();
  const parts = questionParts(question, (reply) => act("answer", { id: question.id, ...reply }));
  dialog({ ...parts, signal: controller.signal }).then((answered) => {
    if (!answered && !controller.signal.aborted) toast("The question is still open, under Waiting.");
  });
  return controller;
}

export async function* eventsOf(action, given, signal) {
  const token = sessionStorage.getItem("token") ?? "";
  if (!/^[ -~]+$/.test(token)) throw new Refused(401, token ? "That token is not valid." : "This tab has none.");
  const lost = (text) => (error) => Promise.reject(signal?.aborted ? error : new Unreachable(text));
  const headers = { "content-type": "application/json", authorization: `Bearer ${token}` };
  const request = { method: "POST", headers, body: JSON.stringify(given), signal };
  const response = await fetch(`panel/${action}`, request).catch(lost("The gateway does not answer. Is it still running?"));
  if (!response.ok) {
    const refusal = await response.json().catch(lost(`Something in front of the gateway answered with the status ${response.status}.`));
    throw new Refused(response.status, response.status === 401 ? "Its token is wrong, has expired or was revoked." : refusal.error?.message);
  }
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const next = () => reader.read().catch(lost("The gateway stopped before it answered."));
  let unfinished = "";
  for (let chunk = await next(); !chunk.done; chunk = await next()) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    yield* lines.filter((line) => line.startsWith("data: ")).map((line) => parseJson(line.slice(6)));
  }
}
