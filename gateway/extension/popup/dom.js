// Pages and templates are other people's text, so nothing here parses HTML.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Shows a message, with the commands that it quotes as code. */
export function showProblem(message) {
  $("problem").replaceChildren(...message.split("`").map((part, i) => (i % 2 ? element("code", {}, part) : part)));
}

/** An event handler that shows its failure, and ignores a second press while it works. */
export function action(work) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    showProblem("");
    try {
      await work();
    } catch (error) {
      showProblem(error.message);
    } finally {
      busy = false;
    }
  };
}
