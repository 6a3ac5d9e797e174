// A light picks out some bars of the timeline. It is {title, test(bar)}.
/* global isEvent, sum, amount, duration */
/* exported titledLight, searchLight, layerLight, rowsLight, litInWords */

// For a finding or a change, whose bars were picked when the page was written.
function titledLight(title) {
  return { title, test: (bar) => bar.lights.titles.includes(title) };
}

function searchLight(query) {
  const known = new Map(), holds = (...texts) => texts.some((text) => text && text.toLowerCase().includes(query));
  const ask = (label, ...texts) => (known.has(label) ? known : known.set(label, holds(...texts))).get(label);
  return { title: `“${query}”`, isSearch: true, test: ({ subject, owner }) => ask(subject, subject.name, subject.label, subject.op) || ask(owner, owner.module, owner.source) };
}

// Lights a module with all that is inside it. With no path and a phase, it lights that phase.
function layerLight({ module, path, phase }) {
  const test = ({ owner }) => (path.length ? path.every((part, at) => owner.path[at] === part) : owner.phase === phase);
  return { title: path.length ? module : phase, test };
}

// How to read from a bar what a table has in the column of that name.
const BAR_COLUMNS = {
  module: (bar) => bar.owner.module,
  phase: (bar) => bar.owner.phase,
  op: ({ subject }) => (subject.shape === "idle" ? "(idle)" : subject.op),
  shapes: (bar) => bar.subject.shapes,
  name: (bar) => isEvent(bar) && bar.subject.name,
  kernel: (bar) => isEvent(bar) && bar.subject.label,
};

const UNCUT_LETTERS = 700;

// The timeline cuts very long names, and adds to a short one only what tells it from the other kernels that it draws.
function comparable(column, text) {
  return column === "kernel" ? String(text).split(" [")[0] : (text || "").slice(0, UNCUT_LETTERS);
}

// Lights the bars that agree with one of some rows in all of some columns.
function rowsLight(title, rows, columns) {
  const keyOf = (read) => columns.map((column) => comparable(column, read(column))).join("\n");
  const keys = new Set(rows.map((row) => keyOf((column) => row[column])));
  return { title, test: (bar) => keys.has(keyOf((column) => BAR_COLUMNS[column](bar))) };
}

// Sums up the lit bars of one run. With several ranks, the figures are means over those that have any.
function litInWords(bars) {
  const ranksOf = (some) => new Set(some.map((bar) => bar.row.track.part)).size;
  const time = (some) => duration(sum(some, "busy") / ranksOf(some));
  const counted = (some, noun) => {
    const count = Math.round(sum(some, "count") / ranksOf(some));
    return `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
  };
  const events = bars.filter(isEvent), idle = bars.filter((bar) => bar.subject.shape === "idle"), spans = bars.filter((bar) => bar.row.track.type === "thread");
  const found = [events.length && `${counted(events, "device event")}, ${time(events)}`, idle.length && `${time(idle)} idle`, !events.length && spans.length && counted(spans, "host span")];
  // A merged block is lit as a whole, so the figures are then rough.
  const about = bars.some((bar) => bar.count > 1) ? "roughly " : "";
  return bars.length ? `${about}${found.filter(Boolean).join("; ")}${ranksOf(bars) > 1 ? " a rank" : ""}` : "nothing in this step";
}
