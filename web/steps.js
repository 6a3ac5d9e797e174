// Steps over time, one column a step.
/* global el, styled, section, notes, legend, stack, choice, explorable, rowsOf, sum, largest, duration, timeParts */
/* exported stepsSection */

function stepParts(data, row) {
  return data.by_host ? [{ tone: "host", label: "Host", ns: row.host_ns || 0 }] : timeParts(row);
}

function openStep(timeline, row) {
  const scene = timeline && timeline.sceneOfStep(row.step, row.capture || 0);
  if (!scene) return;
  timeline.open(scene);
  timeline.comeIntoSight();
}

function stepsChart(data, rows, label, timeline) {
  const isDrawn = (row) => timeline && timeline.sceneOfStep(row.step, row.capture || 0);
  const advice = (row) => (!timeline ? "" : isDrawn(row) ? ". Click to see it in the timeline." : `. A report with --steps ${row.step} draws its timeline.`);
  const steps = rows.map((row) => ({ row, parts: stepParts(data, row).filter((part) => part.ns > 0) }));
  const most = largest(steps.map((step) => sum(step.parts, "ns")));
  const marks = steps.map(({ row, parts }) => ({
    node: el("div", { class: isDrawn(row) ? "column drawn" : "column", click: () => openStep(timeline, row) },
      styled(stack(parts), { height: `${(100 * sum(parts, "ns")) / (most || 1)}%` })),
    text: `Rank ${row.rank}, step ${row.step}: ${duration(sum(parts, "ns"))}. ` +
      parts.map((part) => `${part.label} ${duration(part.ns)}`).join(", ") + advice(row),
  }));
  const every = Math.ceil(rows.length / 12);
  const chart = [
    el("div", { class: "axis" }, duration(most)),
    el("div", { class: "columns" }, marks.map((mark) => mark.node)),
    el("div", { class: "ticks" }, rows.map((row, at) => el("span", {}, at % every ? "" : `${label} ${row[label]}`))),
  ];
  return explorable(chart, "Time of each step", marks);
}

function stepsSection(data, timeline) {
  const rows = rowsOf(data.tables.steps).filter((row) => row.step !== null);
  if (rows.length < 2) return null;
  const holder = el("div");
  let menu = null;
  if (rows.every((row) => row.step === rows[0].step)) {
    holder.append(...stepsChart(data, rows, "rank", timeline)); // one step has no course, but its ranks can be compared
  } else {
    menu = choice("Rank", [...new Set(rows.map((row) => row.rank))], (rank) =>
      holder.replaceChildren(...stepsChart(data, rows.filter((row) => row.rank === rank), "step", timeline)));
  }
  return section("steps", "Steps", el("div", { class: "controls" }, menu, legend(stepParts(data, rows[0]))), holder, notes(data.tables.steps));
}
