// The timeline: its controls, its layout, and what is in sight, selected and lit.
/* global el, styled, section, legend, searchBox, sum, largest, duration, amount, phaseParts */
/* global runScenes, diffScenes, sceneBars, firstBarAfter, isEvent, readPalette, paintPlot, paintAxis, AXIS */
/* global barDetails, barHint, layerLight, titledLight, searchLight, litInWords, listenToTimeline */
/* exported runTimeline, diffTimeline */

const LAYOUT = { row: 17, stream: 21, thinRow: 3, foldedRow: 13, foldedThinRow: 6, trackGap: 5, head: 24, shortestNs: 20, reachPixels: 3 };

// A thin track keeps its first row readable. A folded rank shows its phases, its streams and its idle time, and
// the threads that the critical path runs through.
function rowHeight({ track, bars }, depth) {
  if (track.part.isFolded) {
    if (depth || (track.type === "thread" && !track.outline.length)) return 0;
    return track.type === "layers" || track.remark === "comm" ? LAYOUT.foldedRow : LAYOUT.foldedThinRow;
  }
  if (track.isThin && (depth || (track.type === "thread" && bars[0].subject.shape !== "source"))) return LAYOUT.thinRow;
  return track.type === "stream" ? LAYOUT.stream : LAYOUT.row;
}

class Timeline {
  // `sources` are the timelines of the page's data that the scenes were made from.
  constructor(scenes, sources, notes) {
    Object.assign(this, { scenes, sources, notes, light: null, lit: [], selected: null, hovered: null, measured: null, pointerX: null, showsPath: true });
    const shining = sources.flatMap((data) => data.lights.filter((light, at) => at && data.light_sets.some((set) => set.includes(at))));
    const titles = (kind) => [...new Set(shining.filter((light) => light.of === kind).map((light) => light.title))];
    this.findings = titles("finding").map(titledLight);
    this.changes = titles("change").map(titledLight);
    this.build();
    listenToTimeline(this);
    this.open(scenes[0]);
    new ResizeObserver(() => this.redraw()).observe(this.scroller);
    new MutationObserver(() => { this.palette = null; this.redraw(); }).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  }

  build() {
    const button = (label, text, click) => el("button", { type: "button", title: label, "aria-label": label, click }, text);
    this.stepMenu = el("select", { "aria-label": "Step", change: () => this.open(this.scenes[this.stepMenu.selectedIndex]) }, this.scenes.map((scene) => el("option", {}, scene.title)));
    this.findingMenu = el("select", { "aria-label": "Light a finding", change: () => this.shine(this.findings[this.findingMenu.selectedIndex - 1] || null) },
      el("option", {}, "Light a finding"), this.findings.map((light) => el("option", {}, light.title)));
    this.search = searchBox("Find a kernel, op or layer", (query) => this.shine(query ? searchLight(query) : null));
    this.search.addEventListener("keydown", (event) => event.key === "Enter" && this.visitLit(event.shiftKey ? -1 : 1));
    this.litText = el("span", { role: "status" });
    this.litBar = el("div", { class: "lit", hidden: "" }, this.litText,
      button("Previous lit event", "‹", () => this.visitLit(-1)), button("Next lit event", "›", () => this.visitLit(1)), button("Put out the light", "×", () => this.shine(null)));
    this.keys = el("span");
    this.inSight = el("span", { class: "in-sight soft" });
    this.axis = styled(el("canvas", { class: "times", "aria-hidden": "true" }), { height: `${AXIS.height}px` });
    this.plot = el("canvas", { class: "plot", tabindex: 0, role: "application", "aria-label": "Events over time. W and S zoom, A and D move, and the arrow keys choose an event" });
    this.labels = el("div", { class: "track-labels" });
    this.scroller = el("div", { class: "tracks", scroll: () => this.redraw() }, this.labels, this.plot);
    this.hint = el("div", { class: "hint", hidden: "" });
    this.details = el("div", { class: "details", "aria-live": "polite" });
    this.remarks = el("div");
    const pathBox = el("input", { type: "checkbox", checked: "", change: () => { this.showsPath = pathBox.checked; this.redraw(); } });
    this.pathKey = el("label", { class: "soft" }, pathBox, el("span", { class: "key outlined" }, "critical path"));
    this.node = section("timeline", "Timeline",
      el("div", { class: "controls" }, this.stepMenu, this.findings.length ? this.findingMenu : null, this.search,
        el("div", { class: "zoom" }, button("Zoom in", "+", () => this.zoom(0.5, this.focusTime())), button("Zoom out", "−", () => this.zoom(2, this.focusTime())),
          button("Show the whole step", "Fit", () => this.zoomTo(null)))),
      el("div", { class: "controls" }, this.keys, this.litBar, this.pathKey),
      el("div", { class: "scale" }, this.inSight, this.axis), this.scroller, this.hint, this.details, this.remarks);
  }

