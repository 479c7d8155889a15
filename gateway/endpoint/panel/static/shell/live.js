// Keeps the screens current from one stream of events, and says so when it cannot.
import { eventsOf, Refused, setToken, Unreachable } from "./api.js";
import { showFailure } from "./controls.js";
import { byId, element, redraw } from "./dom.js";
import { isShown, onNavigation } from "./router.js";

const RETRY_MS = 1000;
const HIDDEN_TAB_MS = 5000;
// The gateway sends something every few seconds, so a longer silence means that the connection is lost.
const SILENCE_MS = 20_000;
const LOOKS = { live: ["running", "Live"], stopped: ["failed", "Not connected"], locked: ["needs_setup", "Locked"] };

const followers = [];
let wake = () => {};

// Runs `refresh` when one of the topics has changed, when the address changes, and after a lost connection.
// With `screen`, it runs only while that is shown. It never runs twice at once.
export function follow(topics, refresh, screen) {
  followers.push({ topics, refresh, screen, isRunning: false, isDue: false, lastFailure: null });
}

// `right` is "change" or "manage". For markup, there are the classes `needs-change` and `needs-manage`.
export const may = (right) => document.body.classList.contains(`may-${right}`);

// Acts as if these topics had changed, or all of them.
export function refreshNow(topics) {
  if (document.body.dataset.connection !== "live") return;
  const isConcerned = (follower) => !topics || follower.topics.some((topic) => topics.includes(topic));
  for (const follower of followers) if (isConcerned(follower) && (!follower.screen || isShown(follower.screen))) run(follower);
}

async function run(follower) {
  follower.isDue = true;
  if (follower.isRunning) return;
  follower.isRunning = true;
  while (follower.isDue) {
    follower.isDue = false;
    try {
      await follower.refresh();
      follower.lastFailure = null;
    } catch (error) {
      const isShownByStream = error instanceof Unreachable || error.status === 401;
      if (!isShownByStream && error.message !== follower.lastFailure) showFailure(error);
      follower.lastFailure = error.message;
    }
  }
  follower.isRunning = false;
}

export async function stayConnected() {
  onNavigation(() => refreshNow());
  document.addEventListener("visibilitychange", () => wake());
  byId("locked").onsubmit = (event) => {
    event.preventDefault();
    const given = byId("token").value.trim();
    setToken(URL.parse(given)?.searchParams.get("token") ?? given);
    byId("token").value = "";
    wake();
  };
  for (;;) {
    const pause = await listen().catch(explainFailure);
    await new Promise((resolve) => {
      wake = resolve;
      if (pause !== null) setTimeout(resolve, pause);
    });
  }
}

// Returns when the stream has ended, with how long to wait before the next.
async function listen() {
  const stream = new AbortController();
  let silence = setTimeout(() => stream.abort(), SILENCE_MS);
  let isFirst = true;
  try {
    for await (const { rights, changed } of eventsOf("events", {}, stream.signal)) {
      clearTimeout(silence);
      silence = setTimeout(() => stream.abort(), SILENCE_MS);
      for (const [right, isHeld] of Object.entries(rights ?? {})) document.body.classList.toggle(`may-${right}`, isHeld);
      showConnection("live");
      refreshNow(isFirst ? null : (changed ?? []));
      isFirst = false;
      // A browser opens only six connections to one address, so a tab that is out of sight holds none.
      if (document.hidden) return HIDDEN_TAB_MS;
    }
    return isFirst ? RETRY_MS : 0;
  } finally {
    clearTimeout(silence);
    stream.abort();
  }
}

// Gives how long to wait before trying again, or null to wait for another token.
function explainFailure(error) {
  const isLocked = error instanceof Refused && [401, 403].includes(error.status);
  byId("locked-reason").textContent = isLocked ? error.message : "";
  showConnection(isLocked ? "locked" : "stopped");
  return isLocked ? null : RETRY_MS;
}

function showConnection(state) {
  const [dot, text] = LOOKS[state];
  document.body.dataset.connection = state;
  redraw(byId("connection"), state, () => [element("span", { className: `dot ${dot}` }), text]);
}
