// Draws a scene. Bars too narrow to see are added up by column of pixels, and drawn as high as the share of it that
// they fill, so a stream of tiny kernels with long gaps does not look busy.
/* global firstBarAfter, duration, launchesOf */
/* exported readPalette, paintPlot, paintAxis, AXIS */

const PAINT = { column: 2, levels: 5, labelled: 14, ellipsis: 10, font: "11px system-ui, sans-serif", mostLinks: 300, tallOutline: 16, shortOutline: 18 };
const AXIS = { overview: 14, height: 36 };
const TINTS = { phase: 0.7, layer: 0.42, module: 0.42, compute: 0.6, comm: 0.6, copy: 0.6, op: 0.26, call: 0.16, range: 0.3, source: 0.16, idle: 0.5 };

function mixColours(colour, ground, share) {
  const channel = (hex, at) => parseInt(hex.substr(1 + 2 * at, 2), 16);
  return `rgb(${[0, 1, 2].map((at) => Math.round(share * channel(colour, at) + (1 - share) * channel(ground, at)))})`;
}

function hatching(colour, ground) {
  const tile = document.createElement("canvas"), pen = tile.getContext("2d");
  tile.width = tile.height = 6;
  pen.fillStyle = mixColours(colour, ground, 0.12);
  pen.fillRect(0, 0, 6, 6);
  pen.fillStyle = mixColours(colour, ground, 0.55);
  for (let at = 0; at < 6; at++) pen.fillRect(at, 5 - at, 1, 1);
  return pen.createPattern(tile, "repeat");
}

// A brush is {fill, narrow, ink, band}, for wide bars, narrow ones, labels and the band that marks a collective.
// Strength 0 is faded, 1 plain and 2 lit.
function readPalette() {
  const style = getComputedStyle(document.documentElement), colour = (name) => style.getPropertyValue(`--${name}`).trim();
  const [card, ink, soft, line, page, grey, red] = ["card", "ink", "soft", "line", "page", "grey", "red"].map(colour);
  const tones = { forward: colour("blue"), backward: colour("orange"), recompute: colour("purple"), optimizer: colour("green"), data: colour("sky") };
  const brushes = new Map();
  const brushesOf = (shape, tone, variant) => [0, 1, 2].map((strength) => {
    const share = [0.1, TINTS[shape] - 0.1 * variant, Math.max(TINTS[shape] + 0.12, 0.5) - 0.1 * variant][strength];
    const faded = mixColours(tone, card, 0.13);
    const fill = shape !== "idle" ? mixColours(tone, card, share) : strength ? hatching(tone, card) : faded;
    return { fill, narrow: strength ? mixColours(tone, card, strength > 1 ? 1 : Math.min(TINTS[shape] + 0.2, 1)) : faded, ink: strength ? ink : grey, band: strength ? soft : line };
  });
  const toneOf = ({ subject, owner }) => {
    if (subject.shape === "idle") return subject.remark === "host" ? red : grey;
    return (!(subject.shape === "range" && !owner.path.length && owner.phase === "forward") && tones[owner.phase]) || grey;
  };
  const brushesFor = (bar) => {
    const { shape, variant } = bar.subject, tone = toneOf(bar), key = shape + tone + variant;
    return brushes.get(key) || brushes.set(key, brushesOf(shape, tone, TINTS[shape] > 0.5 ? variant : 0)).get(key);
  };
  // A frame may pass over every bar, so what it reads of them is kept side by side in memory.
  const rows = new WeakMap();
  const pack = ({ bars }) => {
    const times = new Float64Array(3 * bars.length), all = bars.map(brushesFor);
    bars.forEach(({ start, end, busy }, at) => { times[3 * at] = start; times[3 * at + 1] = end; times[3 * at + 2] = busy; });
    return { times, brushes: all, plain: all.map((own, at) => own[bars[at].isAside ? 0 : 1]) };
  };
  return { card, ink, soft, line, page, red, ofRow: (row) => rows.get(row) || rows.set(row, pack(row)).get(row) };
}

