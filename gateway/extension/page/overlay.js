// What is drawn over the page while recording. A shadow root keeps the page's styles out.

globalThis.Overlay ??= class {
  static #MOST_BOXES = 200;
  static #MARKUP = `
    <div id="boxes"></div>
    <div id="dock">
      <section id="dialog" role="dialog" aria-label="New region" hidden>
        <div class="row">
          <label class="field grow"><span>Name</span><input id="name" autocomplete="off" spellcheck="false"></label>
          <label class="field"><span>Read as</span><select id="reading"></select></label>
        </div>
        <label class="field"><span>Selector</span><input id="selector" class="selector" spellcheck="false"></label>
        <label class="check" id="each-row"><input id="each" type="checkbox"><span id="each-label"></span></label>
        <div id="preview" class="field" aria-live="polite">
          <span class="row"><span class="grow">Preview</span><span id="more"></span></span>
          <ol id="values" aria-label="Preview" tabindex="-1"></ol>
          <p id="gaps" class="hint"></p>
        </div>
        <label class="check"><input id="required" type="checkbox">Required: fail if this value is missing</label>
        <div class="row">
          <span id="matches" class="hint grow" aria-live="polite"></span>
          <button id="cancel">Cancel</button><button id="save" class="primary">Add region</button>
        </div>
      </section>
      <p id="problem" class="problem" role="alert"></p>
      <section id="bar" aria-label="Recorder">
        <div class="row">
          <strong id="title" class="clip"></strong><span id="status" class="hint grow clip" role="status"></span>
          <button id="undo" aria-keyshortcuts="U">Undo</button>
          <button id="done" class="primary" aria-keyshortcuts="Escape">Done</button>
        </div>
        <p id="keys" class="hint">
          <span><kbd>Tab</kbd> next</span><span><kbd>↑</kbd> wider</span><span><kbd>↓</kbd> narrower</span>
          <span><kbd>Enter</kbd> pick</span><span><kbd>U</kbd> undo</span><span><kbd>Esc</kbd> done</span>
        </p>
      </section>
    </div>`;

  host = document.createElement("gateway-recorder");
  #shadow = this.host.attachShadow({ mode: "open" });

  constructor(styles) {
    const sheet = new CSSStyleSheet(); // Unlike a style element, this passes any page's content security policy.
    sheet.replaceSync(styles);
    this.#shadow.adoptedStyleSheets = [sheet];
    this.#shadow.innerHTML = this.constructor.#MARKUP;
    this.host.popover = "manual"; // The top layer is above every z-index.
    this.host.tabIndex = -1;
    document.documentElement.append(this.host);
    this.host.showPopover();
  }

  part(id) {
    return this.#shadow.getElementById(id);
  }

  get focused() {
    return this.#shadow.activeElement;
  }

  /** Keeps Tab inside the dialog. */
  cycleFocus(step) {
    const stops = [...this.part("dialog").querySelectorAll("input, select, button")].filter((s) => s.checkVisibility());
    stops.at((stops.indexOf(this.focused) + step) % stops.length).focus();
  }

  /** Outlines the element in hand, and more faintly the others that its selector finds. */
  outline(current, others) {
    const isInView = ({ top, bottom, width }) => width > 0 && bottom > 0 && top < innerHeight;
    const faint = others.filter((each) => each !== current).map((each) => each.getBoundingClientRect());
    const boxes = faint.filter(isInView).slice(0, this.constructor.#MOST_BOXES).map((each) => this.#box(each, "other"));
    if (current) boxes.push(this.#box(current.getBoundingClientRect(), "current"));
    this.part("boxes").replaceChildren(...boxes);
  }

  /** Moves the controls to another corner if they hide the element. */
  uncover(element) {
    const [dock, { top, bottom, left, right }] = [this.part("dock"), element.getBoundingClientRect()];
    dock.classList.remove("high", "left");
    const own = dock.getBoundingClientRect();
    const overlaps = bottom > own.top && right > own.left && left < own.right;
    if (overlaps && top > own.height) dock.classList.add("high");
    else if (overlaps && left > own.width) dock.classList.add("left");
  }

  #box({ left, top, width, height }, className) {
    const box = Object.assign(document.createElement("div"), { className });
    Object.assign(box.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
    return box;
  }
};
