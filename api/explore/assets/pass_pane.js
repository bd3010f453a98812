// The list of stages, grouped by pipeline.

class PassPane {
  constructor({ stages }, store) {
    Object.assign(this, { stages, store, node: byId("passes") });
    const longest = Math.max(...stages.map((stage) => (stage.isPass ? stage.seconds : 0)), 1e-9);
    this.rows = stages.map((stage) => this.render(stage, longest));
    this.groups = [];
    for (const stage of stages) {
      if (this.groups.at(-1)?.name !== stage.group)
        this.groups.push({ name: stage.group, stages: [] });
      this.groups.at(-1).stages.push(stage);
    }
    fill(this.node, ...this.groups.map((group) => this.renderGroup(group)));

    const unchanged = stages.filter((stage) => stage.unchanged).length;
    fill(byId("unchanged"), `show ${unchanged} unchanged`);
    byId("all").disabled = !unchanged;
    byId("all").addEventListener("change", (event) => store.set({ all: event.target.checked }));
    onMovingKeys(this.node, (step) => this.move(step));
  }

  renderGroup({ name, stages }) {
    const seconds = stages.reduce((sum, stage) => sum + stage.seconds, 0);
    const head = element("div", "group", element("span", "", name), `${milliseconds(seconds)} ms`);
    head.ariaHidden = true;
    const node = element("div", "", head, ...stages.map((stage) => this.rows[stage.index]));
    return Object.assign(node, { role: "group", ariaLabel: visible(name) });
  }

  render(stage, longest) {
    const remarks = stage.notes.filter((note) => note.kind === "remark").length;
    const badge = remarks && element("span", "badge remarks", `↳${remarks}`);
    if (badge) badge.title = counted(remarks, "remark");
    const name = element("span", "name", stage.name);
    const title = element("span", "title", name, badge, element("span", "badge marks"));
    const added = stage.added && element("span", "plus", `+${stage.added}`);
    const removed = stage.removed && element("span", "minus", ` −${stage.removed}`);
    const lines = stage.isPass ? [added, removed] : [String(stage.lines.length)];
    const time = element("span", "time", stage.failed ? "–" : milliseconds(stage.seconds));
    time.style.setProperty("--share", `${(100 * stage.seconds) / longest}%`);

    const ops = element("span", "ops", stage.ops && String(stage.ops));
    const row = element("div", "pass", title, ops, element("span", "", ...lines), time);
    Object.assign(row, { id: `pass-${stage.index}`, role: "option", title: visible(stage.name) });
    row.classList.toggle("unchanged", stage.unchanged);
    row.classList.toggle("failed", stage.failed);
    row.addEventListener("click", () => this.store.set({ stage: stage.index, row: -1 }));
    return row;
  }

  listed() {
    const { all, stage } = this.store.state;
    return this.stages.filter((each) => all || !each.unchanged || each.index === stage);
  }

  move(step) {
    const listed = this.listed();
    const current = listed.findIndex((stage) => stage.index === this.store.state.stage);
    this.store.set({ stage: stepped(listed, current, step).index, row: -1 });
  }

  update(changed) {
    const { state, origin } = this.store;
    const listed = new Set(this.listed());
    byId("all").checked = state.all;
    for (const stage of this.stages) {
      const row = this.rows[stage.index];
      row.hidden = !listed.has(stage);
      row.ariaSelected = stage.index === state.stage;
      if (!changed.has("line") && !changed.has("file")) continue;
      const [badge, count] = [row.querySelector(".marks"), origin ? countMarks(stage, origin) : 0];
      Object.assign(badge, { hidden: !origin, title: `${count} from the selected line` });
      fill(badge, String(count)).classList.toggle("none", !count);
    }
    const current = this.rows[state.stage];
    this.node.setAttribute("aria-activedescendant", current.id);
    if (changed.has("stage") || changed.has("all")) this.reveal(current);
  }

  /** `scrollIntoView` would scroll a narrow window too, away from the code. */
  reveal(row) {
    const [inner, outer] = [row, this.node].map((node) => node.getBoundingClientRect());
    const above = inner.top - outer.top - 2 * inner.height;
    const below = inner.bottom - outer.bottom + inner.height;
    this.node.scrollTop += above < 0 ? above : Math.max(below, 0);
  }
}
