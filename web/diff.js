// The page of a comparison: each row's delta with its interval.
/* global el, styled, section, notes, rowsOf, largest, duration, signed, headline, dataTable, plainColumn, diffTimeline, diffTree */
/* exported diffSections, intervalPicture, withMembers, intervalInWords, verdictInWords */

function intervalPicture(row, reach) {
  const at = (ns) => 50 + (47 * ns) / reach;
  return el("div", { class: "interval", "data-tone": row.verdict, "aria-hidden": "true" },
    row.low_ns === null ? null : styled(el("i"), { left: `${at(row.low_ns)}%`, width: `${at(row.high_ns) - at(row.low_ns)}%` }),
    styled(el("b"), { left: `${at(row.delta_ns)}%` }));
}

function ownDeviceTime(row) {
  return row.old_device_ns || row.new_device_ns ? `${duration(row.old_device_ns)} to ${duration(row.new_device_ns)}` : "";
}

// A folded row says how many modules it adds up, as the terminal does.
function withMembers({ module, old_members: before = 1, new_members: now = 1 }) {
  if (before && now && before !== now) return `${module} ×${before}→${now}`;
  return Math.max(before, now) > 1 ? `${module} ×${Math.max(before, now)}` : module;
}

function intervalInWords(row) {
  return row.low_ns === null ? "" : `${signed(row.low_ns)} to ${signed(row.high_ns)}`;
}

function verdictInWords(row) {
  return row.verdict === "same" ? "no detectable change" : row.verdict;
}

function diffColumns(rows) {
  const reach = largest(rows.flatMap((row) => [row.delta_ns, row.low_ns, row.high_ns].map(Math.abs))) || 1;
  const plain = (key) => plainColumn(rows, key);
  const labels = Object.keys(rows[0]).slice(0, Object.keys(rows[0]).indexOf("old_ns"));
  return [
    ...labels.map((key) => (key === "module" ? { ...plain(key), text: withMembers } : plain(key))),
    plain("old_ns"),
    plain("new_ns"),
    { ...plain("delta_ns"), text: (row) => signed(row.delta_ns) },
    { ...plain("delta_ns"), title: "← faster · slower →", draw: (row) => intervalPicture(row, reach) },
    { ...plain("low_ns"), title: "95% interval", text: intervalInWords },
    { ...plain("verdict"), text: verdictInWords },
    // Where streams overlap, time moves between rows that did not change themselves.
    ...(rows.some((row) => row.old_device_ns || row.new_device_ns) ? [{ ...plain("new_device_ns"), title: "own device time", text: ownDeviceTime }] : []),
  ];
}

function changedFindings(table, timeline) {
  const rows = rowsOf(table);
  if (!rows.length) return [];
  const worth = ({ old_saving_ns: before, new_saving_ns: now }) => {
    if (before === null) return `Fixing it is worth ${duration(now)}.`;
    return now === null ? `Fixing it was worth ${duration(before)}.` : `Fixing it was worth ${duration(before)}, and is now worth ${duration(now)}.`;
  };
  return [section("findings", "Findings", rows.map((row) =>
    el("article", { class: "finding" },
      el("div", {}, el("b", {}, row.change)),
      el("div", {}, el("h3", {}, row.title), el("p", { class: "soft" }, worth(row)), timeline && timeline.showButton(row.title)))))];
}

// The rows with repeated layers folded, and buttons that choose between those and every layer.
function changedRows({ diff, folded }) {
  const draw = (table) => dataTable({ rows: table.rows, notes: table === diff ? [] : table.notes }, diffColumns(table.rows));
  if (!folded) return [diff.rows.length ? draw(diff) : el("p", {}, "There is nothing to compare.")];
  const holder = el("div"), tables = [folded, diff];
  const buttons = ["Layers folded", "Every layer"].map((label, at) => el("button", { type: "button", click: () => show(at) }, label));
  function show(chosen) {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === chosen));
    holder.replaceChildren(draw(tables[chosen]));
  }
  show(0);
  return [el("div", { class: "buttons", role: "group", "aria-label": "Rows" }, buttons), holder];
}

function diffSections(data) {
  const { title, verdict, tables } = data, { warning, real_change: realChange } = tables.diff.headline, { node, view: timeline } = diffTimeline(data);
  return [
    headline([title], verdict,
      warning && el("p", { role: "alert" }, el("strong", {}, warning)), realChange && el("p", { id: "real" }, realChange), notes(tables.diff)),
    node,
    ...changedFindings(tables.findings, timeline),
    diffTree(data, timeline),
    section("changes", "Changes",
      el("p", { class: "note" }, "Mean time a step, largest change first. A hollow dot is a change that noise could explain."),
      rowsOf(tables.outliers).map((row) => el("p", { title: row.module }, el("strong", {}, row.explanation))),
      changedRows(tables)),
  ].filter(Boolean);
}
