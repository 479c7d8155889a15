// Talking to the gateway.
import { dialog } from "./controls.js";
import { element, facts, hint, parseJson } from "./dom.js";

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

// Runs one of the actions in the gateway's `panel/screens/`, and gives its result.
export async function act(action, given = {}, { onProgress, signal } = {}) {
  for await (const event of eventsOf(action, given, signal)) {
    if (event.progress) onProgress?.(event.progress);
    else if (event.consent) await act("answer", { id: event.id, ...(await askConsent(event.consent)) });
    else if ("failed" in event) throw new Error(event.failed);
    else return event.done;
  }
  throw new Unreachable("The gateway stopped before it answered.");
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

async function askConsent(request) {
  const size = request.size_mb ? `about ${request.size_mb} MB` : "unknown";
  const remember = element("input", { type: "checkbox" });
  const answer = (install) => () => ({ install, remember: remember.checked });
  return dialog({
    title: "Install this server?",
    body: [
      hint("It will be downloaded, and will run with your rights."),
      facts({ Tool: request.tool, Server: request.server, Package: request.package, Source: request.source, Size: size }),
      element("label", { className: "toggle" }, remember, "Remember my choice"),
    ],
    choices: { Skip: answer(false), "Download and install": answer(true) },
  });
}
