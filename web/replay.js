// What replay says: the real step, the story of its critical path, and the changes worth most.
/* global el, styled, section, notes, legend, stack, rowsOf, duration, percent */
/* exported realStepLine, pathSection, changesSection */

const RESOURCES = { compute: "compute", comm: "communication", copy: "copying", host: "the host", data: "data loading" };

function bounds(low, high) {
  return `${duration(low)} to ${duration(high)}`;
}

function realStepLine(table) {
  const facts = table && table.headline;
  if (!facts || facts.traced_step_ns === null) return null;
  if (facts.no_prediction) return el("p", { id: "real" }, `The time without the profiler is not known, because ${facts.no_prediction}.`);
  const isEstimate = facts.real_step_source === "estimated";
  const isWide = facts.real_step_high_ns - facts.real_step_low_ns > 0.02 * facts.real_step_ns;
  return el("p", { id: "real" },
    `${facts.replayed_steps ? "A typical step takes" : "With no steps marked, the work takes"} ${duration(facts.traced_step_ns)} in this trace, `,
    el("b", { "data-ns": facts.real_step_ns }, `${isEstimate ? "about " : ""}${duration(facts.real_step_ns)} without the profiler`),
    !isEstimate ? `, as ${facts.real_step_source}.` : isWide ? ` (${bounds(facts.real_step_low_ns, facts.real_step_high_ns)}).` : ".");
}

function chapterInWords(row, rank) {
  // Below this share, other resources take their turns in the chapter.
  const alone = 0.8;
  return [
    rank !== null && row.rank !== rank && `waiting for rank ${row.rank}: `,
    row.resource_share < alone && "mostly ",
    RESOURCES[row.resource],
    row.stream !== null && ` on stream ${row.stream}`,
    !["data", "unknown"].includes(row.phase) && `, ${row.phase}`,
    row.module && !row.module.startsWith("(") && `, most in ${row.module}`,
  ].filter(Boolean).join("");
}

function pathSection(table) {
  const story = table && table.details ? table.details.story : [];
  if (!story.length) return null;
  const facts = table.headline, part = (row) => ({ tone: row.resource, label: RESOURCES[row.resource], ns: row.time_ns });
  const bar = stack(story.map(part));
  bar.classList.add("split");
  return section("path", "Critical path",
    el("p", {}, `What the time without the profiler waits for, in order${facts.rank === null ? "" : `, as rank ${facts.rank} sees it`}. ` +
      `${percent(facts.bound_share)} of it is ${RESOURCES[facts.bound_by]}.`),
    el("div", { class: "controls" }, legend([...new Map(story.map((row) => [row.resource, part(row)])).values()])), bar,
    el("ol", { class: "story" }, story.map((row) => el("li", {},
      el("b", { class: "key", "data-tone": row.resource, "data-ns": row.time_ns }, duration(row.time_ns)),
      el("span", {}, chapterInWords(row, facts.rank)),
      el("code", { class: "soft", title: row.longest }, row.longest || "")))),
    notes(table));
}

// The real step as a bar, whose end is what the change saves. A line spans the bounds.
function savingPicture(row) {
  const share = (ns) => `${(100 * Math.min(Math.max(ns, 0), row.before_ns)) / row.before_ns}%`;
  return el("div", { class: "saving", "aria-hidden": "true" },
    styled(el("i"), { width: share(row.saving_ns) }), styled(el("b"), { right: share(row.low_ns), width: share(row.high_ns - row.low_ns) }));
}

function changeRow(row, timeline) {
  const number = (ns, text) => el("td", { class: "number", title: ns }, text);
  const share = row.saving_ns / row.before_ns;
  return el("tr", {},
    el("td", { class: "long" }, el("code", {}, row.change)),
    number(row.after_ns, duration(row.after_ns)),
    number(row.saving_ns, row.saving_ns ? `${duration(row.saving_ns)} (${percent(share)})` : "nothing"),
    el("td", {}, savingPicture(row)),
    number(null, bounds(row.low_ns, row.high_ns)),
    el("td", {}, RESOURCES[row.bound_by]),
    el("td", {}, timeline && timeline.showButton(row.change, "Show")));
}

function changesSection(table, timeline) {
  const tried = rowsOf(table).filter((row) => row.change !== null);
  if (!tried.length) return null;
  const negligible = 0.005, useful = tried.filter((row) => row.high_ns >= negligible * row.before_ns);
  const useless = tried.filter((row) => !useful.includes(row));
  const head = (title, isNumber) => el("th", { scope: "col", class: isNumber ? "soft number" : "soft" }, title);
  return section("whatif", "What if",
    el("p", {}, `What each change alone would make of the real step of ${duration(tried[0].before_ns)}, best first. `, el("code", {}, "opledger whatif"), " takes these options, and any of your own."),
    !useful.length ? null : el("div", { class: "scroll" }, el("table", {},
      el("thead", {}, el("tr", {}, head("change"), head("step", true), head("saves", true), head("share of the step"), head("bounds", true), head("then bound by"), head(timeline ? "its events" : ""))),
      el("tbody", {}, useful.map((row) => changeRow(row, timeline))))),
    !useless.length ? null : el("p", { class: "note" }, `These would save under ${percent(negligible)}: ${useless.map((row) => row.change).join(", ")}.`));
}
