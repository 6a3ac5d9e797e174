// Puts the page together. The scripts are joined in name order, so nothing runs until all are loaded.
/* global el, answerSection, findingsSection, icicleSection, stepsSection, waitsSection, curvesSection */
/* global tablesSection, qualitySection, diffSections, pathSection, changesSection, rooflineSection */
/* global ownersSection, snapshotSections, snapshotDiffSections */

function reportSections(data) {
  const curves = data.curves || [];
  return [
    answerSection(data),
    findingsSection(data),
    pathSection(data.tables.path),
    changesSection(data.tables.whatif),
    icicleSection(data),
    rooflineSection(data.tables.roofline),
    stepsSection(data),
    waitsSection(data),
    curvesSection("metrics", "Metrics", curves.filter((curve) => curve.unit !== "bytes")),
    curvesSection("memory", "Memory", curves.filter((curve) => curve.unit === "bytes")),
    ownersSection(data.memory_over_time),
    tablesSection(data),
    qualitySection(data),
  ].filter(Boolean);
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
  const sections = { report: reportSections, diff: diffSections, snapshot: snapshotSections, snapshot_diff: snapshotDiffSections }[data.kind](data);
  followTheme();
  document.title = `${data.title} · opledger`;
  document.querySelector("main").replaceChildren(...sections);
  document.querySelector("nav").append(...sections.slice(1).map((each) => el("a", { href: `#${each.id}` }, each.getAttribute("aria-label"))));
});
