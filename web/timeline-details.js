// What is said about a bar, and how device events are tied to the calls that launched them.
/* global el, breakablePath, duration, amount, percent, firstBarAfter, isEvent, sceneBars, sum, layerLight */
/* exported launchesOf, barDetails, barHint */

const IDLE_CAUSES = {
  host: "The device waited for the host to launch the next event",
  queued: "The next event had been launched, and was still in a queue",
  unknown: "The launch of the next event is not in the trace",
};

const knownLaunches = new WeakMap();

// The innermost bar of the launching thread at the launch's start, which is the call unless that was merged or left out.
function launchOf(event) {
  const time = event.start - event.lead;
  const track = event.row.track.part.tracks.find((each) => each.type === "thread" && each.thread === event.subject.launchThread);
  if (!track || event.count > 1 || !event.subject.launch) return null;
  const open = track.rows.map((row) => row.bars[firstBarAfter(row.bars, time + 1)]).filter((bar) => bar && bar.start <= time);
  const call = open.find((bar) => bar.start === time && bar.subject.name === event.subject.launch) || open.pop() || null;
  return { event, time, call, row: call ? call.row : track.rows[0] };
}

// For a device event, its launch; for a span of the host, all the launches inside it.
function launchesOf(bar) {
  const { track } = bar.row;
  const isInside = (event) => isEvent(event) && event.subject.launchThread === track.thread &&
    event.start - event.lead >= bar.start && event.start - event.lead < bar.end;
  if (!knownLaunches.has(bar)) {
    const events = track.type === "thread" ? sceneBars([track.part]).filter(isInside) : isEvent(bar) ? [bar] : [];
    knownLaunches.set(bar, events.map(launchOf).filter(Boolean));
  }
  return knownLaunches.get(bar);
}

function barTitle({ subject, count }) {
  const title = subject.shape === "idle" ? `Idle: ${subject.label}` : subject.label;
  return count > 1 ? `${amount(count)} merged; the longest is ${title}` : title;
}

function barHint(bar) {
  const { module, phase, source } = bar.owner, owners = bar.subject.shape === "source" ? [source] : [phase, module];
  return [el("b", {}, barTitle(bar)), el("span", {}, [duration(bar.busy), ...owners, bar.row.track.part.isFolded && bar.row.track.title].filter(Boolean).join(" · "))];
}

function launchInWords(bar, view) {
  if (bar.count > 1) return null;
  if (!bar.subject.launch) return "not in the trace";
  const [launch] = launchesOf(bar), name = bar.subject.launch;
  const isDrawn = launch && launch.call && launch.call.start === launch.time;
  return [
    isDrawn ? el("button", { type: "button", class: "link", click: () => view.reveal(launch.call) }, name) : name,
    `, ${duration(Math.abs(bar.lead))} ${bar.lead < 0 ? "later, by the host's clock" : "earlier"}${launch ? `, on ${launch.row.track.title}` : ""}`,
  ];
}

function launchedInWords(bar, view) {
  const events = launchesOf(bar).map((launch) => launch.event);
  if (!events.length) return null;
  const longest = events.reduce((most, event) => (event.busy > most.busy ? event : most));
  return [
    events.length > 1 ? `${amount(events.length)} drawn events, ${duration(sum(events, "busy"))} in all; the longest is ` : "",
    el("button", { type: "button", class: "link", click: () => view.reveal(longest) }, longest.subject.label), `, ${duration(longest.busy)}`,
  ];
}

function barDetails(bar, view) {
  const { subject, owner, lights, row: { track } } = bar, isIdle = subject.shape === "idle";
  const code = (text) => text && el("code", {}, text);
  const lightLink = (light) => el("button", { type: "button", class: "link", title: "Light its events", click: () => view.shine(light) }, breakablePath(light.title));
  const length = bar.count > 1 ? `${duration(bar.busy)} within ${duration(bar.end - bar.start)}` : duration(bar.busy);
  const share = bar.isAside ? "; outside this step or the selection" : `, ${percent(bar.busy / track.part.time_ns)} of the step`;
  const findings = view.findings.filter((light) => lights.titles.includes(light.title));
  const facts = {
    Time: `${length}${share}${!lights.isCritical ? "" : subject.shape === "comm" || track.type === "thread" ? "; its transfer is on the critical path" : "; on the critical path"}`,
    Where: `${track.part.title}, ${track.title}, ${bar.start < 0 ? "begun earlier" : `at ${duration(bar.start)}`}`,
    Cause: isIdle && `${IDLE_CAUSES[subject.remark]}${subject.name ? `: ${subject.name}` : ""}`,
    [isIdle ? "Held up by" : "Op"]: subject.shape !== "op" && subject.op,
    Module: owner.path.length ? lightLink(layerLight(owner)) : owner.module,
    Phase: subject.shape !== "source" && owner.phase,
    Shapes: code(subject.shapes),
    Source: code([owner.source, owner.library].filter(Boolean).join(" → ")),
    Launch: isEvent(bar) && launchInWords(bar, view),
    Launched: track.type === "thread" && launchedInWords(bar, view),
    [subject.shape === "copy" ? "Copy" : "Geometry"]: !isIdle && subject.remark,
    Findings: findings.length && findings.flatMap((light, at) => [at ? ", " : "", lightLink(light)]),
    "Full name": !isIdle && subject.shape !== "source" && subject.name !== subject.label && code(subject.name),
  };
  return [
    el("h3", {}, barTitle(bar)),
    el("dl", {}, Object.entries(facts).filter(([, value]) => value).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value)))),
  ];
}
