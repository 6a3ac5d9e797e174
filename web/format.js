// Numbers and names as people read them.
/* exported duration, signed, percent, bytes, amount, formatCell, columnTitle, timeParts, phaseParts */

function figures(value) {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

function scaled(value, units) {
  let at = 0;
  for (; Math.abs(value) >= 999.5 && at < units.length - 1; at++) value /= 1000;
  return `${at ? figures(value) : Math.round(value)} ${units[at]}`;
}

function duration(ns) {
  return ns ? scaled(ns, ["ns", "us", "ms", "s"]) : "0";
}

function signed(ns) {
  return (ns > 0 ? "+" : ns < 0 ? "−" : "") + duration(Math.abs(ns));
}

function bytes(count) {
  return scaled(count, ["B", "kB", "MB", "GB", "TB", "PB"]);
}

function percent(share) {
  if (!share) return "0%";
  return share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}

function amount(value) {
  const isWhole = Number.isInteger(value) || Math.abs(value) >= 100;
  return value.toLocaleString("en-US", isWhole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

// A column's name tells its unit.
function formatCell(column, value) {
  if (value === null) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number" || ["rank", "device", "step", "peak_ns"].includes(column)) return String(value);
  if (column.endsWith("_ns")) return duration(value);
  if (column.endsWith("bytes")) return bytes(value);
  if (column === "flops") return scaled(value, ["", "k", "M", "G", "T", "P"]);
  return column.endsWith("share") ? percent(value) : amount(value);
}

function columnTitle(column) {
  return column.replace(/_ns$/, "").replace("gb_per_s", "GB/s").replace(/_/g, " ");
}

function timeParts(row) {
  const labels = { compute: "Compute", comm: "Exposed communication", copy: "Exposed copies", idle: "Idle" };
  return Object.entries(labels).map(([tone, label]) => ({ tone, label, ns: row[`${tone}_ns`] || 0 }));
}

// From a Map of phase to time, in the order in which a step runs.
function phaseParts(times) {
  const order = ["data", "forward", "recompute", "backward", "optimizer", "unknown"];
  return order.filter((phase) => times.get(phase) > 0).map((phase) => ({ tone: phase, label: phase, ns: times.get(phase) }));
}
