// What the browser remembers. The templates themselves live in the gateway.

export async function load(key, fallback) {
  return (await chrome.storage.local.get(key))[key] ?? fallback;
}

export function save(key, value) {
  return chrome.storage.local.set({ [key]: value });
}

/** How a template is applied: once to the page, or, as a batch, to each match of `root`. */
export const loadMode = (templateId) => load(`mode:${templateId}`, { batch: false, root: "" });
export const saveMode = (templateId, mode) => save(`mode:${templateId}`, mode);
export const forgetMode = (templateId) => chrome.storage.local.remove(`mode:${templateId}`);
