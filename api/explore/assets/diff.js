// A stage as the rows of a unified diff.

const CONTEXT = 3;

/** Each row has a `kind`, a `line`, its `number` in the new text, and an `id` within the stage. */
function rowsOf(stage) {
  if (!stage.isPass)
    return stage.lines.map((line, id) => ({ kind: "keep", line, id, number: id + 1 }));
  const rows = [];
  let [old, next] = [0, 0];
  for (const [kind, count] of stage.runs) {
    for (let i = 0; i < count; i++) {
      const id = rows.length;
      if (kind === "remove") rows.push({ kind, id, line: stage.before[old] });
      else rows.push({ kind, id, line: stage.lines[next], number: ++next });
      if (kind !== "add") old++;
    }
  }
  pairReplacements(rows);
  return rows;
}

/** Gives a line that was changed in place its `twin`, which defines the same values. */
function pairReplacements(rows) {
  const removed = new Map();
  for (const row of rows) {
    if (row.kind === "keep") {
      if (removed.size) removed.clear();
      continue;
    }
    const head = row.line.text.match(/^[^=(]*/)[0];
    if (row.kind === "remove") removed.set(head, row);
    else if (removed.has(head)) {
      row.twin = removed.get(head);
      row.twin.twin = row;
      removed.delete(head);
    }
  }
}

/** The part of a row's text, in whole words, that lies between what it shares with its twin. */
function differingPart({ line, twin }) {
  const [own, other] = [line, twin.line].map(({ text }) => text.match(/[\w%.]+|./gsu) ?? []);
  let [start, end] = [0, 0];
  const most = Math.min(own.length, other.length);
  while (start < most && own[start] === other[start]) start++;
  while (start + end < most && own.at(-1 - end) === other.at(-1 - end)) end++;
  return [start, own.length - end].map(
    (count) => line.indent + own.slice(0, count).join("").length,
  );
}

/** Replaces each stretch that is far from every wanted row, and not `opened`, by one row. */
function folded(rows, isWanted, opened) {
  const isNear = new Uint8Array(rows.length);
  rows.forEach((row, i) => {
    if (isWanted(row)) isNear.fill(1, Math.max(i - CONTEXT, 0), i + CONTEXT + 1);
  });
  const shown = [];
  for (let start = 0, end = 1; start < rows.length; end++) {
    if (isNear[end] === isNear[start]) continue;
    const stretch = rows.slice(start, end);
    const hidden = isNear[start] ? [] : stretch.filter((row) => !opened.has(row.id));
    if (hidden.length < CONTEXT) stretch.forEach((row) => shown.push(row));
    else shown.push({ kind: "fold", id: stretch[0].id, hidden: stretch });
    start = end;
  }
  return shown;
}
