// The page of a comparison: each row's delta with its interval.
/* global el, styled, section, notes, rowsOf, largest, duration, signed, headline, dataTable, plainColumn */
/* exported diffSections */

function intervalPicture(row, reach) {
  const at = (ns) => 50 + (47 * ns) / reach;
  return el("div", { class: "interval", "data-tone": row.verdict, "aria-hidden": "true" },
    row.low_ns === null ? null : styled(el("i"), { left: `${at(row.low_ns)}%`, width: `${at(row.high_ns) - at(row.low_ns)}%` }),
    styled(el("b"), { left: `${at(row.delta_ns)}%` }));
}

function ownDeviceTime(row) {
  return row.old_device_ns || row.new_device_ns ? `${duration(row.old_device_ns)} to ${duration(row.new_device_ns)}` : "";
}

function diffColumns(rows) {
  const reach = largest(rows.flatMap((row) => [row.delta_ns, row.low_ns, row.high_ns].map(Math.abs))) || 1;
  const plain = (key) => plainColumn(rows, key);
  return [
    ...Object.keys(rows[0]).filter((key) => !key.endsWith("_ns") && key !== "verdict").map(plain),
    plain("old_ns"),
    plain("new_ns"),
    { ...plain("delta_ns"), text: (row) => signed(row.delta_ns) },
    { ...plain("delta_ns"), title: "← faster · slower →", draw: (row) => intervalPicture(row, reach) },
    { ...plain("low_ns"), title: "95% interval", text: (row) => (row.low_ns === null ? "" : `${signed(row.low_ns)} to ${signed(row.high_ns)}`) },
    { ...plain("verdict"), text: (row) => (row.verdict === "same" ? "no detectable change" : row.verdict) },
    // Where streams overlap, time moves between rows that did not change themselves.
    ...(rows.some((row) => row.old_device_ns || row.new_device_ns) ? [{ ...plain("new_device_ns"), title: "own device time", text: ownDeviceTime }] : []),
  ];
}

function diffSections(data) {
  const table = data.tables.diff, rows = rowsOf(table);
  return [
    headline([data.title], data.verdict,
      table.headline.real_change ? el("p", { id: "real" }, table.headline.real_change) : null, notes(table)),
    section("changes", "Changes",
      el("p", { class: "note" }, "Mean time a step, largest change first. A hollow dot is a change that noise could explain."),
      rows.length ? dataTable({ rows, notes: [] }, diffColumns(rows)) : el("p", {}, "There is nothing to compare.")),
  ];
}
