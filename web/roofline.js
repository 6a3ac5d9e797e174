// The roofline: each op as a dot, by its intensity and its rate, under the roofs of the device.
/* global el, styled, section, notes, legend, explorable, rowsOf, largest, duration, percent, amount, bytes */
/* exported rooflineSection */

const MOST_DOTS = 80;

// A copy does no arithmetic, and a logarithmic axis has no zero, so such ops are drawn at this intensity.
const LEAST_INTENSITY = 0.01;

// Ops on a few numbers are slower by many powers of ten. They are drawn at this rate, to leave room for the rest.
const LEAST_TFLOPS = 0.001;

// Spans whole powers of ten. `place` gives a value's position, from 0 to 100.
function logAxis(values) {
  const low = Math.floor(Math.log10(Math.min(...values))), high = Math.floor(Math.log10(Math.max(...values))) + 1;
  const ticks = Array.from({ length: high - low + 1 }, (_, at) => 10 ** (low + at));
  return { ticks, least: ticks[0], most: 10 ** high, place: (value) => (100 * (Math.log10(value) - low)) / (high - low) };
}

function roofDot(row) {
  const intensity = Math.max(row.intensity, LEAST_INTENSITY);
  const size = row.m === null ? row.shapes : `${row.batch > 1 ? `${row.batch} × ` : ""}M=${row.m} N=${row.n} K=${row.k}`;
  const rate = row.bound_by === "arithmetic" ? `${amount(row.tflops)} TFLOP/s` : `${bytes(1e9 * row.gb_per_s)}/s`;
  const time = row.device_ns || row.host_ns;
  const roof = row.bound_by ? `, ${percent(row.roof_share)} of its ${row.bound_by} roof; ${duration(row.lost_ns)} lost` : "";
  const text = `${row.op}, ${size}: ${duration(time)} at ${rate}${roof}${row.remark ? ` (${row.remark})` : ""}`;
  return { intensity, tflops: Math.max((intensity * row.gb_per_s) / 1000, LEAST_TFLOPS), time, text, tone: row.bound_by };
}

// The memory's slope rises to each arithmetic peak. With no peak it goes on, and with no bandwidth there is no slope.
function roofLines(table, x, y) {
  const slope = table.headline.peak_gbps / 1000, peaks = table.details.peaks;
  const line = (...corners) => el("polyline", { points: corners.map(([at, rate]) => `${x.place(at)},${100 - y.place(rate)}`).join(" ") });
  const end = peaks.length ? largest(peaks.map((peak) => peak.peak_tflops)) / slope : x.most;
  return [
    ...(slope ? [line([x.least, slope * x.least], [end, slope * end])] : []),
    ...peaks.map(({ peak_tflops: rate }) => line([slope ? rate / slope : x.least, rate], [x.most, rate])),
  ];
}

function rooflineSection(table) {
  const dots = rowsOf(table).filter((row) => row.gb_per_s > 0).slice(0, MOST_DOTS).map(roofDot);
  if (!dots.length) return null;
  const peaks = table.details.peaks, gbps = table.headline.peak_gbps;
  const rates = peaks.map((peak) => peak.peak_tflops), ridges = gbps ? rates.map((rate) => (1000 * rate) / gbps) : [];
  const x = logAxis([...dots.map((dot) => dot.intensity), ...ridges]), y = logAxis([...dots.map((dot) => dot.tflops), ...rates]);
  const at = (node, left, bottom) => styled(node, { left: `${left}%`, bottom: `${bottom}%` });
  const longest = largest(dots.map((dot) => dot.time));
  const marks = dots.map((dot) => ({
    node: styled(at(el("i", { "data-tone": dot.tone }), x.place(dot.intensity), y.place(dot.tflops)), {
      "--size": `${6 + 22 * Math.sqrt(dot.time / longest)}px`, "z-index": dot.time < longest / 10 ? 2 : 1,
    }),
    text: dot.text,
  }));
  const chart = el("div", { class: "roofs" },
    el("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, roofLines(table, x, y)),
    x.ticks.map((tick) => at(el("span", { class: "below" }, amount(tick)), x.place(tick), 0)),
    y.ticks.map((tick) => at(el("span", { class: "beside" }, amount(tick)), 0, y.place(tick))),
    marks.map((mark) => mark.node));
  const roofs = [...peaks.map((peak) => `${amount(peak.peak_tflops)} TFLOP/s at ${peak.bits} bits`), ...(gbps ? [`${bytes(1e9 * gbps)}/s`] : [])];
  return section("roofline", "Roofline",
    el("p", { class: "soft" }, `TFLOP/s (up) by FLOPs a byte (across), for the ${dots.length} ops that lose most time. `,
      "A dot's size is its time. ",
      roofs.length ? `The lines are the roofs${table.headline.model ? ` of the ${table.headline.model}` : ""}: ${roofs.join(", ")}.` : ""),
    legend([{ tone: "memory", label: "memory-bound" }, { tone: "arithmetic", label: "arithmetic-bound" }]),
    explorable(chart, "Ops under the device's roofs, by time lost", marks), notes(table));
}
