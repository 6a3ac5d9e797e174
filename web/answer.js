// The top of the page: the verdict, the split of a step, and the findings.
/* global el, section, notes, stack, rowsOf, sum, duration, percent, timeParts, phaseParts, realStepLine */
/* exported headline, basisInWords, answerSection, findingsSection */

function headline(context, verdict, ...children) {
  const leadEnd = verdict.indexOf(": ") + 1 || verdict.length;
  return el("section", { id: "answer" },
    el("p", { class: "soft" }, context.filter(Boolean).join(" · ")),
    el("h1", {}, verdict.slice(0, leadEnd), el("span", {}, verdict.slice(leadEnd))), ...children);
}

function keyFigure(label, ns, remark, tone = null) {
  return el("div", {},
    el("dt", { class: tone && "key", "data-tone": tone }, label),
    el("dd", { "data-ns": Math.round(ns) }, duration(ns), el("small", {}, remark)));
}

function hostPhases(data) {
  const times = new Map();
  for (const row of rowsOf(data.tree)) times.set(row.phase, (times.get(row.phase) || 0) + row.time_ns / data.samples);
  return phaseParts(times);
}

// What every total on the page is a total of.
function basisInWords(data) {
  const hasSeveral = data.samples > data.steps;
  return `${data.has_steps ? "the mean step" : "the whole capture"}${!hasSeveral ? "" : data.by_host ? " of one rank" : " on one device"}`;
}

function answerSection(data) {
  const ranks = new Set(rowsOf(data.tables.summary).map((row) => row.rank)).size;
  const parts = (data.by_host ? hostPhases(data) : timeParts(data.split)).filter((part) => part.ns > 0);
  const total = sum(parts, "ns");
  const median = data.has_steps ? ` The median step takes ${duration(data.median_ns)}.` : "";
  const outside = data.outside_ns > 0 ? ` Work outside steps, ${duration(data.outside_ns)} in all, is left out.` : "";
  const basis = data.by_host ? `Host time in ops by phase, for ${basisInWords(data)}.${median}${outside}`
    : `For ${basisInWords(data)}. Each instant is counted once, so the parts add up.${median}${outside}`;
  const bar = stack(parts);
  bar.classList.add("split");
  return headline([data.title, data.device, ranks > 1 && `${ranks} ranks`], data.verdict || "Where the time went",
    el("dl", { class: "figures" },
      keyFigure(!data.has_steps ? "In all" : data.by_host ? "Ops in a step" : "A step", total, ""),
      parts.map((part) => keyFigure(part.label, part.ns, percent(part.ns / total), part.tone))),
    bar, el("p", { class: "note" }, basis), realStepLine(data.tables.whatif), notes(data.tables.summary));
}

function findingsSection(data, timeline) {
  const rows = rowsOf(data.tables.findings);
  if (!rows.length) return null;
  const saving = (row) => [el("b", {}, duration(row.saving_ns)), el("span", { class: "soft" }, `could save ${percent(row.share)}`)];
  return section("findings", "Findings", rows.map((row) =>
    el("article", { class: "finding" },
      el("div", {}, row.saving_ns ? saving(row) : null),
      el("div", {},
        el("h3", {}, row.title, row.is_guess ? el("span", { class: "soft" }, " (a guess)") : null),
        el("p", { class: "soft" }, row.evidence),
        el("p", {}, row.remedy),
        el("p", { class: "actions" }, timeline && timeline.showButton(row.title), el("code", { class: "soft" }, row.command))))));
}