// Sizes the canvas to its box, in the screen's own pixels, and clears it.
function startPainting(canvas, palette) {
  const pen = canvas.getContext("2d", { alpha: false }), density = devicePixelRatio;
  const width = canvas.clientWidth, height = canvas.clientHeight;
  if (canvas.width !== Math.round(width * density) || canvas.height !== Math.round(height * density)) {
    [canvas.width, canvas.height] = [Math.round(width * density), Math.round(height * density)];
  }
  pen.setTransform(density, 0, 0, density, 0, 0);
  pen.fillStyle = palette.card;
  pen.fillRect(0, 0, width, height);
  pen.font = PAINT.font;
  pen.textBaseline = "middle";
  return { pen, width, height };
}

class Painter {
  constructor(canvas, palette, from, to, hasLight) {
    Object.assign(this, startPainting(canvas, palette), { palette, from, to, hasLight });
    this.scale = this.width / (to - from);
    this.boxes = new Map();
    this.bands = [];
    this.labels = [];
  }

  x(time) {
    return Math.max(-4, Math.min(this.width + 4, (time - this.from) * this.scale));
  }

  // Changing the fill is slow, so boxes are gathered by it.
  box(fill, x, y, width, height) {
    if (!this.boxes.has(fill)) this.boxes.set(fill, []);
    this.boxes.get(fill).push(x, y, width, height);
  }

  row(row, y, height) {
    const { bars } = row, { times, brushes, plain } = this.palette.ofRow(row), { from, to, hasLight } = this, inner = height > 6 ? height - 1 : height;
    const columnNs = PAINT.column / this.scale, columns = [];
    let column = null, columnEnd = -Infinity, carried = 0;
    for (let at = firstBarAfter(bars, from); at < bars.length && times[3 * at] <= to; at++) {
      const start = times[3 * at], end = times[3 * at + 1], busy = times[3 * at + 2], isLit = hasLight && bars[at].isLit;
      const brush = !hasLight ? plain[at] : brushes[at][!isLit ? 0 : bars[at].isAside ? 1 : 2];
      if (end - start >= columnNs) {
        this.wideBar(bars[at], brush, y, inner, bars[at - 1] || bars[at + 1]);
        continue;
      }
      if (start >= columnEnd) {
        const place = Math.floor((start - from) / columnNs);
        columns.push((column = { place, filled: start < columnEnd + columnNs ? carried : 0, longest: -1, brush, isLit }));
        columnEnd = from + (place + 1) * columnNs;
      }
      // What reaches beyond a column counts in the next. A column has the colour of its longest bar, or of a lit one.
      carried = Math.max(end - columnEnd, 0);
      column.filled += Math.max(busy - carried, 0);
      if (isLit === column.isLit ? busy > column.longest : isLit) {
        column.longest = busy;
        column.brush = brush;
        column.isLit = isLit;
      }
    }
    this.columns(columns, columnNs, y, inner);
  }

  // Neighbours that look alike are one box.
  columns(columns, columnNs, y, height) {
    const levelOf = ({ filled, isLit }) => (height < 6 ? PAINT.levels : Math.min(Math.max(Math.round((PAINT.levels * filled) / columnNs), isLit ? 3 : 1), PAINT.levels));
    for (let at = 0, count; at < columns.length; at += count) {
      const { place, brush } = columns[at], level = levelOf(columns[at]), tall = Math.max(Math.round((height * level) / PAINT.levels), 1);
      const continues = (next) => next && next.place === place + count && next.brush.narrow === brush.narrow && levelOf(next) === level;
      for (count = 1; continues(columns[at + count]);) count++;
      this.box(brush.narrow, place * PAINT.column, y + height - tall, count * PAINT.column, tall);
    }
  }

  wideBar(bar, brush, y, height, neighbour) {
    const left = Math.round(this.x(bar.start)), right = Math.round(this.x(bar.end)), width = right - left;
    const tall = bar.count > 1 && height > 6 ? Math.max(Math.round((height * bar.busy) / (bar.end - bar.start)), 3) : height;
    this.box(width > 5 ? brush.fill : brush.narrow, left, y + height - tall, width > 3 ? width - 1 : width, tall);
    if (bar.subject.shape === "comm" && height > 6) this.bands.push({ ink: brush.band, x: left, y: y + height - 3, width: Math.max(width - 1, 1) });
    if (width < PAINT.labelled || height < 12) return;
    const text = barLabel(this.pen, bar, neighbour, Math.min(right, this.width) - Math.max(left, 0) - 6);
    if (text) this.labels.push({ text, ink: brush.ink, x: Math.max(left, 0) + 3, y: y + height / 2 + 0.5 });
  }

