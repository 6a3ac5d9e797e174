// The zoomable icicle: phases, modules, ops and kernels, each as wide as its time.
/* global el, styled, section, notes, legend, stack, searchBox, rowsOf, duration, percent, phaseParts, buildTree, lineage */
/* global basisInWords, rowsLight */
/* exported icicleSection */

const ICICLE = { rowHeight: 28, mostLevels: 14, leastWidth: 0.002, leastLabelled: 0.025 };

class Icicle {
  constructor(data, timeline) {
    this.data = data;
    this.timeline = timeline;
    this.options = { byPhase: true, fold: true };
    this.query = "";
    this.crumbs = el("div", { class: "buttons", role: "group", "aria-label": "Zoom out to" });
    this.chart = el("div", { class: "icicle", role: "tree", "aria-label": "Time by module" });
    this.readout = el("p", { class: "readout" });
    this.found = el("span", { class: "soft", role: "status" });
    this.rebuild();
  }

  rebuild() {
    this.root = buildTree(this.data, this.options);
    this.top = this.root;
    this.search(this.query);
  }

  // Lights the matches and all below them; a match inside a match is counted once.
  search(query) {
    this.query = query;
    let matched = 0;
    const pending = [this.root];
    while (pending.length) {
      const node = pending.pop();
      const isInside = node.parent !== null && node.parent.isLit;
      node.isLit = isInside || !query || (node.parent !== null && node.name.toLowerCase().includes(query));
      if (node.isLit && !isInside) matched += node.ns;
      for (const child of node.children) pending.push(child);
    }
    this.found.textContent = !query ? "" : matched ? `Matches: ${duration(matched)}, ${percent(matched / this.root.ns)} of all` : "No match";
    this.draw();
  }

  describe(node) {
    const phases = phaseParts(node.phases).map((part) => `${part.label} ${percent(part.ns / node.ns)}`);
    return `${node.name}: ${duration(node.ns)}, ${percent(node.ns / this.root.ns)} of all (${phases.join(", ")})`;
  }

  draw() {
    this.cells = new Map();
    this.chart.replaceChildren();
    this.chart.style.height = `${this.place(this.top, 0, 0) * ICICLE.rowHeight}px`;
    this.crumbs.replaceChildren(...lineage(this.top).map((node) =>
      el("button", { type: "button", "aria-pressed": node === this.top, click: () => this.zoom(node) }, node.name)));
    if (this.timeline && this.top.parent) {
      this.crumbs.append(el("button", { type: "button", class: "link", click: () => this.timeline.show(this.light()) }, "Show in the timeline"));
    }
    this.current = this.top;
    this.select(this.top);
  }

  // Returns the number of levels in use.
  place(node, left, level) {
    const width = node.ns / this.top.ns;
    if (width < ICICLE.leastWidth || level === ICICLE.mostLevels) return level;
    const cell = this.cell(node, level, width >= ICICLE.leastLabelled);
    this.cells.set(node, cell);
    this.chart.append(styled(cell, { left: `${100 * left}%`, width: `${100 * width}%`, top: `${level * ICICLE.rowHeight}px` }));
    let levels = level + 1;
    for (const child of node.children) {
      levels = Math.max(levels, this.place(child, left, level + 1));
      left += child.ns / this.top.ns;
    }
    return levels;
  }

  cell(node, level, isLabelled) {
    const parts = phaseParts(node.phases);
    return el("div", {
      class: `cell ${node.kind}${node.isLit ? "" : " dim"}`,
      role: "treeitem",
      tabindex: -1,
      title: this.describe(node),
      "aria-label": this.describe(node),
      "aria-level": level + 1,
      "data-tone": parts.length === 1 ? parts[0].tone : "mixed",
      "data-ns": Math.round(node.ns),
      click: () => this.activate(node),
      pointerenter: () => { this.readout.textContent = this.describe(node); },
      keydown: (event) => this.press(event, node),
    }, isLabelled ? [node.name, el("span", {}, duration(node.ns))] : null, parts.length > 1 && !this.options.byPhase ? stack(parts) : null);
  }

  // The selected cell is the chart's one tab stop.
  select(node) {
    this.cells.get(this.current).tabIndex = -1;
    this.current = node;
    this.cells.get(node).tabIndex = 0;
    this.readout.textContent = this.describe(node);
    return this.cells.get(node);
  }

  // The timeline's light for the cell that is zoomed to.
  light() {
    const { kind, name, rows } = this.top;
    return rowsLight(name, rows, ["module", "phase", ...({ op: ["op"], idle: ["op"], kernel: ["op", "kernel"] }[kind] || [])]);
  }

  zoom(node) {
    this.top = node;
    if (this.timeline) this.timeline.shine(node.parent && this.light());
    this.draw();
    this.cells.get(node).focus();
  }

  activate(node) {
    this.zoom(node === this.top ? node.parent || node : node);
  }

  press(event, node) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const siblings = node === this.top ? [node] : node.parent.children;
    const at = siblings.indexOf(node);
    const moves = { ArrowUp: node.parent, ArrowDown: node.children[0], ArrowLeft: siblings[at - 1], ArrowRight: siblings[at + 1] };
    if (event.key === "Enter" || event.key === " ") this.activate(node);
    else if (event.key === "Escape") this.activate(this.top);
    else if (event.key === "Home") this.zoom(this.root);
    else if (!(event.key in moves)) return;
    else if (this.cells.has(moves[event.key])) this.select(moves[event.key]).focus();
    event.preventDefault();
  }

  toggle(option, label) {
    const change = (event) => {
      this.options[option] = event.target.checked;
      this.rebuild();
    };
    return el("label", {}, el("input", { type: "checkbox", checked: "", change }), label);
  }
}

function icicleSection(data, timeline) {
  if (!rowsOf(data.tree).some((row) => row.time_ns > 0)) return null;
  const icicle = new Icicle(data, timeline);
  return section("modules", "Modules",
    el("div", { class: "controls" },
      searchBox("Find a module or op", (query) => icicle.search(query)),
      icicle.toggle("byPhase", "Phases first"), icicle.toggle("fold", "Fold repeated layers"),
      legend(phaseParts(icicle.root.phases)), icicle.found),
    icicle.crumbs, icicle.chart, icicle.readout,
    el("p", { class: "note" }, `${data.by_host ? "Host time in ops" : "Wall time, with idle time hatched,"} for ${basisInWords(data)}. `,
      "Click or Enter zooms in, Escape zooms out, arrow keys move."),
    notes(data.tree));
}
