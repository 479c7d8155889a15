// What the testing page keeps across a reload. It may hold secrets, so it stays with this tab, as the token does.
import { toast } from "../shell/controls.js";
import { parseJson } from "../shell/dom.js";

// A map of JSON values by name.
export class Memory {
  #prefix;
  #values = new Map();
  #tooLarge = new Set();

  constructor(topic) {
    this.#prefix = `test ${topic} `;
    for (const [key, text] of Object.entries(sessionStorage)) {
      if (key.startsWith(this.#prefix)) this.#values.set(key.slice(this.#prefix.length), parseJson(text));
    }
  }

  get(name) {
    return this.#values.get(name);
  }

  entries() {
    return [...this.#values];
  }

  set(name, value) {
    this.#values.set(name, value);
    try {
      sessionStorage.setItem(this.#prefix + name, JSON.stringify(value));
    } catch {
      sessionStorage.removeItem(this.#prefix + name); // An older value must not pass for this one.
      if (!this.#tooLarge.has(name)) toast(`The browser has no room for the input of ${name}, so a reload would lose it.`);
      this.#tooLarge.add(name);
    }
  }

  delete(name) {
    this.#values.delete(name);
    sessionStorage.removeItem(this.#prefix + name);
  }
}
