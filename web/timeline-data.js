// Unpacks what src/report/timeline.c wrote into scenes. A scene is one step: its parts are ranks, a part has tracks,
// a track has rows, and a row has bars in order of time.
/* global duration, pathParts */
/* exported runScenes, diffScenes, sceneBars, firstBarAfter, isEvent */

// Deeper modules are still told for each kernel.
const MOST_LAYER_ROWS = 6;

// Autograd runs its nodes back to back, so a longer pause lies between two backward passes.
const AUTOGRAD_PAUSE_NS = 2e6;

function isEvent(bar) {
  return ["compute", "comm", "copy"].includes(bar.subject.shape);
}

// Times pass 32 bits, so this multiplies where it could shift.
function numberReader(packed) {
  let at = 0;
  const next = () => {
    let number = 0, weight = 1, code = packed.charCodeAt(at++);
    for (; code < 93; code = packed.charCodeAt(at++), weight *= 32) number += weight * (code - (code > 60 ? 41 : 40));
    return number + weight * (code - 93);
  };
  const nextSigned = () => {
    const number = next();
    return number % 2 ? -(number + 1) / 2 : number / 2;
  };
  return { next, nextSigned, isDone: () => at >= packed.length };
}

function readLabels(data) {
  const texts = (ids) => ids.map((id) => data.names[id]);
  return {
    subjects: data.subjects.map(([shape, ...ids]) => {
      const [label, name, op, shapes, remark, launch] = texts(ids.slice(0, -1));
      const shown = { idle: name || remark, source: name.replace(/^.*\(\d+\): /, "") }[shape] || label;
      return { shape, label: shown, name, op, shapes, remark, launch, launchThread: ids[ids.length - 1], variant: ids[0] % 2 };
    }),
    owners: data.owners.map(texts).map(([phase, module, source, library]) => ({ phase, module, source, library, path: modulePath(module, data.separator) })),
    lightSets: data.light_sets.map((set) => ({ isCritical: set.includes(0), titles: set.filter(Boolean).map((at) => data.lights[at].title) })),
    separator: data.separator,
  };
}

function modulePath(module, separator) {
  return ["", "(no module)", "(no launch)"].includes(module) ? [] : pathParts(module, separator);
}

// Every bar has the same fields, which keeps the loops over them fast.
function newBar(start, end, subject, owner, lights, isAside) {
  return { start, end, subject, owner, lights, isAside, count: 1, busy: end - start, lead: 0, isLit: false, row: null };
}

function readBars(packed, labels) {
  const { next, nextSigned, isDone } = numberReader(packed), bars = [];
  for (let end = 0; !isDone();) {
    const start = end + nextSigned();
    end = start + next();
    if (!labels) {
      bars.push({ start, end });
      continue;
    }
    const subject = labels.subjects[next()], owner = labels.owners[next()], flags = next();
    const bar = newBar(start, end, subject, owner, labels.lightSets[Math.floor(flags / 4)], (flags & 2) > 0);
    if (flags & 1) [bar.count, bar.busy] = [next(), next()];
    else if (subject.launch) bar.lead = nextSigned();
    bars.push(bar);
  }
  return bars;
}

