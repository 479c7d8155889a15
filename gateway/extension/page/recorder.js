// One recording: the pointer or the keys choose an element, and a dialog saves it as a region.

globalThis.Recorder ??= class Recorder {
  static #active = null;

  /** `template` has an `id`, a `name`, the `names` of its regions, and the `root` selector of its items if any. */
  static start(template, styles) {
    Recorder.#active?.#stop();
    Recorder.#active = new Recorder(template, new Overlay(styles));
  }

  #template;
  #overlay;
  #preview;
  #listeners = new AbortController();
  #current = null;
  #draft = null;
  #history = [];
  #busy = false;

  constructor(template, overlay) {
    this.#template = template;
    this.#overlay = overlay;
    this.#preview = new Preview(overlay, this.#ask);
    this.#$("title").textContent = template.name;
    this.#say("Click what you want to extract");
    overlay.host.focus();

    this.#listen(["pointerdown", "pointerup", "mousedown", "mouseup", "click", "dblclick", "auxclick"], this.#onPress);
    this.#listen(["keydown", "keypress", "keyup"], this.#onKey);
    this.#listen(["pointermove"], (event) => this.#draft || this.#isOurs(event) || this.#point(this.#under(event)));
    this.#listen(["scroll", "resize"], this.#draw);
    this.#$("name").oninput = () => (this.#draft.named = true);
    this.#$("selector").oninput = () => this.#showDraft();
    this.#$("reading").onchange = this.#$("each").onchange = () => this.#propose();
  }

  #$ = (id) => this.#overlay.part(id);
  #isOurs = (event) => event.target === this.#overlay.host;

  /** Only the user's own events count: the page can make events too. */
  #listen(types, handler) {
    const options = { capture: true, signal: this.#listeners.signal };
    for (const type of types) addEventListener(type, (event) => event.isTrusted && handler.call(this, event), options);
  }

  #onPress(event) {
    event.stopImmediatePropagation();
    if (this.#isOurs(event)) {
      const buttons = { save: this.#save, cancel: this.#closeDialog, undo: this.#undo, done: this.#finish };
      if (event.type === "click") buttons[event.composedPath()[0].id]?.call(this);
      return;
    }
    event.preventDefault(); // Picking a link or a button must not press it.
    if (event.type === "pointerup" && event.button === 0) this.#pick(this.#under(event));
  }

  #onKey(event) {
    event.stopImmediatePropagation(); // Typing a name must not set off the page's shortcuts.
    if (event.type !== "keydown" || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const step = event.shiftKey ? -1 : 1;
    const inDialog = {
      Tab: () => this.#overlay.cycleFocus(step),
      Enter: () => (this.#overlay.focused?.id === "cancel" ? this.#closeDialog() : this.#save()),
      Escape: () => this.#closeDialog(),
    };
    const onPage = {
      Tab: () => this.#move(this.#nextWithContent(step)),
      ArrowUp: () => this.#move(this.#current?.parentElement),
      ArrowDown: () => this.#move(this.#current?.firstElementChild),
      ArrowLeft: () => this.#move(this.#current?.previousElementSibling),
      ArrowRight: () => this.#move(this.#current?.nextElementSibling),
      Enter: () => this.#pick(this.#current),
      Escape: () => this.#finish(),
      u: () => this.#undo(),
      U: () => this.#undo(),
    };
    const handler = (this.#draft ? inDialog : onPage)[event.key];
    if (handler) event.preventDefault();
    handler?.();
  }

  /** Looks through a link that is stretched over its whole card. */
  #under({ clientX: x, clientY: y }) {
    const holdsThePoint = ({ left, right, top, bottom }) => left <= x && x <= right && top <= y && y <= bottom;
    const stack = document.elementsFromPoint(x, y).filter((each) => document.body.contains(each));
    return stack.find((each) => holdsThePoint(each.getBoundingClientRect()));
  }

  #nextWithContent(step) {
    const hasText = (each) => [...each.childNodes].some((node) => node instanceof Text && node.data.trim());
    const isStop = (each) => (each.localName === "img" || hasText(each)) && each.checkVisibility();
    const all = [...document.body.querySelectorAll("*")];
    if (!this.#current) return all.find((each) => isStop(each) && each.getBoundingClientRect().top >= 0);
    const at = all.indexOf(this.#current);
    return step > 0 ? all.slice(at + 1).find(isStop) : all.slice(0, at).findLast(isStop);
  }

  #move(element) {
    if (!document.body.contains(element ?? null)) return;
    element.scrollIntoView({ block: "nearest", behavior: "instant" });
    this.#point(element);
    this.#overlay.uncover(element);
    this.#say(`<${element.localName}> ${(element.innerText || element.alt || "").slice(0, 80)}`);
  }

  #point(element) {
    if (element === this.#current) return;
    this.#current = element;
    this.#draw();
  }

  #pick(element) {
    if (!element || this.#busy) return;
    const { root, names } = this.#template;
    const isInAnItem = Selectors.find(root)?.some((item) => item.contains(element));
    const items = isInAnItem ? root : root ? "" : Selectors.forItems(element);
    this.#current = element;
    this.#draft = { readings: Readings.of(element), root: items, named: false };
    this.#$("reading").replaceChildren(...this.#draft.readings.map(({ label }) => new Option(label)));
    this.#$("each-row").hidden = !items;
    this.#$("each").checked = Boolean(items && (root || !names.length));
    this.#$("each-label").textContent = `From each of the ${Selectors.find(items)?.length} items like this one`;
    this.#$("required").checked = false;
    this.#$("dialog").hidden = false;
    this.#preview.reset();
    this.#say(root && !items ? `Outside ${root}, so a batch leaves it empty` : "Name this region");
    this.#propose();
    this.#overlay.uncover(element);
    this.#$("name").focus();
    this.#$("name").select();
  }

  get #reading() {
    return this.#draft.readings[this.#$("reading").selectedIndex];
  }

  get #scopes() {
    return this.#$("each").checked ? Selectors.find(this.#draft.root) : [document.documentElement];
  }

  /** The root selector that Apply will use once this region is added. */
  get #root() {
    return this.#$("each").checked ? this.#draft.root : this.#template.root;
  }

  get #region() {
    return { ...this.#reading.region, selector_css: this.#$("selector").value };
  }

  #propose() {
    const [{ target, label }, scopes] = [this.#reading, this.#scopes];
    const scope = scopes.findLast((each) => each.contains(target));
    this.#$("selector").value = Selectors.forElement(target, scope, scope && scopes, label === "Price");
    if (!this.#draft.named) this.#$("name").value = Readings.nameFor(this.#reading, this.#template.names);
    this.#showDraft();
  }

  #showDraft() {
    this.#draw();
    this.#preview.update(this.#region, this.#root);
  }

  #draw() {
    if (!this.#draft) return this.#overlay.outline(this.#current, []);
    const found = Selectors.find(this.#$("selector").value, this.#scopes);
    const matches = found ? `${found.length} ${found.length === 1 ? "match" : "matches"}` : "Not a CSS selector";
    if (this.#$("matches").textContent !== matches) this.#$("matches").textContent = matches;
    this.#$("selector").ariaInvalid = !found?.length;
    this.#overlay.outline(this.#reading.target, found ?? []);
  }

  async #save() {
    const name = this.#$("name").value.trim();
    if (!name || this.#template.names.includes(name)) {
      this.#$("problem").textContent = name ? `There is already a region called ${name}.` : "Give the region a name.";
      return this.#$("name").focus();
    }
    const region = { ...this.#region, region_name: name, required: this.#$("required").checked };
    const root = this.#root;
    if (!(await this.#send({ type: "add", region, root }))) return;
    this.#history.push({ name, root: this.#template.root });
    Object.assign(this.#template, { root, names: [...this.#template.names, name] });
    this.#closeDialog(`Added ${name}`);
  }

  async #undo() {
    const last = this.#history.at(-1);
    if (!last || !(await this.#send({ type: "undo", ...last }))) return;
    this.#history.pop();
    Object.assign(this.#template, { root: last.root, names: this.#template.names.filter((n) => n !== last.name) });
    this.#say(`Removed ${last.name}`);
  }

  async #send(message) {
    if (this.#busy) return false;
    this.#busy = true;
    const { error } = await this.#ask(message);
    this.#busy = false;
    this.#$("problem").textContent = error ?? "";
    return !error;
  }

  #ask = async (message) => {
    try {
      return await chrome.runtime.sendMessage({ ...message, templateId: this.#template.id });
    } catch {
      return { error: "The extension was reloaded. Reload this page too." };
    }
  };

  #closeDialog(status = "Click what you want to extract") {
    this.#draft = null;
    this.#$("dialog").hidden = true;
    this.#overlay.host.focus();
    this.#say(status);
    this.#draw();
  }

  #say(status) {
    this.#$("status").textContent = status;
    this.#$("problem").textContent = "";
    this.#$("undo").disabled = !this.#history.length;
  }

  #finish() {
    this.#stop();
    this.#send({ type: "finish" });
  }

  #stop() {
    this.#listeners.abort();
    this.#overlay.host.remove();
  }
};
