// Gives the rows that are in view, and where the pane stands: the fields of View in view.py.
async (matches, [pane, grid, onlyInGrid, fields]) => {
  const isDocument = pane === (document.scrollingElement ?? document.documentElement);
  const top = isDocument ? 0 : pane.getBoundingClientRect().top;
  const isReversed = getComputedStyle(pane).flexDirection === "column-reverse"; // As in chats. 0 is then the bottom.
  const scrolled = pane.scrollTop + (isReversed ? pane.scrollHeight - pane.clientHeight : 0);
  const number = (element, name) => Number(element.getAttribute?.(name)) || null;
  const columns = {};
  const rows = new Map();

  function isInPane(node) {
    return node && (node === pane || isInPane(node.assignedSlot ?? node.parentNode ?? node.host));
  }

  function isInView(row) {
    const box = row.getBoundingClientRect();
    if (!box.height || box.bottom <= top || box.top >= top + pane.clientHeight) return false;
    return row.checkVisibility({ visibilityProperty: true }) && (onlyInGrid ? grid.contains(row) : isInPane(row));
  }

  function shownBy(element) {
    const text = (element.innerText ?? element.textContent).trim();
    const controls = "input:not([type=password], [type=hidden]), select, textarea";
    const control = element.matches(controls) ? element : !text && element.querySelector(controls);
    if (!control) return text || (element.querySelector("img[alt]")?.alt ?? "");
    return control.matches("[type=checkbox], [type=radio]") ? control.checked : control.value;
  }

  function field(row, source) {
    const [, selector, attribute] = source.match(/^(.*?)(?:@([\w:-]+))?$/s);
    const element = selector.trim() ? row.querySelector(selector) : row;
    if (!element || !attribute) return element && shownBy(element);
    return (["href", "src"].includes(attribute) && element[attribute]) || element.getAttribute(attribute);
  }

  // By number where the grid gives one, and otherwise by what stands above: headers are often a table of their own.
  function heading(cell) {
    const column = number(cell, "aria-colindex");
    const { left, width } = cell.getBoundingClientRect();
    const isAbove = (header) => {
      const first = number(header, "aria-colindex");
      if (first && column) return first <= column && column < first + (number(header, "aria-colspan") ?? 1);
      const box = header.getBoundingClientRect();
      return box.left <= left + width / 2 && left + width / 2 < box.right;
    };
    const title = (header) => {
      const text = header.innerText.trim();
      return header.querySelector("[role=columnheader]") ? text.split("\n")[0] : text;
    };
    const headers = [...grid.querySelectorAll("[role=columnheader], thead th, tr:first-child:not(:has(td)) > th")];
    return headers.filter(isAbove).map(title).join(" ").replace(/\s+/g, " ").trim();
  }

  function readCells(row, cells) {
    if (fields) {
      for (const name in fields) cells[name] ??= field(row, fields[name]);
      return;
    }
    const parts = [...(row.cells ?? row.querySelectorAll("[role=gridcell], [role=cell], [role=rowheader]"))];
    if (!parts.length && !row.matches("[aria-rowindex]")) cells.text = shownBy(row);
    parts.forEach((cell, position) => {
      const key = number(cell, "aria-colindex") ?? (row.cells ? spanned(parts.slice(0, position)) : position) + 1;
      columns[key] ??= heading(cell);
      cells[key] = shownBy(cell);
    });
  }

  function spanned(cells) {
    return cells.reduce((sum, cell) => sum + cell.colSpan, 0);
  }

  function readRows() {
    for (const row of matches.filter(isInView)) {
      const index = number(row, "aria-rowindex");
      const key = index ?? row; // A grid with pinned columns draws each row in several parts.
      const { left, top: y, height } = row.getBoundingClientRect();
      if (!rows.has(key)) rows.set(key, { index, x: left, y: y - top + scrolled, height, cells: {} });
      readCells(row, rows.get(key).cells);
    }
  }

  // A wide grid also draws only the columns in view. This is what scrolls it sideways, if so.
  function sidewaysPane() {
    const inView = matches.filter(isInView);
    const cells = inView.flatMap((row) => [...row.querySelectorAll("[aria-colindex]")]);
    const drawn = new Set(cells.map((cell) => number(cell, "aria-colindex"))).size;
    if (!drawn || drawn >= number(grid, "aria-colcount")) return null;
    const scrolls = (one) => one.scrollWidth > one.clientWidth + 1 && /auto|scroll/.test(getComputedStyle(one).overflowX);
    let [element] = inView.sort((a, b) => b.offsetWidth - a.offsetWidth);
    while (element && !scrolls(element)) element = element.parentElement;
    return element;
  }

  function nextFrame() {
    return new Promise((done) => {
      requestAnimationFrame(() => setTimeout(done));
      setTimeout(done, 100);
    });
  }

  // A grid draws its cells over several frames when the machine is busy.
  async function cellsDrawn() {
    let last = null;
    for (let frames = 0; frames < 20; frames++) {
      await nextFrame();
      const columnsOf = new Map();
      for (const row of matches.filter(isInView)) {
        const cells = [...row.querySelectorAll("[aria-colindex]")].map((cell) => cell.ariaColIndex);
        columnsOf.set(row.ariaRowIndex, [...(columnsOf.get(row.ariaRowIndex) ?? []), ...cells].sort());
      }
      const [drawn, ...others] = new Set([...columnsOf.values()].map(String));
      if (!others.length && drawn === last) return;
      last = drawn;
    }
  }

  readRows();
  const across = sidewaysPane();
  if (across) {
    const [step, end] = [across.clientWidth * 0.75, across.scrollWidth - across.clientWidth];
    const stops = Array.from({ length: Math.ceil(end / step) + 1 }, (_, count) => Math.min(count * step, end));
    for (const left of across.scrollLeft > end / 2 ? stops.reverse() : stops) {
      across.scrollTo({ left, behavior: "instant" });
      await cellsDrawn();
      readRows();
    }
  }
  const headerRows = [...grid.querySelectorAll("[aria-rowindex]:has([role=columnheader], th):not(:has(td))")];
  return {
    rows: [...rows.values()].sort((a, b) => Math.round(a.y - b.y) || a.x - b.x),
    columns,
    declared: Math.max(0, number(grid, "aria-rowcount") - new Set(headerRows.map((row) => row.ariaRowIndex)).size),
    declared_columns: number(grid, "aria-colcount") ?? 0,
    top: scrolled,
    visible: pane.clientHeight,
    height: pane.scrollHeight,
  };
};
