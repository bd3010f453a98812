// Turns the program's text into nodes. Nothing else makes any, and none is ever parsed as HTML.

const INVISIBLE = /(?![\t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;
const LONGEST_LINE = 4000;

/** Spells out the characters that would hide, or would reorder their neighbours. */
function visible(text) {
  const code = (character) => character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return text.replace(INVISIBLE, (character) => `‹U+${code(character)}›`);
}

function byId(id) {
  return document.getElementById(id);
}

function fill(node, ...children) {
  const shown = children.filter(Boolean);
  node.replaceChildren(
    ...shown.map((child) => (typeof child === "string" ? visible(child) : child)),
  );
  return node;
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  return fill(node, ...children);
}

function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

function grammar(rules) {
  const groups = Object.entries(rules).map(([name, rule]) => `(?<${name}>${rule.source})`);
  return new RegExp([...groups, /[A-Za-z_][\w$]*/.source].join("|"), "g");
}

function words(list) {
  return new RegExp(`\\b(?:${list.trim().split(/\s+/).join("|")})\\b`);
}

const STRING = /"(?:[^"\\]|\\.)*"?/;
const NUMBER = /\b\d[\w.]*(?:(?<=e)[-+]\d+)?/;

function sourceGrammar(comment) {
  const keyword = words(`
    and atomic break case class const constant continue def default do else elseif elif end enum
    extern fn for foreach from func function global gpu if import in include define inline kernel
    __kernel __global __local lambda let local lock match mutable not of or pragma private restrict return
    spawn static struct switch sync then type typedef var volatile where while with`);
  const type =
    /\b(?:u?(?:char|short|int|long)\d*|float\d*|double\d*|bool|void|[iuf]\d+|[A-Z][a-z]\w*)\b/;
  return grammar({
    comment,
    string: new RegExp(`"""|${STRING.source}`),
    keyword,
    type,
    number: NUMBER,
  });
}

const GRAMMARS = {
  mlir: grammar({
    comment: /\/\/.*|\bloc\((?:"(?:[^"\\]|\\.)*"|[^()"])*\)/,
    string: STRING,
    value: /%[\w$.#-]+/,
    symbol: /[@^][\w$.]+/,
    type: /[!#][\w.]+|\b(?:[su]?i\d+|b?f\d+|index|memref|vector|tensor|tuple)\b(?!\.)/,
    keyword: /\b[a-z_]\w*\.[\w.]+/,
    number: NUMBER,
  }),
  "llvm-ir": grammar({
    comment: /;.*/,
    string: STRING,
    value: /%[\w$.-]+/,
    symbol: /@[\w$.]+|^[\w.-]+:/,
    type: /\b(?:i\d+|ptr|float|double|void|label)\b/,
    keyword: /(?<=^  |= )[a-z]+|^define|^declare/,
    number: NUMBER,
  }),
  ptx: grammar({
    comment: /\/\/.*/,
    value: /%[\w.]+/,
    symbol: /\$\w+/,
    keyword: /(?<=^\t(?:@\S+ )?)[a-z]\w*/,
    type: /\.[a-zA-Z][\w:]*/,
    number: NUMBER,
  }),
  hywar: sourceGrammar(/--.*|\{-.*?(?:-\}|$)/),
  py: sourceGrammar(/#.*/),
  other: sourceGrammar(/\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?: .*|\/|$)|#(?: .*|$)/),
};

/** A line in its language's colours. Each highlight is [start, end, class name]. */
function coloured(whole, language, highlights) {
  const text = whole.slice(0, LONGEST_LINE);
  const rules = Object.hasOwn(GRAMMARS, language) ? GRAMMARS[language] : GRAMMARS.other;
  const classes = new Array(text.length).fill("");
  const paint = (start, end, name) => {
    for (let i = start; i < Math.min(end, text.length); i++) classes[i] += ` ${name}`;
  };
  const values = new Map();
  for (const token of text.matchAll(rules)) {
    const name = Object.keys(token.groups).find((group) => token.groups[group] !== undefined);
    if (name) paint(token.index, token.index + token[0].length, name);
    if (name === "value") values.set(token.index, token[0]);
  }
  for (const highlight of highlights) paint(...highlight);

  const line = element("span", "text");
  for (let start = 0, end = 1; start < text.length; end++) {
    if (classes[end] === classes[start]) continue;
    const span = element("span", classes[start].trim(), text.slice(start, end));
    if (values.has(start)) span.dataset.value = values.get(start);
    line.append(span);
    start = end;
  }
  const cut = whole.length - text.length;
  if (cut) line.append(element("span", "comment", ` … and ${counted(cut, "more character")}`));
  return line;
}
