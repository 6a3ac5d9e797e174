// Memory over time, stacked by owner, and the pages for memory snapshots.
/* global el, styled, section, notes, legend, choice, rowsOf, largest, duration, bytes, percent, headline, dataTable */
/* exported ownersSection, snapshotSections, snapshotDiffSections */

// From the bottom up, so that what lives longest lies lowest.
const MEMORY_CATEGORIES = [
  ["parameters", "blue"], ["optimizer state", "green"], ["other", "brown"], ["gradients", "purple"], ["activations", "sky"], ["temporaries", "orange"],
];
const LINE_TONES = ["blue", "orange", "green", "purple", "sky", "red", "yellow", "brown"];

function lastPart(frame) {
  return frame.slice(frame.lastIndexOf("/") + 1);
}

// Layers are {label, tone, values}. The first is whatever the others leave of the total.
function memoryLayers(moments, owners, restLabel) {
  const layers = owners.map(({ column, label, tone }) => ({ label, tone, values: moments.map((moment) => moment[column]) }));
  const rest = moments.map((moment, at) => Math.max(0, layers.reduce((left, layer) => left - layer.values[at], moment.bytes)));
  return [{ label: restLabel, tone: "grey", values: rest }, ...layers].filter((layer) => largest(layer.values) > 0);
}

function stackedChart(moments, layers) {
  const totals = moments.map((moment) => moment.bytes), top = largest(totals) || 1, peak = totals.indexOf(largest(totals));
  const count = moments.length, keys = el("div", { class: "owners" }), readout = el("p", { class: "readout", "aria-live": "polite" });
  const cursor = el("i");
  const edge = (heights) => heights.flatMap((height, at) => [at, at + 1].map((x) => `${x},${(100 - (100 * height) / top).toFixed(2)}`));
  let below = moments.map(() => 0), current = peak;
  const bands = layers.map((layer) => {
    const above = below.map((height, at) => height + layer.values[at]);
    const band = el("polygon", { "data-tone": layer.tone, points: [...edge(above), ...edge(below).reverse()].join(" ") });
    below = above;
    return band;
  });
  const since = (moment) => (moment.time_ns === null || moments[0].time_ns === null ? "" : duration(moment.time_ns - moments[0].time_ns));
  function read(at) {
    current = Math.max(0, Math.min(count - 1, at));
    const moment = moments[current];
    const when = [since(moment) && `at ${since(moment)}`, moment.step !== null && `in step ${moment.step}`];
    readout.textContent = [`${current === peak ? "The peak: " : ""}${bytes(moment.bytes)}`, ...when].filter(Boolean).join(" ");
    styled(cursor, { left: `${(100 * (current + 0.5)) / count}%` });
    keys.replaceChildren(legend(layers.map((layer) => ({ tone: layer.tone, label: `${layer.label}: ${bytes(layer.values[current])}` })).reverse()));
  }
  read(peak);
  const chart = el("div", {
    class: "stacked", tabindex: 0, role: "application", "aria-label": "Memory over time, by owner",
    pointermove: (event) => read(Math.floor((count * (event.clientX - chart.getBoundingClientRect().left)) / chart.clientWidth)),
    pointerleave: () => read(peak),
    keydown: (event) => read(current + ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] || 0)),
  }, el("svg", { viewBox: `0 0 ${count} 100`, preserveAspectRatio: "none" }, bands), cursor);
  const ticks = [0, 1, 2, 3, 4].map((quarter) => el("span", {}, since(moments[Math.round((quarter * (count - 1)) / 4)])));
  return [el("div", { class: "axis" }, bytes(top)), chart, el("div", { class: "axis" }, ticks), readout, keys];
}

function ownersSection(table) {
  if (!rowsOf(table).length) return null;
  const deviceOf = (row) => `rank ${row.rank}, ${row.device === null ? "host" : `device ${row.device}`}`;
  const devices = [...new Set([...table.rows.filter((row) => row.device !== null), ...table.rows].map(deviceOf))];
  const holder = el("div"), ways = ["By category (inferred)", "By line"];
  const buttons = ways.map((label, at) => el("button", { type: "button", click: () => show(device, at) }, label));
  let device, way = 0;
  function show(chosenDevice, chosenWay) {
    [device, way] = [chosenDevice, chosenWay];
    const own = (rows) => rows.filter((row) => deviceOf(row) === device), moments = own(table.rows);
    const lines = own(table.details.lines).map((line, at) => ({
      column: `line${at}`, tone: LINE_TONES[at], label: [line.source, line.library_source].filter(Boolean).map(lastPart).join(", through "),
    }));
    const categories = MEMORY_CATEGORIES.map(([label, tone]) => ({ column: label, label, tone }));
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === way));
    holder.replaceChildren(...stackedChart(moments, way ? memoryLayers(moments, lines, "all the rest") : memoryLayers(moments, categories, "unknown")));
  }
  const menu = choice("Show", devices, (chosen) => show(chosen, way));
  return section("owners", "Memory by owner",
    el("div", { class: "controls" }, menu || el("span", { class: "soft" }, devices[0]), buttons), holder,
    el("p", { class: "note" }, "Each column is the fullest moment of an equal number of allocations and frees, so time does not run evenly."),
    notes(table));
}

function memoryFindingsSection(rows, hasSeveralDevices) {
  if (!rows.length) return null;
  const price = (row) => [el("b", {}, bytes(row.saving_bytes)), el("span", { class: "soft" }, `${row.is_bound ? "up to " : ""}${percent(row.peak_share)} of the peak`)];
  return section("findings", "Findings", rows.map((row) =>
    el("article", { class: "finding" },
      el("div", {}, row.saving_bytes === null ? null : price(row)),
      el("div", {},
        el("h3", {}, row.title, hasSeveralDevices ? ` on rank ${row.rank}, device ${row.device}` : null),
        el("p", { class: "soft" }, row.evidence), el("p", {}, row.remedy)))));
}

function snapshotSections({ title, verdict, tables, memory_over_time: overTime }) {
  const { memory, stacks } = tables;
  const listed = (id, label, rows, hidden) => rows.length > 0 && section(id, label,
    dataTable({ notes: [], rows: rows.map((row) => Object.fromEntries(Object.entries(row).filter(([key]) => !hidden.includes(key)))) }));
  const ofPeak = ["peak_bytes", "peak_ns", "step", "is_inferred", ...(memory.headline.devices > 1 ? [] : ["rank", "device"])];
  const named = (column) => (row) => ({ ...row, [column]: row[column] || row.module });
  return [
    headline([title], verdict, notes(memory)),
    ownersSection(overTime),
    memoryFindingsSection(rowsOf(tables.findings), memory.headline.devices > 1),
    listed("lines", "Lines at the peak", memory.rows.map(named("source")), [...ofPeak, "module"]),
    listed("stacks", "Stacks at the peak", stacks.rows.map(named("stack")), [...ofPeak, "module"]),
    listed("cache", "Reserved memory", rowsOf(tables.cache), ofPeak),
  ].filter(Boolean);
}

function snapshotDiffSections({ title, verdict, tables }) {
  return [
    headline([title], verdict),
    section("changes", "Changes", tables.diff.rows.length ? dataTable(tables.diff) : el("p", {}, "There is nothing to compare.")),
  ];
}