  open(scene) {
    const isFirst = !this.scene;
    this.scene = scene;
    this.parts = scene.parts();
    this.bars = sceneBars(this.parts);
    this.stepMenu.selectedIndex = this.scenes.indexOf(scene);
    const phases = phaseParts(new Map(this.bars.filter((bar) => bar.subject.shape !== "source").map((bar) => [bar.owner.phase, 1])));
    const tones = new Set(this.bars.filter((bar) => bar.subject.shape === "idle").map((bar) => (bar.subject.remark === "host" ? "waiting" : "queued")));
    if (this.bars.some((bar) => bar.subject.shape === "comm")) tones.add("banded");
    const marks = [["banded", "collective"], ["waiting", "idle for the host"], ["queued", "other idle"]].filter(([tone]) => tones.has(tone));
    this.keys.replaceChildren(legend([...phases, ...marks.map(([tone, label]) => ({ tone, label }))]));
    this.pathKey.hidden = !this.parts.some((part) => part.is_replayed);
    this.remarks.replaceChildren(...this.sceneNotes().map((note) => el("p", { class: "note" }, note)));
    this.foldToFit();
    this.hovered = null;
    this.select(null);
    if (!isFirst) this.applyLight();
    this.zoomTo(null);
  }

  sceneNotes() {
    const merged = this.bars.filter((bar) => bar.count > 1), leftOut = sum(this.parts, "left_out"), [step] = this.scene.steps;
    const events = sum(this.bars.filter((bar) => bar.subject.shape !== "layer" && bar.subject.shape !== "phase"), "count");
    const narrower = step.number === null ? "--window" : `--steps ${step.number}`;
    const isUnreplayed = !this.parts.some((part) => part.is_replayed) && this.sources.some((data) => data.steps.some((each) => each.parts[0].is_replayed));
    return [
      merged.length && `Fine detail is merged to keep this page small: ${amount(sum(merged, "count"))} of ${amount(events)} events lie in blocks of up to ` +
        `${duration(largest(merged.map((bar) => bar.end - bar.start)))}. A report of less, with ${narrower}${this.parts.length > 1 ? " or --rank" : ""}, keeps more, and \`opledger open\` shows all.`,
      leftOut && `${amount(leftOut)} events are left out: those of the quietest threads and streams, or nested very deeply.`,
      isUnreplayed && `This step was not replayed, so it has no critical path, and findings light only its device's events; a report with ${narrower} has both.`,
      this.scene.steps.some((each) => each.is_realigned) && "Some ranks' clocks have nothing in common, so their steps are drawn from the same start. Do not compare instants across them.",
      ...this.notes,
    ].filter(Boolean);
  }

