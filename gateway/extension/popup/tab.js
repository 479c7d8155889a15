// The page that the popup was opened on.

const PAGE_SCRIPTS = ["selectors", "readings", "snapshot", "preview", "overlay", "recorder"];
const OVERLAY_STYLES = ["../theme.css", "../page/overlay.css"];

const named = new URLSearchParams(location.search).get("tab");

/** Whether the popup is shown in a tab of its own. */
export const detached = named !== null;
export const tabId = detached ? Number(named) : (await chrome.tabs.query({ active: true, currentWindow: true }))[0].id;

/** A `func` travels as source text, so it must be an arrow function that uses nothing from this file. */
async function inject(script) {
  try {
    return (await chrome.scripting.executeScript({ target: { tabId }, ...script }))[0].result;
  } catch {
    throw new Error("This tab cannot be read. Go to a web page, and open the recorder from its toolbar button.");
  }
}

export async function capture() {
  await inject({ files: ["page/snapshot.js"] });
  return inject({ func: () => globalThis.Snapshot.take() });
}

/** Negative if the selector is not CSS. */
export function countMatches(selector) {
  return inject({
    args: [selector],
    func: (selector) => {
      try {
        return document.querySelectorAll(selector).length;
      } catch {
        return -1;
      }
    },
  });
}

export async function startRecording(template) {
  const styles = await Promise.all(OVERLAY_STYLES.map(async (path) => (await fetch(path)).text()));
  await inject({ files: PAGE_SCRIPTS.map((name) => `page/${name}.js`) });
  await inject({ args: [template, styles.join("\n")], func: (...args) => globalThis.Recorder.start(...args) });
  if (detached) await chrome.tabs.update(tabId, { active: true });
  else window.close();
}
