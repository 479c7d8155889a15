// Choosing, creating, recording and applying a template.

import { call } from "../gateway.js";
import { forgetMode, load, loadMode, save, saveMode } from "../saved.js";
import { $, action, count, element, showProblem } from "./dom.js";
import { proposeRepair } from "./repair.js";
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
  $("removed").hidden = $("repairing").hidden = true;
  showCreator(!template);
  if (!template) return;
  $("regions").replaceChildren(...template.regions.map(regionRow));
  $("record").classList.toggle("primary", !template.regions.length);
  $("batch").checked = mode.batch;
  $("root").value = mode.root;
  await checkRoot();
}

function showCreator(creating) {
  $("confirm").close();
  $("creator").hidden = !creating;
  $("cancel").hidden = !template;
  $("chooser").hidden = $("contents").hidden = creating;
  $("applying").hidden = creating || !template.regions.length;
  if (creating) $("results").hidden = $("repairing").hidden = true;
}

function regionRow(region) {
  const selector = region.selector_css ?? region.selector_xpath;
  const reading = [region.attribute ?? region.extract, ...region.transformations].filter((step) => step !== "text");
  const remove = action(() => removeRegion(region));
  const required = element("input", { type: "checkbox", checked: region.required });
  required.ariaLabel = `${region.name} is required`;
  required.onchange = action(async () => {
    required.disabled = true;
    await saveRegion({ ...region, required: required.checked }).finally(showTemplate);
  });
  // The second click of a double click would land on the next region, which has moved up.
  const onclick = (event) => event.detail > 1 || remove(event);
  return element(
    "li",
    {},
    element("strong", { className: "clip", title: region.name }, region.name),
    element("code", { className: "clip", title: selector }, selector),
    element("span", { className: "chip clip" }, reading.join(" → ") || "text"),
    element("label", { className: "check hint" }, required, "Required"),
    element("button", { ariaLabel: `Remove ${region.name}`, onclick }, "×"),
  );
}

function saveRegion({ name, ...rest }) {
  return call("add_region", { ...rest, template_id: template.template_id, region_name: name, replace: true });
}

async function removeRegion(region) {
  const [id, before] = [template.template_id, mode()];
  const { region_count: left } = await call("remove_region", { template_id: id, region_name: region.name });
  if (!left) await forgetMode(id); // With no regions the root is not shown, yet it would steer the next recording.
  await showTemplate();
  $("removed-name").textContent = `Removed ${region.name}`;
  $("removed").hidden = false;
  $("restore").onclick = action(async () => {
    await saveRegion(region);
    await saveMode(id, before);
    await showTemplate();
  });
  $("record").focus();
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
  const created = await call("create_template", { name: $("name").value.trim() || "Untitled", unique: true });
  await save("template", created.template_id);
  $("name").value = "";
  await listTemplates();
  focusNextStep();
});

// The question opens below the button and starts on Keep, so neither a double click nor a held key answers it.
$("delete").onclick = () => {
  $("question").textContent = `Delete ${template.name} and its ${count(template.regions.length, "region")}?`;
  $("confirm").show();
};

$("destroy").onclick = action(async () => {
  await call("delete_template", { template_id: template.template_id });
  await forgetMode(template.template_id);
  await listTemplates();
  focusNextStep();
});

$("record").onclick = action(async () => {
  const { batch, root } = mode();
  const names = template.regions.map((region) => region.name);
  if (!names.length) await forgetMode(template.template_id); // Its regions may have been removed elsewhere.
  const items = batch && names.length ? root : "";
  await startRecording({ id: template.template_id, name: template.name, names, root: items });
});

$("batch").onchange = $("root").oninput = () => Promise.all([saveMode(template.template_id, mode()), checkRoot()]);

$("repair").onclick = action(async () => {
  $("results").hidden = $("repairing").hidden = true;
  const { batch, root } = mode();
  const request = { template_id: template.template_id, root_selector: batch ? root : "", ...(await capture()) };
  await proposeRepair(request, () => showTemplate().then(focusNextStep));
});

$("apply-form").onsubmit = action(async () => {
  $("results").hidden = $("repairing").hidden = true;
  const request = { template_id: template.template_id, ...(await capture()) };
  if (!(await checkRoot())) return $("root").focus();
  const { batch, root } = mode();
  const result = await (batch ? call("extract_batch", { ...request, root_selector: root }) : call("apply_template", request));
  showResults(template, batch ? result.results.map((item) => item.data) : [result.data], result.metadata);
});

// In a tab of its own, the popup stays open while regions are recorded.
document.onvisibilitychange = () => document.hidden || !template || showTemplate().catch(showFailure);
