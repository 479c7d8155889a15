import { act } from "../shell/api.js";
import { button, choiceButtons, toast } from "../shell/controls.js";
import { byId, element, folderName, hint, redraw, redrawEach, tag } from "../shell/dom.js";
import { follow, may, refreshNow } from "../shell/live.js";
import { installFacts, questionParts } from "../shell/questions.js";
import { setTitleCount } from "../shell/router.js";

const KINDS = { approval: "Approval", install: "Install", question: "Question" };
const waiting = { approvals: [], questions: [], installs: [] };
let order = [];

function origin({ client, project, caller }) {
  return [client || "A client", project && `in ${folderName(project)}`, caller && caller !== "owner" && `for ${caller}`].filter(Boolean).join(" ");
}

const clockTime = (seconds) => new Date(seconds * 1000).toLocaleTimeString([], { timeStyle: "short" });

function card(kind, from, { title, body, choices, note }) {
  const { buttons, problem } = choiceButtons(choices, () => refreshNow(["jobs", "approvals"]));
  return element(
    "form",
    { className: "card request", ariaLabel: title, noValidate: true, onsubmit: (event) => event.preventDefault() },
    element("div", { className: "bar" }, tag(KINDS[kind]), element("h2", {}, title), hint(from)),
    element("div", { className: "body" }, ...body, problem),
    element("div", { className: "bar foot" }, note && hint(note), ...buttons),
  );
}

function approvalCard(approval) {
  const decide = (allow) => async () => {
    await act("decide", { id: approval.id, allow });
    toast(allow ? `Allowed this call of ${approval.tool}, once. If its client was told to ask you, have it call again.` : `Denied this call of ${approval.tool}.`);
  };
  return card("approval", `${origin(approval)} · ${clockTime(approval.time)}`, {
    title: approval.tool,
    body: [element("pre", { className: "listing", tabIndex: 0, ariaLabel: "Arguments" }, approval.arguments)],
    note: "A yes holds for one call, with exactly these arguments.",
    choices: { Deny: decide(false), Allow: decide(true) },
  });
}

function questionCard(question) {
  const reply = async (answer) => {
    const { was_open } = await act("answer", { id: question.id, ...answer });
    if (!was_open) toast("That question was no longer open, so your answer was not sent.");
  };
  return card(question.kind, origin(question), questionParts(question, reply));
}

function installCard(wanted) {
  const { id, consent } = wanted;
  const install = async () => {
    await act("install-wanted", { id });
    toast(`${consent.server} is installed. Have the client call again.`);
  };
  return card("install", origin(wanted), {
    title: `Install ${consent.server}?`,
    body: installFacts(consent),
    choices: { Dismiss: () => act("dismiss-wanted", { id }), "Download and install": install },
  });
}

function drawRequests() {
  const cards = { approvals: approvalCard, questions: questionCard, installs: installCard };
  const all = Object.entries(waiting).flatMap(([list, items]) => items.map((item) => ({ list, item })));
  // A newcomer goes last, so that it never takes the place of the button that someone is about to click.
  const keys = all.map(({ item }) => item.id);
  order = [...new Set([...order.filter((key) => keys.includes(key)), ...keys])];
  all.sort((one, other) => order.indexOf(one.item.id) - order.indexOf(other.item.id));
  redrawEach(byId("requests"), all, ({ list, item }) => cards[list](item));
  byId("nothing-waits").hidden = all.length > 0;
  byId("waiting-count").textContent = all.length || "";
  setTitleCount(all.length);
}

function jobRow(job) {
  const cancel = async () => {
    const { was_running } = await act("cancel", { id: job.id });
    toast(was_running ? `Cancelled ${job.title}. What it had done stays done.` : `${job.title} had already ended.`);
  };
  return element(
    "li",
    {},
    element("strong", {}, job.title),
    hint(`${job.from} · since ${clockTime(job.started)}`),
    button("Cancel", cancel, { ariaLabel: `Cancel ${job.title}` }),
    element("div", { className: "progress" }),
  );
}

// A row stays while its progress changes, so that its button can be clicked.
function drawJobs(jobs) {
  redrawEach(byId("jobs"), jobs.map((job) => ({ id: job.id, title: job.title, started: job.started, from: origin(job) })), jobRow);
  jobs.forEach((job, index) => {
    const amount = job.total > 0 ? { max: job.total, value: job.progress ?? 0 } : {};
    const bar = () => [!job.is_asking && element("progress", { ...amount, ariaLabel: `Progress of ${job.title}` }), hint(job.is_asking ? "Waiting for an answer" : job.message)];
    redraw(byId("jobs").children[index].lastChild, job, bar);
  });
  byId("no-jobs").hidden = jobs.length > 0;
}

async function refreshJobs() {
  const { questions, installs, jobs } = await act("waiting");
  Object.assign(waiting, { questions, installs });
  drawRequests();
  drawJobs(jobs);
}

async function refreshApprovals() {
  waiting.approvals = may("manage") ? (await act("approvals")).approvals : [];
  drawRequests();
}

// These run on every screen, for the count in the navigation.
export function startWaiting() {
  follow(["jobs", "clock"], refreshJobs);
  follow(["approvals"], refreshApprovals);
}
