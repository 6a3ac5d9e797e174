// Puts the page together. The scripts are joined in name order, so nothing runs until all are loaded.
/* global el, answerSection, findingsSection, icicleSection, stepsSection, waitsSection, curvesSection */
/* global tablesSection, qualitySection, diffSections, pathSection, changesSection, rooflineSection */
/* global ownersSection, snapshotSections, snapshotDiffSections, runTimeline */

function reportSections(data) {
  const curves = data.curves || [], { node, view: timeline } = runTimeline(data.timeline);
  return [
    answerSection(data),
    node,
    findingsSection(data, timeline),
    changesSection(data.tables.whatif, timeline),
    pathSection(data.tables.path),
    icicleSection(data, timeline),
    rooflineSection(data.tables.roofline),
    stepsSection(data, timeline),
    waitsSection(data),
    curvesSection("metrics", "Metrics", curves.filter((curve) => curve.unit !== "bytes")),
    curvesSection("memory", "Memory", curves.filter((curve) => curve.unit === "bytes")),
    ownersSection(data.memory_over_time),
    tablesSection(data, timeline),
    qualitySection(data),
  ].filter(Boolean);
}

function timelineSections(data) {
  return [runTimeline(data.timeline).node];
}

function followTheme() {
  const page = document.documentElement.dataset, system = matchMedia("(prefers-color-scheme: dark)");
  const use = (isDark) => { page.theme = isDark ? "dark" : "light"; };
  use(system.matches);
  system.addEventListener("change", () => use(system.matches));
  document.getElementById("theme").addEventListener("click", () => use(page.theme !== "dark"));
}

document.addEventListener("DOMContentLoaded", () => {
  const data = JSON.parse(document.getElementById("data").textContent);
  const pages = { report: reportSections, diff: diffSections, snapshot: snapshotSections, snapshot_diff: snapshotDiffSections, timeline: timelineSections };
  const sections = pages[data.kind](data);
  followTheme();
  document.body.dataset.kind = data.kind;
  document.title = `${data.title} · opledger`;
  document.querySelector("main").replaceChildren(...sections);
  document.querySelector("nav").append(...sections.slice(1).map((each) => el("a", { href: `#${each.id}` }, each.getAttribute("aria-label"))));
});
