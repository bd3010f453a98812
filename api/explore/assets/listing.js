// A scrolling list of rows of one height, of which only those in view exist as nodes.

const ROW_HEIGHT = 20;
const SPARE_ROWS = 30;

class Listing {
  /** `render` makes a row's node, and `choose` hears of a click on it. */
  constructor(node, render, choose) {
    Object.assign(this, { node, render, rows: [], drawn: [0, 0] });
    this.window = element("div", "window");
    this.sheet = element("div", "sheet", this.window);
    node.append(this.sheet);
    node.addEventListener("scroll", () => this.follow());
    new ResizeObserver(() => this.follow()).observe(node);
    node.addEventListener("click", (event) => {
      const row = event.target.closest(".row");
      const isSelectingText =
        !getSelection().isCollapsed && node.contains(getSelection().anchorNode);
      if (row && !isSelectingText) choose(this.rows[row.dataset.index], event.target);
    });
  }

  /** `gutter` is the width, in characters, of the column of line numbers. */
  show(rows, gutter) {
    this.rows = rows;
    this.sheet.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.sheet.style.setProperty("--gutter", gutter);
    this.draw();
  }

  get first() {
    return Math.floor(this.node.scrollTop / ROW_HEIGHT);
  }

  get capacity() {
    return Math.max(Math.floor(this.node.clientHeight / ROW_HEIGHT), 1);
  }

  /** Scrolls if the row is out of view: just far enough for a neighbour, else with a margin. */
  reveal(index) {
    const [above, below] = [this.first - index, index - (this.first + this.capacity - 1)];
    if (index < 0 || (above < 0 && below < 0)) return;
    const margin = Math.max(above, below) <= 1 ? 1 : Math.floor(this.capacity / 4);
    this.scrollTo(below === 0 || below === 1 ? index + 2 - this.capacity : index - margin);
  }

  scrollTo(index) {
    this.node.scrollTop = index * ROW_HEIGHT;
    this.follow();
  }

  follow() {
    const last = Math.min(this.first + this.capacity + 2, this.rows.length);
    if (this.first < this.drawn[0] || last > this.drawn[1]) this.draw();
  }

  draw() {
    const top = Math.min(this.first, this.rows.length - this.capacity);
    const start = Math.max(top - SPARE_ROWS, 0);
    const end = Math.min(Math.max(top, 0) + this.capacity + SPARE_ROWS, this.rows.length);
    this.drawn = [start, end];
    this.node.removeAttribute("aria-activedescendant");
    const nodes = this.rows.slice(start, end).map((row, offset) => {
      const node = this.render(row);
      const index = start + offset;
      Object.assign(node, { id: `${this.node.id}-${index}`, role: "option" });
      Object.assign(node, { ariaPosInSet: index + 1, ariaSetSize: this.rows.length });
      node.dataset.index = index;
      if (node.ariaSelected === "true") this.node.setAttribute("aria-activedescendant", node.id);
      return node;
    });
    this.window.style.top = `${start * ROW_HEIGHT}px`;
    this.window.replaceChildren(...nodes);
  }
}

/** Calls `move` with a signed number of rows for each key that moves through a list. */
function onMovingKeys(node, move) {
  node.addEventListener("keydown", (event) => {
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 15, PageUp: -15, End: 1e9, Home: -1e9 };
    if (!Object.hasOwn(steps, event.key) || event.altKey || event.metaKey) return;
    event.preventDefault();
    move(steps[event.key]);
  });
}

/** The item that lies `step` from the one at `index`, or the nearest end. */
function stepped(items, index, step) {
  return items[Math.max(0, Math.min(index + step, items.length - 1))];
}