  // With several ranks, threads and then layers are drawn thin, and at last whole ranks are folded, until all are in sight.
  foldToFit() {
    const room = Math.max(innerHeight - 340, 300), tracks = this.parts.flatMap((part) => part.tracks), count = this.parts.length;
    const hasDevice = tracks.some((track) => track.type === "stream");
    for (const part of this.parts) part.isFolded = false;
    for (const track of tracks) track.isThin = false;
    for (const type of count > (hasDevice ? 1 : 2) ? ["thread", "layers"] : []) {
      if (this.placeRows() > room) for (const track of tracks) track.isThin = track.isThin || (track.type === type && track.rows.length > 1);
    }
    if (count > 2 && hasDevice && this.placeRows() > room) for (const part of this.parts) part.isFolded = true;
    this.arrange();
  }

  // Returns the height of all.
  placeRows() {
    let y = 0;
    for (const part of this.parts) {
      Object.assign(part, { y, headHeight: part.isFolded ? 0 : LAYOUT.head });
      y += part.headHeight + LAYOUT.trackGap;
      for (const track of part.tracks) {
        track.y = y;
        for (const [depth, row] of track.rows.entries()) {
          Object.assign(row, { y, height: rowHeight(row, depth) });
          y += row.height;
        }
        track.height = y - track.y;
        y = part.isFolded ? y : Math.max(y, track.y + LAYOUT.row) + LAYOUT.trackGap;
      }
      y = Math.max(y + (part.isFolded ? LAYOUT.trackGap : 0), part.y + LAYOUT.head);
    }
    return y;
  }

  arrange() {
    const height = this.placeRows();
    // A label that folds its part or track, by the property of that name.
    const label = (box, kind, property) => {
      const attributes = { class: kind, title: box.title }, remark = [box.remark, !box.isFolded && box.deviceName].filter(Boolean).join(" · ");
      const words = [box.title, el("small", {}, ` ${remark}`)];
      const click = () => {
        box[property] = !box[property];
        this.arrange();
        box.label.focus();
      };
      box.label = property ? el("button", { ...attributes, type: "button", "aria-expanded": !box[property], click }, words) : el("span", attributes, words);
      return styled(box.label, { top: `${box.y}px` });
    };
    this.labels.replaceChildren(...this.parts.flatMap((part) => [
      label(part, "part", part.tracks.some((track) => track.type === "stream") && "isFolded"),
      ...(part.isFolded ? [] : part.tracks).map((track) => label(track, null, track.rows.length > 1 && "isThin")),
    ]));
    this.labels.style.height = `${height}px`;
    this.redraw();
  }

  rows() {
    return this.parts.flatMap((part) => part.tracks).flatMap((track) => track.rows).filter((row) => row.height);
  }

  redraw() {
    this.frame = this.frame || requestAnimationFrame(() => {
      this.frame = null;
      if (!this.plot.clientWidth) return;
      this.palette = this.palette || readPalette();
      this.plot.style.height = `${Math.min(this.scroller.clientHeight, this.labels.clientHeight)}px`;
      this.axis.style.width = `${this.plot.clientWidth}px`;
      paintPlot(this.plot, this, this.scroller.scrollTop);
      paintAxis(this.axis, this);
    });
  }

  look(from, to) {
    const length = Math.min(Math.max(to - from, LAYOUT.shortestNs), this.scene.length);
    this.from = Math.max(0, Math.min((from + to - length) / 2, this.scene.length - length));
    this.to = this.from + length;
    this.inSight.textContent = `${duration(length)} in sight`;
    Object.assign(this.inSight.dataset, { from: Math.round(this.from), to: Math.round(this.to) });
    this.redraw();
  }

  isWhole() {
    return this.to - this.from >= this.scene.length - 0.5;
  }

  zoom(factor, time) {
    const allowed = Math.max(factor, LAYOUT.shortestNs / (this.to - this.from));
    this.look(time - (time - this.from) * allowed, time + (this.to - time) * allowed);
  }

  // By a share of what is in sight.
  pan(share) {
    const time = share * (this.to - this.from);
    this.look(this.from + time, this.to + time);
  }

