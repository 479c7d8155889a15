// The token leaves the address bar, and stays with this tab.
const linkToken = new URLSearchParams(location.search).get("token");
if (linkToken) {
  sessionStorage.setItem("token", linkToken);
  history.replaceState(null, "", location.pathname + location.hash);
}

async function act(action, given = {}, { onProgress, signal } = {}) {
  const token = sessionStorage.getItem("token");
  if (!token) throw new Error("This page needs a token. Open the link that `gateway panel` prints.");
  const headers = { "content-type": "application/json", authorization: `Bearer ${token}` };
  const response = await fetch(`panel/${action}`, { method: "POST", headers, body: JSON.stringify(given), signal }).catch(
    (error) => Promise.reject(signal?.aborted ? error : new Error("The gateway does not answer. Is it still running?")),
  );
  if (!response.ok) throw new Error((await response.json()).error.message);
  for await (const event of eventsOf(response)) {
    if (event.progress) onProgress?.(event.progress);
    else if (event.consent) await act("answer", { id: event.id, ...(await askConsent(event.consent)) });
    else if ("failed" in event) throw new Error(event.failed);
    else return event.done;
  }
  throw new Error("The gateway stopped before it answered.");
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    yield* lines.filter((line) => line.startsWith("data: ")).map((line) => parseJson(line.slice(6)));
  }
}

function askConsent(request) {
  const dialog = byId("consent");
  const size = request.size_mb ? `about ${request.size_mb} MB` : "unknown";
  const facts = { Tool: request.tool, Server: request.server, Package: request.package, Source: request.source, Size: size };
  const known = Object.entries(facts).filter(([, value]) => value);
  byId("consent-facts").replaceChildren(...known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  byId("remember").checked = false;
  byId("consent-install").onclick = () => dialog.close("install");
  byId("consent-skip").onclick = () => dialog.close("skip");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    const wasAnswered = () => dialog.returnValue !== "";
    dialog.onclose = () => resolve({ install: dialog.returnValue === "install", remember: wasAnswered() && byId("remember").checked });
  });
}
