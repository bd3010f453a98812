// One stage: what it is, its errors and remarks, and its code or its diff.

class CodePane {
  constructor(recording, store) {
    Object.assign(this, { recording, store });
    const node = byId("code");
    this.listing = new Listing(
      node,
      (row) => this.render(row),
      (...click) => this.choose(...click),
    );
    onMovingKeys(node, (step) => {
      const { rows, first } = this.listing;
      const current = this.current();
      const row = current < 0 && Math.abs(step) === 1 ? rows[first] : stepped(rows, current, step);
      if (row) this.choose(row);
    });
    byId("view-diff").addEventListener("click", () => store.set({ whole: false }));
    byId("view-whole").addEventListener("click", () => store.set({ whole: true }));
    byId("next").addEventListener("click", () => this.jump(1));
    byId("previous").addEventListener("click", () => this.jump(-1));
    byId("copy").addEventListener("click", () => this.copy());
    byId("find").addEventListener("input", (event) => store.set({ find: event.target.value }));
    byId("find").addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.jump(event.shiftKey ? -1 : 1);
    });
  }

  /** The place of the selected op. */
  get pointed() {
    const line = this.rows[this.store.state.row]?.line;
    return line && this.placeOf(line);
  }

  get showsDiff() {
    return !this.store.state.whole && this.hasDiff;
  }

  update(changed) {
    const { state } = this.store;
    if (changed.has("stage")) this.enter(this.recording.stages[state.stage]);
    byId("view-diff").ariaPressed = this.showsDiff;
    byId("view-whole").ariaPressed = !this.showsDiff;
    byId("find").value = state.find;
    this.search = state.find && searchFor(state.find);

    const anchor = this.listing.rows[this.current()];
    const offset = this.current() - this.listing.first;
    this.layOut();
    const { rows } = this.listing;
    if (changed.has("stage")) this.listing.scrollTo(0);
    else if (anchor) this.listing.scrollTo(rows.indexOf(anchor) - offset); // It stays under the pointer.
    if (state.row >= 0) this.listing.reveal(this.current());
    else if (["stage", "file", "line", "find", "whole"].some((key) => changed.has(key))) {
      const stops = this.stops();
      const present = stops.find((i) => this.isMarked(rows[i]) && rows[i].kind !== "remove");
      this.listing.reveal(present ?? stops[0] ?? -1);
    }
    fill(byId("summary"), this.summary());
  }

  enter(stage) {
    Object.assign(this, { stage, rows: rowsOf(stage), opened: new Set() });
    this.hasDiff = stage.isPass && stage.added + stage.removed > 0;
    byId("view-diff").disabled = !this.hasDiff;
    fill(byId("stage"), stage.name);
    fill(byId("about"), stage.about);
    fill(byId("notes"), ...stage.notes.map((note) => this.renderNote(note)));
  }

  layOut() {
    const { row: selected } = this.store.state;
    const isWanted = (row) =>
      row.kind !== "keep" || row.id === selected || this.isMarked(row) || this.isFound(row);
    const rows = this.showsDiff
      ? folded(this.rows, isWanted, this.opened)
      : this.rows.filter((row) => row.kind !== "remove");
    this.listing.show(rows, String(this.stage.lines.length).length + 2);
  }

  placeOf(line) {
    return placeIn(line, this.store.origin) ?? line.places[0];
  }

  isMarked({ line }) {
    return Boolean(line && placeIn(line, this.store.origin));
  }

  isFound({ line }) {
    return Boolean(line && this.search) && line.text.search(this.search) >= 0;
  }

  current() {
    return this.listing.rows.findIndex((row) => row.line && row.id === this.store.state.row);
  }

  /** Where `jump` goes: to matches, or else to marked ops, or else to the start of each change. */
  stops() {
    const { rows } = this.listing;
    const where = (test) => rows.flatMap((row, i) => (row.line && test(row, i) ? [i] : []));
    if (this.search) return where((row) => this.isFound(row));
    const marked = where((row) => this.isMarked(row));
    const startsChange = (row, i) =>
      row.kind !== "keep" && !["add", "remove"].includes(rows[i - 1]?.kind);
    return marked.length ? marked : where(startsChange);
  }

  /** The selected source line stays, so that the next jump has the same stops. */
  jump(direction) {
    const [stops, current] = [this.stops(), this.current()];
    const next =
      direction > 0 ? stops.find((i) => i > current) : stops.findLast((i) => i < current);
    const index = next ?? stops.at(direction > 0 ? 0 : -1);
    if (index !== undefined) this.store.set({ row: this.listing.rows[index].id });
  }

  choose(row, target) {
    if (row.kind === "fold") {
      for (const { id } of row.hidden) this.opened.add(id);
      this.layOut();
      return;
    }
    const { file, line } = this.placeOf(row.line) ?? this.store.state;
    const value = target?.dataset.value;
    const find = target ? { find: value ?? "" } : {};
    this.store.set({ row: row.id, file, line, ...find });
  }

  render(row) {
    if (row.kind === "fold") {
      const text = element("span", "text", counted(row.hidden.length, "unchanged line"));
      return element("div", "row fold", element("span", "gutter", "⋯  "), text);
    }
    const text = textOf(row.line);
    const highlights = row.twin ? [[...differingPart(row), "differs"]] : [];
    for (const match of this.search ? text.matchAll(this.search) : []) {
      highlights.push([match.index, match.index + match[0].length, "found"]);
    }
    const sign = { keep: " ", add: "+", remove: "−" }[row.kind];
    const gutter = element("span", "gutter", `${row.number ?? ""} ${sign}`);
    const node = element(
      "div",
      `row ${row.kind}`,
      gutter,
      coloured(text, this.stage.language, highlights),
    );
    node.classList.toggle("marked", this.isMarked(row));
    node.ariaSelected = row.id === this.store.state.row;
    node.title = visible(row.line.places.map((place) => this.spell(place)).join(", "));
    return node;
  }

  renderNote({ kind, message, place }) {
    const link = place && element("button", "", this.spell(place));
    link?.addEventListener("click", () =>
      this.store.set({ file: place.file, line: place.line, row: -1 }),
    );
    return element("li", kind, link, link && ": ", kind === "error" && "error: ", message);
  }

  spell({ file, line, column }) {
    return `${this.recording.files[file].name.split("/").at(-1)}:${line}:${column}`;
  }

  summary() {
    const { stage, search, pointed, store } = this;
    const changes = this.hasDiff ? `${stage.added} added, ${stage.removed} removed` : "no change";
    const parts = [
      counted(stage.lines.length, "line"),
      stage.isPass && !stage.failed && changes,
      store.origin && `${countMarks(stage, store.origin)} from line ${store.state.line}`,
      search && counted(this.stops().length, "match", "matches"),
      pointed && this.spell(pointed),
    ];
    return parts.filter(Boolean).join(" · ");
  }

  async copy() {
    try {
      await navigator.clipboard.writeText(
        this.stage.lines.map((line) => `${textOf(line)}\n`).join(""),
      );
      fill(byId("summary"), `Copied ${counted(this.stage.lines.length, "line")}.`);
    } catch {
      fill(byId("summary"), "The browser does not let this page copy.");
    }
  }
}

/** The text as it stands, except that `%1` does not find `%12`. */
function searchFor(text) {
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(/^%[\w$.]+$/.test(text) ? `${literal}(?![\\w$.])` : literal, "g");
}
