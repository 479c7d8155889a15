// Shows in the dialog what Apply will give. The server reads the values, so the two cannot differ.

globalThis.Preview ??= class {
  static #PAUSE_MS = 150;

  #overlay;
  #ask;
  #page = null;
  #timer;
  #latest = 0;

  /** `ask` sends a message to the extension's background script. */
  constructor(overlay, ask) {
    this.#overlay = overlay;
    this.#ask = ask;
  }

  /** The page may have changed since the last element was picked. */
  reset() {
    this.#page = null;
    this.#show("", []);
  }

  /** Waits for a pause in typing, and drops an answer that a later question has overtaken. */
  update(region, root) {
    const turn = ++this.#latest;
    this.#overlay.part("preview").ariaBusy = true;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(async () => {
      this.#page ??= Snapshot.take();
      const { error, value } = await this.#ask({ type: "preview", region, root, page: this.#page });
      if (turn !== this.#latest) return;
      this.#overlay.part("preview").ariaBusy = false;
      if (error) this.#show(error, []);
      else this.#show(value.problem ?? "", value.values, value.total);
    }, this.constructor.#PAUSE_MS);
  }

  #show(problem, values, total = 0) {
    const row = (value) => {
      const text = value === null ? "nothing" : typeof value === "string" && value ? value : JSON.stringify(value);
      const className = value === null ? "clip missing" : "clip";
      return Object.assign(document.createElement("li"), { className, textContent: text, title: text });
    };
    this.#overlay.part("values").replaceChildren(...values.map(row));
    this.#overlay.part("more").textContent = total > values.length ? `The first ${values.length} of ${total}` : "";
    this.#overlay.part("gaps").textContent = problem;
  }
};
