// Choosing, creating, recording and applying a template.

import { call } from "../gateway.js";
import { forgetMode, load, loadMode, save, saveMode } from "../saved.js";
import { $, action, count, element, showProblem } from "./dom.js";
import { showResults } from "./results.js";
import { capture, countMatches, startRecording } from "./tab.js";

let template = null;

export async function listTemplates() {
  const { templates } = await call("list_templates");
  $("template").replaceChildren(...templates.map((each) => new Option(each.name, each.template_id)));
  const last = await load("template");
  if (templates.some((each) => each.template_id === last)) $("template").value = last;
  await showTemplate();
}

export function focusNextStep() {
  $(!template ? "name" : template.regions.length ? "apply" : "record").focus();
}

async function showTemplate() {
  const id = $("template").value;
  const [chosen, mode] = id ? await Promise.all([call("get_template", { template_id: id }), loadMode(id)]) : [];
  if (id !== $("template").value) return; // Another was chosen meanwhile.
  if (chosen?.template_id !== template?.template_id || chosen?.version !== template?.version) $("results").hidden = true;
  template = chosen;
  showCreator(!template);
  if (!template) return;
  $("regions").replaceChildren(...template.regions.map(regionRow));
  $("record").classList.toggle("primary", !template.regions.length);
  $("batch").checked = mode.batch;
  $("root").value = mode.root;
  await checkRoot();
}

function showCreator(creating) {
  $("creator").hidden = !creating;
  $("cancel").hidden = !template;
  $("chooser").hidden = $("contents").hidden = creating;
  $("applying").hidden = creating || !template.regions.length;
  if (creating) $("results").hidden = true;
}

function regionRow(region) {
  const selector = region.selector_css ?? region.selector_xpath;
  const reading = [region.attribute ?? region.extract, ...region.transformations].filter((step) => step !== "text");
  const remove = action(async () => {
    await call("remove_region", { template_id: template.template_id, region_name: region.name });
    await showTemplate();
    $("record").focus();
  });
  return element(
    "li",
    {},
    element("strong", { className: "clip", title: region.name }, region.name),
    element("code", { className: "clip", title: selector }, selector),
    element("span", { className: "chip clip" }, reading.join(" → ") || "text"),
    element("button", { ariaLabel: `Remove ${region.name}`, onclick: remove }, "×"),
  );
}

const mode = () => ({ batch: $("batch").checked, root: $("root").value.trim() });

/** Says how many items the root selector finds on the page, and gives whether the template can be applied. */
async function checkRoot() {
  const { batch, root } = mode();
  $("root-row").hidden = !batch;
  if (!batch) return true;
  const matches = root ? await countMatches(root).catch(() => null) : 0;
  if (root === mode().root) {
    $("root").ariaInvalid = !(matches > 0);
    $("root-check").textContent = root ? verdict(matches) : "Required";
  }
  return matches > 0;
}

function verdict(matches) {
  if (matches === null) return "This tab cannot be read";
  return matches < 0 ? "Not a CSS selector" : `${matches ? count(matches, "item") : "No items"} on this page`;
}

function armDelete(armed) {
  $("delete").classList.toggle("armed", armed);
  $("delete").textContent = armed ? "Delete for good?" : "Delete";
}

const showFailure = (error) => showProblem(error.message);

$("template").onchange = () => save("template", $("template").value).then(showTemplate).catch(showFailure);

$("new").onclick = () => {
  showCreator(true);
  $("name").focus();
};

$("cancel").onclick = () => {
  showCreator(false);
  $("new").focus();
};

$("creator").onsubmit = action(async () => {
  const created = await call("create_template", { name: $("name").value.trim() || "Untitled" });
  await save("template", created.template_id);
  $("name").value = "";
  await listTemplates();
  focusNextStep();
});

$("delete").onblur = () => armDelete(false);
$("delete").onclick = action(async () => {
  if (!$("delete").classList.contains("armed")) return armDelete(true);
  await call("delete_template", { template_id: template.template_id });
  await forgetMode(template.template_id);
  armDelete(false);
  await listTemplates();
  focusNextStep();
});

$("record").onclick = action(async () => {
  const { batch, root } = mode();
  const names = template.regions.map((region) => region.name);
  await startRecording({ id: template.template_id, name: template.name, names, root: batch ? root : "" });
});

$("batch").onchange = $("root").oninput = () => Promise.all([saveMode(template.template_id, mode()), checkRoot()]);

$("apply-form").onsubmit = action(async () => {
  $("results").hidden = true;
  const request = { template_id: template.template_id, ...(await capture()) };
  if (!(await checkRoot())) return $("root").focus();
  const { batch, root } = mode();
  const result = await (batch ? call("extract_batch", { ...request, root_selector: root }) : call("apply_template", request));
  showResults(template, batch ? result.results.map((item) => item.data) : [result.data], result.metadata);
});

// In a tab of its own, the popup stays open while regions are recorded.
document.onvisibilitychange = () => document.hidden || !template || showTemplate().catch(showFailure);