// The phase and the modules over some bars: neighbours whose paths begin alike lie under one bar.
function layerRows(bars, separator, isOfDevice) {
  const rows = [], open = [], lights = { isCritical: false, titles: [] };
  let end = -Infinity, wasAside = false;
  for (const bar of bars) {
    if (bar.end <= end) continue; // Where streams overlap, the time goes to the first, as in the ledger.
    // Gradients are stored and sent between any two layers, and would cut every module around those in pieces.
    const start = Math.max(bar.start, end), { phase, path } = bar.owner, isBetween = bar.owner.module.startsWith("(gradient ");
    const names = [phase, ...(isBetween ? [] : path.slice(0, MOST_LAYER_ROWS))];
    const goesOn = bar.isAside === wasAside && (isOfDevice || start - end < AUTOGRAD_PAUSE_NS);
    let shared = 0;
    while (goesOn && shared < open.length && open[shared].subject.name === names[shared]) shared++;
    if (!isBetween || !shared) open.length = shared;
    for (let depth = shared; depth < names.length; depth++) {
      const own = path.slice(0, depth), module = own.map((part) => part.replace(/\//g, separator === "/" ? "\\/" : "/")).join(separator);
      const subject = { shape: depth ? "layer" : "phase", label: names[depth], name: names[depth], variant: 0 };
      open.push(newBar(start, start, subject, { phase, module, path: own }, lights, bar.isAside));
      (rows[depth] = rows[depth] || []).push(open[depth]);
    }
    [end, wasAside] = [bar.end, bar.isAside];
    for (const layer of open.slice(0, names.length)) [layer.end, layer.busy] = [end, end - layer.start];
  }
  return rows.slice(isOfDevice ? 0 : 1);
}

function byStart(rows) {
  return rows.flat().sort((a, b) => a.start - b.start);
}

function companionRows(track, type, tracks) {
  return (tracks.find((each) => each.type === type && each.id === track.id) || { rows: [] }).rows;
}

function deviceTracks(tracks, labels, prefix) {
  const streams = tracks.filter((track) => track.type === "stream").sort((a, b) => a.id - b.id);
  const idle = tracks.filter((track) => track.type === "idle");
  // Collectives run beside the layers, so they would only break them up.
  const work = byStart([...streams, ...idle].flatMap((track) => track.rows))
    .filter((bar) => (bar.subject.shape === "idle" ? bar.owner.phase === "data" : bar.subject.shape !== "comm"));
  const purpose = (track) => ["comm", "copy"].find((shape) => track.rows[0].every((bar) => bar.subject.shape === shape));
  return [
    { type: "layers", title: `${prefix}layers`, rows: layerRows(work, labels.separator, true) },
    ...streams.map((track) => ({ ...track, title: `${prefix}stream ${track.id}`, remark: purpose(track), outline: byStart(companionRows(track, "transfers", tracks)) })),
    ...idle.map((track) => ({ ...track, title: `${prefix}idle` })),
  ];
}

// Autograd's thread has no spans for modules, but each of its ops knows the module that it works for.
function threadTrack(track, tracks, labels) {
  const hasModules = track.rows.some((row) => row.some((bar) => bar.subject.shape === "module"));
  const isBackward = (bar) => bar.subject.shape === "op" && bar.owner.phase === "backward";
  const layers = hasModules ? [] : layerRows(track.rows[0].filter(isBackward), labels.separator, false);
  const isBusy = track.rows.some((row) => row.some((bar) => bar.subject.shape !== "call"));
  const rows = [...companionRows(track, "sources", tracks), ...layers, ...track.rows];
  // The transfers of collectives that ran on the host do not say on which thread; their spans do.
  const isOwn = (transfer) => track.rows.map((row) => row[firstBarAfter(row, (transfer.start + transfer.end) / 2)])
    .some((bar) => bar && bar.lights.isCritical && bar.start <= transfer.start);
  const transfers = tracks.filter((each) => each.type === "transfers" && each.device < 0).flatMap((each) => each.rows.flat()).filter(isOwn);
  const title = track.rows[0].some(isBackward) && track.rows[0].every((bar) => isBackward(bar) || bar.subject.shape === "call") ? "autograd" : "thread";
  return { ...track, title: `${title} ${track.id}`, isBusy, rows, outline: byStart([transfers, ...companionRows(track, "path", tracks)]) };
}

// `run` tells the two sides of a comparison apart.
function readPart(part, labels, title, run = "") {
  const all = part.tracks.map((track) => ({ ...track, rows: track.rows.map((row) => readBars(row, ["path", "transfers"].includes(track.type) ? null : labels)) }));
  const devices = [...new Set(all.filter((track) => ["stream", "idle"].includes(track.type)).map((track) => track.device))].sort((a, b) => a - b);
  const threads = all.filter((track) => track.type === "thread").map((track) => threadTrack(track, all, labels));
  const first = (track) => Math.max(track.rows[0][0].start, part.start_ns);
  const tracks = [
    ...devices.flatMap((device) => deviceTracks(all.filter((track) => track.device === device), labels, devices.length > 1 ? `${device}: ` : "")),
    ...threads.sort((a, b) => b.isBusy - a.isBusy || first(a) - first(b) || b.rows.length - a.rows.length),
  ].filter((track) => track.rows.length);
  const deviceName = (all.find((track) => track.device_name) || {}).device_name;
  const made = { ...part, title, run, remark: duration(part.time_ns), deviceName, tracks };
  for (const track of tracks) {
    track.part = made;
    track.rows = track.rows.map((bars) => ({ bars, track }));
    for (const row of track.rows) for (const bar of row.bars) bar.row = row;
  }
  return made;
}

function stepName(step) {
  if (step.number === null) return `no steps marked${step.capture ? ` in capture ${step.capture}` : ""}`;
  return `${step.kind ? `${step.kind} step` : "step"} ${step.number}${step.capture ? ` of capture ${step.capture}` : ""}`;
}

// `steps` are those that it shows. Their bars are unpacked only when the scene is first opened.
function newScene(title, steps, unpack) {
  let parts = null;
  return { title, steps, length: Math.max(...steps.map((step) => step.length_ns)), parts: () => (parts = parts || unpack()) };
}

function runScenes(data) {
  const labels = readLabels(data), isOnly = data.step_count < 2;
  const leads = { typical: isOnly ? "" : "Typical: ", slowest: "Slowest: " };
  const order = (step) => ["slowest", "typical"].indexOf(step.role);
  return [...data.steps].sort((a, b) => order(b) - order(a) || a.capture - b.capture || a.number - b.number).map((step) =>
    newScene(`${leads[step.role] || ""}${stepName(step)}, ${duration(step.time_ns)}`, [step],
      () => step.parts.map((part) => readPart(part, labels, `Rank ${part.rank}`))));
}

// Each scene has a step of each run, and both start at zero. `sides` are {name, data}.
function diffScenes(sides) {
  const labels = sides.map((side) => readLabels(side.data));
  const sceneOf = (title, role) => {
    const steps = sides.map(({ data }) => data.steps.find((step) => step.role === role) || data.steps[0]);
    return newScene(title, steps, () => steps.flatMap((step, at) =>
      step.parts.map((part) => readPart(part, labels[at], `${sides[at].name}: rank ${part.rank}, ${stepName(step)}`, sides[at].name))));
  };
  const hasSlowest = sides.some(({ data }) => data.steps.some((step) => step.role === "slowest"));
  return [sceneOf("Typical steps", "typical"), ...(hasSlowest ? [sceneOf("Slowest steps", "slowest")] : [])];
}

function sceneBars(parts) {
  return parts.flatMap((part) => part.tracks).flatMap((track) => track.rows).flatMap((row) => row.bars);
}

// The index of the first bar that ends at or after the time.
function firstBarAfter(bars, time) {
  let from = 0;
  for (let to = bars.length; from < to;) {
    const middle = (from + to) >> 1;
    if (bars[middle].end < time) from = middle + 1;
    else to = middle;
  }
  return from;
}
