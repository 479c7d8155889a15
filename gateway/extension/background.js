// Previews and saves what is recorded. The scripts in a page ask for that here, so that they never hold the token.

import { call } from "./gateway.js";
import { saveMode } from "./saved.js";

const handlers = {
  preview: ({ region, root, page }) => call("preview_region", { ...region, ...page, root_selector: root || null }),

  async add({ templateId, region, root }) {
    await call("add_region", { ...region, template_id: templateId });
    if (root) await saveMode(templateId, { batch: true, root });
  },

  async undo({ templateId, name, root }) {
    await call("remove_region", { template_id: templateId, region_name: name });
    await saveMode(templateId, { batch: Boolean(root), root });
  },

  finish: () => chrome.action.openPopup(),
};

chrome.runtime.onMessage.addListener((message, _sender, respond) => {
  handlers[message.type](message).then(
    (value) => respond({ value }),
    (error) => respond({ error: error.message }),
  );
  return true; // The answer comes later.
});

// Older browsers cannot restrict this storage area.
chrome.storage.local.setAccessLevel?.({ accessLevel: "TRUSTED_CONTEXTS" }).catch(() => {});