  // To a bar, with a margin; without one, to the whole step.
  zoomTo(bar) {
    const margin = bar ? (bar.end - bar.start) / 2 : 0;
    this.look(bar ? bar.start - margin : 0, bar ? bar.end + margin : this.scene.length);
  }

  timeAt(clientX) {
    return this.from + ((clientX - this.plot.getBoundingClientRect().left) * (this.to - this.from)) / this.plot.clientWidth;
  }

  // What stays in place while keys or buttons zoom.
  focusTime() {
    const chosen = this.selected && (this.selected.start + this.selected.end) / 2;
    if (this.pointerX !== null) return this.timeAt(this.pointerX);
    return chosen > this.from && chosen < this.to ? chosen : (this.from + this.to) / 2;
  }

  barAt({ clientX, clientY }) {
    const y = clientY - this.plot.getBoundingClientRect().top + this.scroller.scrollTop, time = this.timeAt(clientX);
    const row = this.rows().find((each) => y >= each.y && y < each.y + each.height);
    if (!row) return null;
    const at = firstBarAfter(row.bars, time), distance = (bar) => Math.max(bar.start - time, time - bar.end, 0);
    const [nearest] = row.bars.slice(Math.max(at - 1, 0), at + 1).sort((a, b) => distance(a) - distance(b));
    return distance(nearest) <= this.timeAt(clientX + LAYOUT.reachPixels) - time ? nearest : null;
  }

  // Follows a pointer that is not pressed, or null.
  point(event) {
    const bar = event && this.barAt(event);
    this.pointerX = event && event.clientX;
    this.hint.hidden = !bar;
    if (bar !== this.hovered) this.redraw();
    if (bar && bar !== this.hovered) this.hint.replaceChildren(...barHint(bar));
    this.hovered = bar;
    if (bar) styled(this.hint, { left: `${Math.max(Math.min(event.clientX + 12, innerWidth - this.hint.offsetWidth - 20), 0)}px`, top: `${event.clientY + 16}px` });
  }

  select(bar) {
    this.selected = bar;
    this.measured = null;
    this.details.replaceChildren(...(bar ? barDetails(bar, this) : [el("p", { class: "note" },
      "Click an event to see who owns it. Zoom with the wheel, W and S, or a pinch; move by dragging, or with A and D; drag with Shift to measure.")]));
    this.redraw();
  }

  // A click: it selects, and on a layer it also lights that layer's events.
  choose(bar) {
    const isLayer = bar && ["layer", "phase", "module"].includes(bar.subject.shape);
    if (isLayer) this.shine({ ...layerLight(bar.owner), isByClick: true });
    else if (this.light && this.light.isByClick && !(bar && bar.isLit)) this.shine(null);
    this.select(bar);
  }

  // Selects a bar and brings it into sight. With `mayZoom`, one that is too narrow to read is zoomed to.
  reveal(bar, mayZoom = true) {
    if (mayZoom && bar.row.height < LAYOUT.foldedRow) {
      bar.row.track.isThin = bar.row.track.part.isFolded = false;
      this.arrange();
    }
    const length = this.to - this.from, own = bar.end - bar.start;
    const wanted = mayZoom && own < length / 50 ? own * 12 : length, middle = bar.start + Math.min(own, wanted * 0.9) / 2;
    if (wanted < length || bar.end < this.from || bar.start > this.to) this.look(middle - wanted / 2, middle + wanted / 2);
    this.scrollToRow(bar.row);
    this.select(bar);
  }

  scrollToRow({ y, height }) {
    const { scroller } = this;
    if (y < scroller.scrollTop || y + height > scroller.scrollTop + scroller.clientHeight) scroller.scrollTop = y - scroller.clientHeight / 2;
  }

  measure(from, to) {
    this.select(null);
    this.measured = [Math.min(from, to), Math.max(from, to)];
    this.details.replaceChildren(el("h3", {}, `${duration(Math.abs(to - from))} measured`));
  }

  clear() {
    this.select(null);
    this.shine(null);
  }

