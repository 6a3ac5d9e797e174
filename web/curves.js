// Sampled metrics and memory over time, as small charts.
/* global el, section, choice, largest, duration, bytes, amount */
/* exported curvesSection */

const FIRST_CURVES = 6;

function curveFigure(curve) {
  const show = (value) => (curve.unit === "bytes" ? bytes(value) : amount(value) + curve.unit);
  const values = curve.values, last = values.length - 1, peak = largest(values);
  const top = Math.max(peak, curve.unit === "%" ? 100 : 0) || 1;
  const length = curve.end_ns - curve.start_ns;
  const points = values.map((value, at) => `${at},${(100 - (99 * value) / top).toFixed(1)}`).join(" ");
  const readout = el("span", { "aria-live": "polite" });
  let current = values.indexOf(peak);
  const read = (at) => {
    current = Math.max(0, Math.min(last, at));
    const time = duration((length * (current + 0.5)) / values.length);
    readout.textContent = `${values[current] === peak ? "highest: " : ""}${show(values[current])} at ${time}`;
  };
  read(current);
  const chart = el("svg", {
    viewBox: `0 0 ${last || 1} 100`, preserveAspectRatio: "none", tabindex: 0, role: "application", "aria-label": `${curve.name} over time`,
    pointermove: (event) => read(Math.round((last * event.offsetX) / chart.clientWidth)),
    pointerleave: () => read(values.indexOf(peak)),
    keydown: (event) => read(current + ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] || 0)),
  }, el("polygon", { points: `0,100 ${points} ${last},100` }), el("polyline", { points }));
  return el("figure", {},
    el("figcaption", { title: curve.name }, curve.name),
    el("div", { class: "axis" }, el("span", {}, show(top)), readout), chart,
    el("div", { class: "axis" }, el("span", {}, "0"), el("span", {}, duration(length))));
}

function curvesSection(id, title, curves) {
  if (!curves.length) return null;
  const owner = (curve) => `rank ${curve.rank}, ${curve.device === null ? "host" : `device ${curve.device}`}`;
  const grid = el("div", { class: "curves" });
  const more = el("button", { type: "button" });
  const owners = [...new Set(curves.map(owner))];
  const show = (own, limit) => {
    grid.replaceChildren(...own.slice(0, limit).map(curveFigure));
    more.hidden = own.length <= limit;
    more.textContent = `Show all ${own.length}`;
    more.onclick = () => show(own, own.length);
  };
  const menu = choice("Show", owners, (chosen) => show(curves.filter((curve) => owner(curve) === chosen), FIRST_CURVES));
  return section(id, title, el("div", { class: "controls" }, menu || el("span", { class: "soft" }, owners[0])), grid, more);
}
