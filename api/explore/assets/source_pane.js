// The source files, with each error and remark under its line.

class SourcePane {
  constructor(recording, store) {
    Object.assign(this, { recording, store });
    const node = byId("source");
    this.listing = new Listing(
      node,
      (row) => this.render(row),
      (row) => this.choose(row),
    );
    this.notes = Map.groupBy(
      recording.stages.flatMap((stage) => stage.notes),
      (note) => note.place?.origin,
    );
    this.origins = new Set(recording.places.map((place) => place.origin));

    const menu = byId("file");
    fill(menu, ...recording.files.map((file) => element("option", "", file.name)));
    menu.addEventListener("change", () =>
      store.set({ file: menu.selectedIndex, line: 0, row: -1 }),
    );
    onMovingKeys(node, (step) => {
      const lines = this.listing.rows.filter((row) => !row.note);
      const row = stepped(
        lines,
        lines.findIndex((row) => row.number === store.state.line),
        step,
      );
      if (row) store.set({ line: row.number, row: -1 });
    });
    new ResizeObserver(() => this.layOut()).observe(node);
  }

  /** `pointed` is the place of the selected op. */
  update(changed, pointed) {
    const { file, line } = this.store.state;
    this.pointed = pointed;
    byId("file").selectedIndex = file;
    if (changed.has("file")) this.layOut();
    else this.listing.draw();
    if (changed.has("file")) this.listing.scrollTo(0);
    if (changed.has("file") || changed.has("line") || pointed) {
      this.listing.reveal(this.listing.rows.findIndex((row) => row.number === line));
    }
    fill(byId("selection"), this.status());
  }

  status() {
    const { origin, state } = this.store;
    if (!origin) return "Select a line to mark its ops at every stage.";
    const having = this.recording.stages.filter((stage) => countMarks(stage, origin));
    if (!having.length) return `Line ${state.line} has no ops of its own.`;
    const next = this.recording.stages[having.at(-1).index + 1];
    if (!next?.isPass || next.failed)
      return `Line ${state.line} has ops up to the last stage of IR.`;
    return `Line ${state.line} has no ops after ${next.name}.`;
  }

  layOut() {
    const { file } = this.store.state;
    const lines = this.numberedLines(file);
    const gutter = String(lines.at(-1)?.number ?? 0).length;
    const width = Math.max(Math.floor((this.listing.node.clientWidth - 36) / 7.3) - gutter, 20);
    const rows = lines.flatMap((line) => {
      const notes = this.notes.get(originOf(file, line.number)) ?? [];
      const noted = notes.flatMap((note) => {
        const parts = wrapped(`${note.stage.name}: ${note.message}`, width - 2);
        return parts.map((part, i) => ({
          note,
          number: line.number,
          text: (i ? "  " : "↳ ") + part,
        }));
      });
      return [line, ...noted];
    });
    this.listing.show(rows, gutter);
  }

  /** Of a file that the IR only names, there are just the numbers of the lines that it mentions. */
  numberedLines(file) {
    const { lines } = this.recording.files[file];
    if (lines) return lines.map((text, i) => ({ text, number: i + 1 }));
    const numbers = new Set(
      this.recording.places.filter((p) => p.file === file).map((p) => p.line),
    );
    return [...numbers].sort((a, b) => a - b).map((number) => ({ text: null, number }));
  }

  render({ text, number, note }) {
    if (note)
      return element(
        "div",
        `row ${note.kind}`,
        element("span", "gutter"),
        element("span", "text", text),
      );
    const { file, line } = this.store.state;
    const highlights = [];
    if (text && number === line && this.pointed) {
      const start = [...text].slice(0, this.pointed.column - 1).join("").length;
      highlights.push([
        start,
        start + text.slice(start).match(/^(?:\w+|[^\w\s(]+|.?)/u)[0].length,
        "pointed",
      ]);
    }
    const content =
      text === null
        ? element("span", "text comment", "(the compiler did not read this file)")
        : coloured(text, this.recording.files[file].language, highlights);
    const node = element("div", "row", element("span", "gutter", String(number)), content);
    node.classList.toggle("marked", number === line);
    node.classList.toggle("idle", !this.origins.has(originOf(file, number)));
    node.ariaSelected = number === line;
    return node;
  }

  choose({ number, note }) {
    const { line, row } = this.store.state;
    if (note) this.store.set({ line: number, stage: note.stage.index, row: -1 });
    else this.store.set({ line: number === line && row < 0 ? 0 : number, row: -1 });
  }
}

function wrapped(text, width) {
  const lines = text.match(new RegExp(`\\S[^\\n]{0,${width - 1}}(?=\\s|$)|\\S{1,${width}}`, "gu"));
  return lines ?? [];
}
