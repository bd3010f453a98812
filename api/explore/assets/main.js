// The state of the page, which lives in the URL's fragment, and the keys that work everywhere.

class Store {
  /** `line` is 0 and `row` is -1 while no source line and no op is selected. */
  constructor({ files, stages }) {
    Object.assign(this, { files, stages, state: {} });
    const failed = stages.find((stage) => stage.failed);
    const { file = 0, line = 0 } = failed?.notes.find((note) => note.kind === "error").place ?? {};
    const start = { stage: failed?.index ?? 0, file, line, row: -1 };
    this.defaults = { ...start, whole: false, all: false, find: "", theme: "" };
  }

  get origin() {
    return this.state.line ? originOf(this.state.file, this.state.line) : null;
  }

  fromFragment() {
    const state = { ...this.defaults };
    for (const [key, text] of new URLSearchParams(location.hash.slice(1))) {
      const type = Object.hasOwn(state, key) && typeof state[key];
      if (type === "string") state[key] = text;
      if (type === "boolean") state[key] = text === "true";
      if (type === "number" && /^\d{1,9}$/.test(text)) state[key] = Number(text);
    }
    if (state.stage >= this.stages.length) state.stage = this.defaults.stage;
    if (state.file >= this.files.length) state.file = this.defaults.file;
    return state;
  }

  set(changes) {
    const changed = new Set(Object.keys(changes).filter((key) => changes[key] !== this.state[key]));
    if (!changed.size) return;
    Object.assign(this.state, changes);
    const unusual = Object.entries(this.state).filter(
      ([key, value]) => value !== this.defaults[key],
    );
    history.replaceState(null, "", `#${new URLSearchParams(unusual)}`);
    this.onChange(changed);
  }
}

function describe({ title, stages }) {
  const passes = stages.filter((stage) => stage.isPass);
  const seconds = passes.reduce((sum, stage) => sum + stage.seconds, 0);
  const changing = passes.filter((stage) => stage.added + stage.removed).length;
  const failed = stages.find((stage) => stage.failed);
  const totals = `${counted(passes.length, "pass", "passes")} in ${milliseconds(seconds)} ms`;
  document.title = `${visible(title)} · gpu-opt`;
  fill(byId("title"), title);
  fill(
    byId("totals"),
    failed ? `failed in ${failed.name}` : `${totals}, of which ${changing} changed the IR`,
  );
  byId("totals").classList.toggle("failed", Boolean(failed));
}

function bindKeys(store, passes, code) {
  const switchTheme = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    store.set({ theme: (store.state.theme || system) === "dark" ? "light" : "dark" });
  };
  const actions = new Map(
    Object.entries({
      j: () => passes.move(1),
      k: () => passes.move(-1),
      n: () => code.jump(1),
      N: () => code.jump(-1),
      d: () => store.set({ whole: !store.state.whole }),
      u: () => store.set({ all: !store.state.all }),
      t: switchTheme,
      "/": () => byId("find").select(),
      "?": () => byId("help").showModal(),
      Escape: () => store.set({ line: 0, row: -1, find: "" }),
    }),
  );
  byId("theme").addEventListener("click", actions.get("t"));
  byId("keys").addEventListener("click", actions.get("?"));
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || byId("help").open) return;
    if (event.target === byId("find")) {
      if (event.key !== "Escape") return;
      store.set({ find: "" });
      byId("code").focus();
    } else if (actions.has(event.key)) {
      event.preventDefault();
      actions.get(event.key)();
    }
  });
}

async function start() {
  const recording = await loadRecording();
  const store = new Store(recording);
  const [source, passes, code] = [SourcePane, PassPane, CodePane].map(
    (Pane) => new Pane(recording, store),
  );
  store.onChange = (changed) => {
    document.documentElement.dataset.theme = store.state.theme;
    code.update(changed);
    passes.update(changed);
    source.update(changed, code.pointed?.origin === store.origin ? code.pointed : undefined);
  };
  describe(recording);
  bindKeys(store, passes, code);
  addEventListener("hashchange", () => store.set(store.fromFragment()));
  store.set(store.fromFragment());
}

await start();