  // Outlines that would touch become one. A narrow one goes around the first row only, or it would be a mere line.
  outlines(stretches, isWanted, y, height) {
    const { pen } = this;
    let left = 0, right = -Infinity;
    const close = () => {
      if (right === -Infinity) return;
      const x = Math.round(left), width = Math.max(Math.round(right) - x, 2), tall = (width < PAINT.tallOutline && height > 2 * PAINT.shortOutline ? PAINT.shortOutline : height) - 1;
      for (const edge of [[x, y, width, 1], [x, y + tall - 1, width, 1], [x, y, 1, tall], [x + width - 1, y, 1, tall]]) pen.fillRect(...edge);
    };
    for (let at = firstBarAfter(stretches, this.from); at < stretches.length && stretches[at].start <= this.to; at++) {
      if (!isWanted(stretches[at])) continue;
      const x = this.x(stretches[at].start);
      if (x > right + 3) {
        close();
        left = x;
      }
      right = Math.max(right, this.x(stretches[at].end));
    }
    close();
  }

  flush() {
    const { pen } = this;
    for (const [fill, boxes] of this.boxes) {
      pen.fillStyle = fill;
      for (let at = 0; at < boxes.length; at += 4) pen.fillRect(boxes[at], boxes[at + 1], boxes[at + 2], boxes[at + 3]);
    }
    for (const { ink, x, y, width } of this.bands) {
      pen.fillStyle = ink;
      pen.fillRect(x, y, width, 3);
    }
    for (const { text, ink, x, y } of this.labels) {
      pen.fillStyle = ink;
      pen.fillText(text, x, y);
    }
  }
}

const letterWidths = new Map();

// How many of the letters fit.
function lettersInRoom(pen, text, room, isFromEnd) {
  let count = 0;
  for (let width = 0; count < text.length; count++) {
    const letter = text[isFromEnd ? text.length - 1 - count : count];
    width += letterWidths.get(letter) || letterWidths.set(letter, pen.measureText(letter).width).get(letter);
    if (width > room) break;
  }
  return count;
}

// A model's layers all begin alike, so a layer's name loses its first words. In a row of like layers, a number will do.
function barLabel(pen, { subject, count, busy }, neighbour, room) {
  const text = count > 1 ? `${count} merged` : subject.shape === "idle" ? `${subject.label}, ${duration(busy)}` : subject.label;
  if (lettersInRoom(pen, text, room) === text.length) return text;
  const kept = lettersInRoom(pen, text, room - PAINT.ellipsis), beginning = kept > 2 ? `${text.slice(0, kept)}…` : "";
  if (count > 1 || !["layer", "module"].includes(subject.shape)) return beginning;
  const end = text.slice(text.length - lettersInRoom(pen, text, room, true)), [words] = /[A-Z][A-Za-z]{2}.*/.exec(end) || [];
  const stem = text.slice(0, text.lastIndexOf("_") + 1), number = text.slice(stem.length);
  return words || (stem && number.length <= end.length && neighbour && neighbour.subject.label.startsWith(stem) ? number : beginning);
}

// Round times about 110 pixels apart, with enough digits to tell them from each other.
function timeTicks(from, to, width) {
  const rough = Math.max(((to - from) * 110) / width, 1), power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 5, 10].find((factor) => power * factor >= rough * 0.8);
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["us", 1e3], ["ns", 1]].find(([, least]) => to >= 2 * least) || ["ns", 1];
  const decimals = Math.max(Math.ceil(Math.log10(size / gap) - 1e-9), 0), first = Math.ceil(from / gap);
  return Array.from({ length: Math.floor(to / gap) - first + 1 }, (_, at) => (first + at) * gap)
    .map((time) => ({ time, text: time ? `${(time / size).toFixed(decimals)} ${unit}` : "0" }));
}

