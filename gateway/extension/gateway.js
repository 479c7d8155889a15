// Calls the templates server through the gateway's HTTP routes.

import { load } from "./saved.js";

const SERVER_NAMES = ["templates", "plugin"];
const UNKNOWN_TOOL = -32602;
const PING_MS = 4_000;
const CALL_MS = 120_000;

export class GatewayError extends Error {
  /** `label` is short enough to stand beside the status dot. */
  constructor(label, message) {
    super(message);
    this.label = label;
  }
}

export async function ping() {
  const reply = await request("/health", {}, PING_MS);
  if (reply.status !== "ok") throw notAGateway();
}

/** A tool's value. */
export async function call(tool, args = {}) {
  const { token } = await load("connection", {});
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  for (const server of SERVER_NAMES) {
    const body = JSON.stringify({ name: `${server}.${tool}`, arguments: args });
    const { result, error } = await request("/mcp/tools/call", { method: "POST", headers, body }, CALL_MS);
    if (error?.code === UNKNOWN_TOOL) continue;
    if (!result) throw error?.message ? new GatewayError("Refused", error.message) : notAGateway();
    if (result.isError) throw new GatewayError("Not ready", result.structuredContent?.message ?? result.content[0].text);
    return result.structuredContent;
  }
  const advice = "Run `gateway servers add templates`.";
  throw new GatewayError("Not ready", `The gateway has no server called templates or plugin. ${advice}`);
}

async function request(path, options, milliseconds) {
  const { url } = await load("connection", {});
  if (!url) throw new GatewayError("Not set up", "Enter the gateway's address and token in Settings.");
  let response;
  try {
    const signal = AbortSignal.timeout(milliseconds);
    response = await fetch(url + path, { ...options, signal, cache: "no-store", credentials: "omit" });
  } catch {
    const advice = "Start the gateway with `gateway serve --transport http`, or check Settings.";
    throw new GatewayError("Offline", `No answer from ${url}. ${advice}`);
  }
  if (response.status === 401) {
    throw new GatewayError("Token refused", "The token was refused. Paste the output of `gateway token` in Settings.");
  }
  return (await response.json().catch(() => null)) ?? Promise.reject(notAGateway());
}

function notAGateway() {
  return new GatewayError("Not a gateway", "Something else answers at this address. Check it in Settings.");
}
