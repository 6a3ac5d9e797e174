// The heat map of ranks by their wait in each collective.
/* global el, styled, section, notes, explorable, rowsOf, sum, largest, duration */
/* exported waitsSection */

// With more columns than this, a cell has no room for its figure.
const MOST_LABELLED_COLUMNS = 16;

function collectivesInWords({ first, last, type, step }) {
  const about = [type, step !== null && `step ${step}`].filter(Boolean).join(", ");
  return `${first === last ? `collective ${first}` : `collectives ${first} to ${last}`}${about && ` (${about})`}`;
}

function waitMark(rank, column, row, most, isLabelled) {
  const which = collectivesInWords(column);
  if (!row) return { node: el("i", { class: "unmatched" }), text: `Rank ${rank} has no part in ${which}` };
  const label = !row.wait_ns && column.first === column.last ? (isLabelled ? "last" : "•") : isLabelled ? duration(row.wait_ns) : "";
  // The square root keeps small waits visible beside one large one.
  const node = styled(el("i", {}, label), { "--heat": `${(70 * Math.sqrt(row.wait_ns / (most || 1))).toFixed(1)}%` });
  return { node, text: `Rank ${rank} waited ${duration(row.wait_ns)} in ${which}` };
}

// A row of headings, each over the neighbouring columns that have the same text.
function headingRow(title, texts, last = "") {
  const starts = texts.map((text, at) => at).filter((at) => !at || texts[at] !== texts[at - 1]);
  const heading = (at, place) => styled(el("b", { title: texts[at] }, texts[at]), { "grid-column": `span ${(starts[place + 1] || texts.length) - at}` });
  return texts.some(Boolean) ? [el("span", { class: "soft" }, title), ...starts.map(heading), el("span", { class: "soft" }, last)] : [];
}

function waitHeadings(columns, total) {
  const every = Math.ceil(columns.length / MOST_LABELLED_COLUMNS);
  return [
    ...headingRow("step", columns.map(({ step }) => (step === null ? "" : String(step)))),
    ...headingRow("type", columns.map(({ type }) => type || "")),
    ...headingRow("collective", columns.map((column, at) => String(columns[at - (at % every)].first)), total),
  ];
}

function waitsSection(data) {
  const rows = rowsOf(data.waits);
  const ranks = [...new Set(rows.map((row) => row.rank))];
  if (ranks.length < 2) return null;
  const lasts = new Map(rows.map((row) => [row.first, row.last]));
  const columns = data.waits.details.columns.filter(({ first }) => lasts.has(first)).map((column) => ({ ...column, last: lasts.get(column.first) }));
  const most = largest(rows.map((row) => row.wait_ns)), isLabelled = columns.length <= MOST_LABELLED_COLUMNS;
  const grid = styled(el("div", { class: "heat" }, waitHeadings(columns, data.has_steps ? "a step" : "in all")),
    { "grid-template-columns": `max-content repeat(${columns.length}, minmax(${isLabelled ? 52 : 9}px, 1fr)) max-content` });
  const marks = ranks.flatMap((rank) => {
    const own = rows.filter((row) => row.rank === rank);
    const line = columns.map((column) => waitMark(rank, column, own.find((row) => row.first === column.first), most, isLabelled));
    grid.append(el("span", {}, `rank ${rank}`), ...line.map((mark) => mark.node), el("span", {}, duration(sum(own, "wait_ns") / Math.max(data.steps, 1))));
    return line;
  });
  const explained = rowsOf(data.tables.ranks).filter((row) => row.explanation).slice(0, 3);
  return section("waits", "Waits",
    el("div", { class: "controls soft" },
      "Each rank's wait in collectives, first to last. In a column, the rank with no wait came last, and is marked.",
      el("label", {}, "0", el("span", { class: "ramp" }), duration(most))),
    explorable(el("div", { class: "scroll" }, grid), "Wait of each rank in each collective", marks, columns.length),
    explained.map((row) => el("p", { class: "note" }, `Rank ${row.rank}: ${row.explanation}`)),
    notes(data.waits), notes(data.tables.ranks));
}