  applyLight() {
    const { light } = this;
    for (const bar of this.bars) bar.isLit = light !== null && light.test(bar);
    const all = this.bars.filter((bar) => bar.isLit && !bar.isAside && !["layer", "phase"].includes(bar.subject.shape));
    const events = all.filter(isEvent), idle = all.filter((bar) => bar.subject.shape === "idle");
    // Next and previous go through the device's events if there are any, since spans nest and would repeat them.
    this.lit = (events.length ? events : idle.length && !light.isSearch ? idle : all).sort((a, b) => a.start - b.start);
    const ofRun = (name) => `${name && `${name}: `}${litInWords(all.filter((bar) => bar.row.track.part.run === name))}`;
    // The one takes the other's place, so that the tracks do not move under the pointer.
    [this.litBar.hidden, this.keys.hidden] = [!light, Boolean(light)];
    if (light) this.litText.replaceChildren(el("b", {}, light.title), ": ", [...new Set(this.parts.map((part) => part.run))].map(ofRun).join(". "));
    this.findingMenu.selectedIndex = this.findings.indexOf(light) + 1;
    if (!light || !light.isSearch) this.search.value = "";
    this.redraw();
  }

  shine(light) {
    this.light = light;
    this.applyLight();
  }

  visitLit(direction) {
    const at = this.lit.indexOf(this.selected), count = this.lit.length;
    if (count) this.reveal(this.lit[at < 0 ? (direction > 0 ? 0 : count - 1) : (at + direction + count) % count]);
  }

  // For the rest of the page: lights something, in a step that has it, and comes into sight.
  show(light) {
    this.shine(light);
    const has = (scene) => sceneBars(scene.parts()).some((bar) => !bar.isAside && light.test(bar));
    this.open(this.lit.length ? this.scene : this.scenes.find(has) || this.scene);
    if (this.lit.length) this.scrollToRow(this.lit[0].row);
    this.comeIntoSight();
  }

  comeIntoSight() {
    this.node.scrollIntoView();
    this.plot.focus({ preventScroll: true });
  }

  // A button that shows the finding or change of that title; null if it has no events here.
  showButton(title, words = "Show in the timeline") {
    const light = [...this.findings, ...this.changes].find((each) => each.title === title);
    return light ? el("button", { type: "button", class: "link", click: () => this.show(light) }, words) : null;
  }

  sceneOfStep(number, capture) {
    return this.scenes.find(({ steps: [step] }) => step.number === number && step.capture === capture);
  }
}

// Both give {node, view}. Where there is no timeline, the node says why and the view is null.
function missingTimeline(reasons) {
  return { node: section("timeline", "Timeline", reasons.map((reason) => el("p", { class: "soft" }, reason))), view: null };
}

function runTimeline(data) {
  if (data.refusal) return missingTimeline([`There is no timeline, because ${data.refusal}.`]);
  const count = data.steps.filter((step) => step.kind === data.steps[0].kind).length;
  const held = count < data.step_count ? [`this page holds ${count} of ${amount(data.step_count)} steps; --steps picks others`] : [];
  const view = new Timeline(runScenes(data), [data], [...held, ...data.notes].map((note) => `${note[0].toUpperCase()}${note.slice(1)}.`));
  return { node: view.node, view };
}

function diffTimeline(page) {
  const all = [{ name: "Old", data: page.old_timeline }, { name: "New", data: page.new_timeline }], sides = all.filter((side) => !side.data.refusal);
  const reasons = all.filter((side) => side.data.refusal).map((side) => `The ${side.name.toLowerCase()} run has no timeline, because ${side.data.refusal}.`);
  if (!sides.length) return missingTimeline(reasons);
  const view = new Timeline(diffScenes(sides), sides.map((side) => side.data), [...reasons, ...sides.flatMap((side) => side.data.notes.map((note) => `${side.name}: ${note}.`))]);
  return { node: view.node, view };
}
