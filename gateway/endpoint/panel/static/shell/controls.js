// Buttons, toasts and dialogs.
import { byId, element } from "./dom.js";

const TOAST_MS = 10_000;

// The second click of a double click reaches no button, not even one that has moved under the pointer meanwhile.
// A button that is meant to be clicked in quick succession, such as "Next page", has the class `repeats`.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button:not(.repeats)")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

// A click handler that ignores clicks until `work` has ended, and shows why it failed.
export function oneAtATime(work, onFailure = showFailure) {
  return async ({ currentTarget }) => {
    if (currentTarget.ariaBusy === "true") return;
    currentTarget.ariaBusy = "true"; // A disabled button would lose the focus.
    try {
      await work();
    } catch (error) {
      onFailure(error);
    } finally {
      currentTarget.ariaBusy = null;
    }
  };
}

export const button = (label, work, properties = {}) => element("button", { type: "button", onclick: oneAtATime(work), ...properties }, label);

// `offers` are buttons by their labels, such as `{ Undo: work }`. With any, the toast stays until other news.
export function toast(text, offers = {}) {
  const node = showToast(text, offers, { className: "toast" });
  const expire = () => (node.matches(":hover, :focus-within") ? setTimeout(expire, TOAST_MS) : node.remove());
  if (!Object.keys(offers).length) setTimeout(expire, TOAST_MS);
}

// It stays until it is dismissed, or until there is other news.
export function showFailure(error) {
  showToast(error.message, {}, { className: "toast failure", role: "alert" });
}

function showToast(text, offers, properties) {
  const offered = Object.entries(offers).map(([label, work]) => button(label, () => work().then(() => node.remove()), { className: "small" }));
  const dismiss = button("✕", () => node.remove(), { className: "small dismiss", ariaLabel: "Dismiss" });
  const node = element("div", properties, element("p", {}, text), ...offered, dismiss);
  byId("toasts").replaceChildren(node);
  return node;
}

// A button for each of `choices`, which are works by their labels. The last is the main one, which Enter chooses.
// `onDone` gets what the chosen work gave. If that throws, the element `problem` says why.
export function choiceButtons(choices, onDone) {
  const problem = element("p", { className: "problem", role: "alert" });
  const showProblem = (error) => {
    if (!problem.isConnected) return showFailure(error);
    problem.textContent = error.message;
    problem.scrollIntoView({ block: "nearest" });
  };
  const buttons = Object.entries(choices).map(([label, work]) => {
    const choose = async () => {
      problem.textContent = "";
      onDone(await work?.());
    };
    return element("button", { type: "button", onclick: oneAtATime(choose, showProblem) }, label);
  });
  Object.assign(buttons.at(-1), { type: "submit", className: "primary" });
  return { buttons, problem };
}

// Opens a modal dialog, and gives what the chosen work gave: undefined after Escape, or once `signal` aborts.
// A choice of null only closes it. It stays open if the work throws, or gives false.
export function dialog({ title, body = [], choices, className = "", signal }) {
  const { promise, resolve } = Promise.withResolvers();
  const { buttons, problem } = choiceButtons(choices, (outcome) => {
    if (outcome === false) return;
    resolve(outcome);
    node.close();
  });
  const actions = element("div", { className: "actions" }, ...buttons);
  const form = element("form", { noValidate: true, onsubmit: (event) => event.preventDefault() }, element("h2", {}, title), ...body, problem, actions);
  const node = element("dialog", { className, ariaLabel: title }, form);
  node.onclose = () => {
    node.remove();
    resolve(undefined);
  };
  signal?.addEventListener("abort", () => node.close());
  document.body.append(node);
  node.showModal();
  // On a tick box, an Enter that was meant for the page would choose the main button, which may be a consent.
  if (document.activeElement.type === "checkbox") buttons[0].focus();
  return promise;
}
