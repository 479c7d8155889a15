// The popup's two views, and its connection to the gateway.

import { ping } from "../gateway.js";
import { load, save } from "../saved.js";
import { $, action, showProblem } from "./dom.js";
import { detached, tabId } from "./tab.js";
import { focusNextStep, listTemplates } from "./templates.js";

const VIEWS = ["extract", "settings"];
const PING_EVERY_MS = 3_000;

function show(shown) {
  for (const view of VIEWS) {
    $(view).hidden = view !== shown;
    $(`${view}-tab`).ariaSelected = view === shown;
    $(`${view}-tab`).tabIndex = view === shown ? 0 : -1;
  }
}

function showStatus(state, label) {
  $("status").dataset.state = state;
  if ($("status").textContent !== label) $("status").textContent = label; // Or a screen reader repeats it.
}

/** Green means that the templates server answered to this token, which /health alone does not show. */
async function connect() {
  try {
    await ping();
    await listTemplates();
    showStatus("good", "Connected");
    showProblem("");
    return true;
  } catch (error) {
    showFailure(error);
    return false;
  }
}

function showFailure(error) {
  if ($("status").textContent !== error.label) showProblem(error.message);
  showStatus("bad", error.label ?? "Failed");
}

async function keepWatching() {
  const { state } = $("status").dataset;
  if (state === "good") await ping().catch(showFailure);
  else if (state === "bad") await connect();
  setTimeout(keepWatching, PING_EVERY_MS);
}

async function open() {
  showStatus("waiting", "Connecting…");
  if (!(await connect())) return show("settings");
  show("extract");
  focusNextStep();
}

/** Takes `localhost:8766`, and the /mcp address that the gateway prints for clients. */
function baseUrl(text) {
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  if (!/^https?:$/.test(url?.protocol)) throw new Error("Write the server URL as in `http://127.0.0.1:8766`.");
  return url.origin + url.pathname.replace(/(\/mcp)?\/*$/, "");
}

$("connection").onsubmit = action(async () => {
  const token = $("token").value.trim().replace(/^Bearer\s+/i, "");
  if (/[^!-~]/.test(token)) throw new Error("That is not a token. Paste the output of `gateway token` alone.");
  $("url").value = baseUrl($("url").value.trim());
  await save("connection", { url: $("url").value, token });
  await open();
});

for (const [index, view] of VIEWS.entries()) {
  $(`${view}-tab`).onclick = () => show(view);
  $(`${view}-tab`).onkeydown = ({ key }) => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    show(VIEWS[1 - index]);
    $(`${VIEWS[1 - index]}-tab`).focus();
  };
}

document.body.classList.toggle("detached", detached);
$("detach").href = `?tab=${tabId}`;
const connection = await load("connection");
if (connection) {
  $("url").value = connection.url;
  $("token").value = connection.token;
  await open();
} else {
  showStatus("waiting", "Not set up");
  show("settings");
  $("token").focus();
}
keepWatching();
