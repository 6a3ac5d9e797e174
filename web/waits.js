// The heat map of ranks by their wait in each collective.
/* global el, styled, section, notes, explorable, rowsOf, sum, largest, duration */
/* exported waitsSection */

function waitMark(rank, column, row, most) {
  const which = column.first === column.last ? `collective ${column.first}` : `collectives ${column.first} to ${column.last}`;
  if (!row) return { node: el("i", { class: "unmatched" }), text: `Rank ${rank} has no part in ${which}` };
  // The square root keeps small waits visible beside one large one.
  const node = styled(el("i"), { "--heat": `${(100 * Math.sqrt(row.wait_ns / (most || 1))).toFixed(1)}%` });
  return { node, text: `Rank ${rank} waited ${duration(row.wait_ns)} in ${which}` };
}

function waitsSection(data) {
  const rows = rowsOf(data.waits);
  const ranks = [...new Set(rows.map((row) => row.rank))];
  if (ranks.length < 2) return null;
  const columns = [...new Map(rows.map((row) => [row.first, row])).values()].sort((a, b) => a.first - b.first);
  const most = largest(rows.map((row) => row.wait_ns));
  const grid = styled(el("div", { class: "heat" }), { "grid-template-columns": `auto repeat(${columns.length}, 1fr) auto` });
  const marks = ranks.flatMap((rank) => {
    const own = rows.filter((row) => row.rank === rank);
    const line = columns.map((column) => waitMark(rank, column, own.find((row) => row.first === column.first), most));
    grid.append(el("span", {}, `rank ${rank}`), ...line.map((mark) => mark.node), el("span", {}, duration(sum(own, "wait_ns"))));
    return line;
  });
  const explained = rowsOf(data.tables.ranks).filter((row) => row.explanation).slice(0, 3);
  return section("waits", "Waits",
    el("div", { class: "controls soft" },
      "Each rank's wait in collectives, first to last. In a column, the rank with no wait came last.",
      el("label", {}, "0", el("span", { class: "ramp" }), duration(most))),
    explorable(grid, "Wait of each rank in each collective", marks, columns.length),
    explained.map((row) => el("p", { class: "note" }, `Rank ${row.rank}: ${row.explanation}`)),
    notes(data.waits), notes(data.tables.ranks));
}
