// Unpacks what page.py stored, and replays its edits to get each stage's lines.

async function loadRecording() {
  const bytes = Uint8Array.from(atob(byId("recording").textContent), (c) => c.charCodeAt(0));
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { title, files, places, stages } = await new Response(json).json();

  // `origin` stands for a whole source line, and so is the same for all the places in it.
  const located = places.map(([file, line, column]) => {
    return { file, line, column, origin: originOf(file, line) };
  });
  const toLine = ([indent, text, ...numbers]) => {
    return { indent, text, places: numbers.map((number) => located[number]) };
  };
  let before = [];
  stages.forEach((stage, index) => {
    Object.assign(stage, { index, before }, replay(stage.edits, before, toLine));
    stage.notes = stage.notes.map(([kind, message, place]) => {
      return { kind, message, place: located[place], stage };
    });
    stage.failed = stage.notes.some((note) => note.kind === "error");
    stage.unchanged = stage.isPass && !stage.added && !stage.removed && !stage.notes.length;
    before = stage.lines;
  });
  return { title, files, stages, places: located };
}

function originOf(file, line) {
  return `${file}:${line}`;
}

/** The lines are shared between stages. Each of `runs` is a kind of edit and a number of lines. */
function replay(edits, before, toLine) {
  const stage = { lines: [], runs: [], added: 0, removed: 0 };
  let next = 0;
  for (const [kind, content] of edits) {
    const count = content.length ?? content;
    if (kind === "add") stage.added += count;
    if (kind === "remove") stage.removed += count;
    for (let i = 0; i < count && kind !== "remove"; i++) {
      stage.lines.push(kind === "keep" ? before[next + i] : toLine(content[i]));
    }
    if (kind !== "add") next += count;
    stage.runs.push([kind === "restate" ? "keep" : kind, count]);
  }
  return stage;
}

function textOf(line) {
  return " ".repeat(line.indent) + line.text;
}

/** A statement of C is made of several ops, so a line may have several places. */
function placeIn(line, origin) {
  return line.places.find((place) => place.origin === origin);
}

function countMarks(stage, origin) {
  return stage.lines.reduce((count, line) => count + Boolean(placeIn(line, origin)), 0);
}

function milliseconds(seconds) {
  return (seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0);
}