function paintLinks(painter, view, top) {
  const { pen } = painter;
  pen.beginPath();
  for (const { event, time, row } of launchesOf(view.selected).filter((launch) => launch.row.height).slice(0, PAINT.mostLinks)) {
    const [x0, x1] = [time, event.start].map((at) => Math.max(-1e5, Math.min(1e5, (at - painter.from) * painter.scale)));
    const y0 = row.y - top + row.height / 2, y1 = event.row.y - top + event.row.height / 2;
    pen.moveTo(x0, y0);
    pen.bezierCurveTo(x0, (y0 + y1) / 2, x1, (y0 + y1) / 2, x1, y1);
    pen.moveTo(x1 + 2, y1);
    pen.arc(x1, y1, 2, 0, 2 * Math.PI);
  }
  pen.lineWidth = 1;
  pen.stroke();
}

function paintChosen(painter, view, top) {
  const { pen, palette } = painter;
  for (const [bar, colour, thickness] of [[view.hovered, palette.soft, 1], [view.selected, palette.red, 2]]) {
    if (!bar || !bar.row.height) continue;
    pen.strokeStyle = colour;
    pen.lineWidth = thickness;
    pen.strokeRect(painter.x(bar.start), bar.row.y - top, Math.max(painter.x(bar.end) - painter.x(bar.start), 2), Math.max(bar.row.height - 1, 3));
  }
  if (view.selected) paintLinks(painter, view, top);
  if (!view.measured) return;
  const [left, right] = view.measured.map((time) => painter.x(time));
  pen.globalAlpha = 0.15;
  pen.fillStyle = palette.ink;
  pen.fillRect(left, 0, right - left, painter.height);
  pen.globalAlpha = 1;
}

function paintPlot(canvas, view, top) {
  const painter = new Painter(canvas, view.palette, view.from, view.to, view.light !== null), { pen, palette } = painter;
  const isInSight = (box) => box.height > 0 && box.y + box.height > top && box.y < top + painter.height;
  const tracks = view.parts.flatMap((part) => part.tracks).filter(isInSight);
  pen.fillStyle = palette.page;
  for (const part of view.parts) pen.fillRect(0, part.y - top, painter.width, part.headHeight || 2);
  pen.fillStyle = palette.line;
  for (const { time } of timeTicks(view.from, view.to, painter.width)) pen.fillRect(Math.round(painter.x(time)), 0, 1, painter.height);
  for (const track of tracks) for (const row of track.rows.filter(isInSight)) painter.row(row, row.y - top, row.height);
  painter.flush();
  pen.fillStyle = view.light ? palette.soft : palette.ink;
  for (const track of view.showsPath ? tracks : []) {
    // A collective has an outline of its own, around its transfer.
    const isOutlined = (bar) => bar.lights.isCritical && !bar.isAside && bar.subject.shape !== "comm";
    painter.outlines(track.outline || [], () => true, track.y - top - 1, track.height + 2);
    for (const row of track.type === "stream" ? track.rows : []) painter.outlines(row.bars, isOutlined, row.y - top - 1, row.height + 2);
  }
  paintChosen(painter, view, top);
}

// The whole step, with the part in sight framed and what is lit marked; and below it the times.
function paintAxis(canvas, view) {
  const whole = new Painter(canvas, view.palette, 0, view.scene.length, false), { pen, palette, width } = whole;
  const [firstTrack] = view.parts[0].tracks;
  if (firstTrack) whole.row(firstTrack.rows[0], 0, 5);
  let marked = -Infinity;
  for (const bar of view.lit) {
    const right = Math.round(whole.x(bar.end)), left = Math.max(Math.round(whole.x(bar.start)), marked);
    if (right < marked) continue;
    marked = Math.max(right, left + 1);
    whole.box(palette.ink, left, 7, marked - left, 4);
  }
  whole.flush();
  const left = whole.x(view.from), right = Math.max(whole.x(view.to), left + 3);
  pen.strokeStyle = palette.soft;
  pen.strokeRect(Math.round(left) + 0.5, 0.5, Math.round(right - left) - 1, AXIS.overview - 2);
  const x = (time) => Math.round(((time - view.from) * width) / (view.to - view.from)), middle = (AXIS.overview + AXIS.height) / 2 + 2;
  for (const { time, text } of timeTicks(view.from, view.to, width)) {
    pen.fillStyle = palette.line;
    pen.fillRect(x(time), AXIS.overview + 6, 1, AXIS.height);
    pen.fillStyle = palette.soft;
    if (x(time) + 4 + pen.measureText(text).width < width) pen.fillText(text, x(time) + 4, middle);
  }
}
