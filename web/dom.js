// Building blocks. Text from a trace only ever becomes a text node or an attribute's value.
/* exported el, styled, breakablePath, section, notes, legend, stack, choice, searchBox, explorable, rowsOf, sum, largest */

function el(tag, attributes = {}, ...children) {
  const isSvg = ["svg", "polygon", "polyline"].includes(tag);
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null));
  return node;
}

function styled(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
  return node;
}

function section(id, title, ...children) {
  return el("section", { id, "aria-label": title }, el("h2", {}, title), ...children);
}

// A module's path, which a line may break between its parts.
function breakablePath(path) {
  return path.split(/(?<=[/.])/).flatMap((part) => [part, el("wbr")]);
}

function rowsOf(table) {
  return table ? table.rows : [];
}

function sum(rows, column) {
  return rows.reduce((total, row) => total + (row[column] || 0), 0);
}

function largest(values) {
  return values.reduce((most, value) => Math.max(most, value), 0);
}

function notes(table) {
  return (table ? table.notes : []).map((note) => el("p", { class: "note" }, note));
}

// Parts are {tone, label, ns}.
function legend(parts) {
  return el("div", { class: "legend" }, parts.map((part) => el("span", { class: "key", "data-tone": part.tone }, part.label)));
}

function stack(parts) {
  const total = sum(parts, "ns");
  const piece = (part) => styled(el("i", { "data-tone": part.tone }), { flex: `${(1000 * part.ns) / total} 0 0` });
  return el("div", { class: "stack", "aria-hidden": "true" }, parts.filter((part) => part.ns > 0).map(piece));
}

// A menu, which shows only if there is something to choose. It picks the first value at once.
function choice(label, values, pick) {
  const menu = el("select", { change: () => pick(values[menu.selectedIndex]) }, values.map((value) => el("option", {}, value)));
  pick(values[0]);
  return values.length > 1 ? el("label", {}, label, menu) : null;
}

function searchBox(label, search) {
  const input = (event) => search(event.target.value.trim().toLowerCase());
  return el("input", { type: "search", placeholder: label, "aria-label": label, input });
}

// Makes a chart one tab stop, whose marks ({node, text}, `width` to a row) are read out by pointer or arrow keys.
function explorable(chart, label, marks, width = marks.length) {
  const readout = el("p", { class: "readout", "aria-live": "polite" }, el("span", { class: "soft" }, "Point at the chart, or use the arrow keys in it."));
  let current = 0;
  const show = (at) => {
    if (!marks[at]) return;
    marks[current].node.classList.remove("current");
    current = at;
    marks[at].node.classList.add("current");
    readout.textContent = marks[at].text;
  };
  marks.forEach((mark, at) => mark.node.addEventListener("pointerenter", () => show(at)));
  const keydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -width, ArrowDown: width }[event.key];
    if (!move) return;
    event.preventDefault();
    show(current + move);
  };
  return [el("div", { tabindex: 0, role: "application", "aria-label": label, keydown, focus: () => show(current) }, chart), readout];
}
