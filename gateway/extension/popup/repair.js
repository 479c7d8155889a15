// Shows what the server proposes for a template that the page no longer fits, and saves it when told.

import { call } from "../gateway.js";
import { saveMode } from "../saved.js";
import { $, action, count, element } from "./dom.js";
import { tableOf } from "./results.js";

const VERDICTS = {
  mended: (selector) => `now ${selector}`,
  guessed: (selector) => `perhaps ${selector}, though no earlier value confirms it`,
  not_found: () => "not found on this page",
  never_read: () => "never read, so it must be recorded again",
};

/** `request` names the template and holds the page. `onSaved` runs once the selectors are stored. */
export async function proposeRepair(request, onSaved) {
  const { root, regions, preview } = await call("repair_template", request);
  const isNew = ({ status }) => status === "mended" || status === "guessed";
  const all = [...(root ? [["The items", root]] : []), ...Object.entries(regions)];
  const broken = all.filter(([, each]) => each.status !== "intact");
  const changes = broken.filter(([, each]) => isNew(each)).length;
  const line = ([name, { status, selector }]) => element("li", {}, `${name}: ${VERDICTS[status](selector)}`);

  $("repair-summary").textContent = broken.length ? `${count(changes, "new selector")} proposed` : "Nothing to repair";
  $("proposals").replaceChildren(...broken.map(line));
  $("repaired").replaceChildren(...(preview.length ? tableOf(Object.keys(regions), preview) : []));
  $("accept").hidden = !changes;
  $("accept").onclick = action(async () => {
    await call("repair_template", { ...request, save: true, regions: Object.keys(regions) });
    if (root) await saveMode(request.template_id, { batch: true, root: root.selector });
    await onSaved();
  });
  $("repairing").hidden = false;
  $("repair-summary").focus();
  $("repairing").scrollIntoView({ block: "nearest" });
}
