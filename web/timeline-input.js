// The timeline's wheel, pointers and keys.
/* global firstBarAfter */
/* exported listenToTimeline */

const GESTURE = { clickPixels: 4, scrollRestMs: 250, zoomPerPixel: 0.002, keyZoomPerSecond: 12, keyPanPerSecond: 1.2, tapSeconds: 0.08 };

function listenToWheel(view) {
  // A page that is being scrolled past must not be caught by the timeline.
  let scrolledAt = -Infinity;
  addEventListener("scroll", (event) => { scrolledAt = event.timeStamp; }, { passive: true });
  view.plot.addEventListener("wheel", (event) => {
    const pixels = [1, 30, 300][event.deltaMode], [across, down] = [event.deltaX * pixels, event.deltaY * pixels];
    const pans = event.shiftKey || Math.abs(across) > Math.abs(down);
    if (!event.ctrlKey && !pans && (event.timeStamp - scrolledAt < GESTURE.scrollRestMs || (down > 0 && view.isWhole()))) return;
    event.preventDefault();
    if (pans) view.pan((across || down) / view.plot.clientWidth);
    else view.zoom(Math.exp(down * GESTURE.zoomPerPixel * (event.ctrlKey && Math.abs(down) < 50 ? 5 : 1)), view.timeAt(event.clientX));
  }, { passive: false });
}

// One pointer drags, or with Shift measures; two pinch. A finger's vertical moves are left to the browser.
function listenToPointers(view) {
  const { plot } = view, down = new Map();
  let travelled = 0, measuringFrom = null;
  plot.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    plot.setPointerCapture(event.pointerId);
    travelled = down.size ? Infinity : 0;
    down.set(event.pointerId, event);
    measuringFrom = event.shiftKey ? view.timeAt(event.clientX) : null;
  });
  plot.addEventListener("pointermove", (event) => {
    const before = down.get(event.pointerId);
    view.point(before ? null : event);
    if (!before) return;
    down.set(event.pointerId, event);
    travelled += Math.hypot(event.clientX - before.clientX, event.clientY - before.clientY);
    const other = [...down.values()].find((each) => each !== event);
    if (measuringFrom !== null) {
      view.measure(measuringFrom, view.timeAt(event.clientX));
    } else if (other) {
      const apart = (finger) => Math.max(Math.abs(finger.clientX - other.clientX), 20);
      view.zoom(apart(before) / apart(event), view.timeAt(other.clientX));
    } else {
      view.pan((before.clientX - event.clientX) / plot.clientWidth);
      if (event.pointerType === "mouse") view.scroller.scrollTop += before.clientY - event.clientY;
    }
  });
  plot.addEventListener("pointerup", (event) => {
    if (down.delete(event.pointerId) && travelled < GESTURE.clickPixels) view.choose(view.barAt(event));
  });
  plot.addEventListener("pointercancel", (event) => down.delete(event.pointerId));
  plot.addEventListener("pointerleave", () => view.point(null));
  plot.addEventListener("dblclick", (event) => view.zoomTo(view.barAt(event)));
  const centre = (event) => {
    if (event.buttons !== 1) return;
    view.axis.setPointerCapture(event.pointerId);
    const time = (view.scene.length * event.offsetX) / view.axis.clientWidth, half = (view.to - view.from) / 2;
    view.look(time - half, time + half);
  };
  for (const name of ["pointerdown", "pointermove"]) view.axis.addEventListener(name, centre);
}

// The bar beside the selected one, or the nearest in the row above or below.
function neighbour(view, key) {
  const bar = view.selected, rows = view.rows();
  const nearest = (row, time) => row && row.bars[Math.min(firstBarAfter(row.bars, time), row.bars.length - 1)];
  if (!bar) return nearest(rows[0], view.from);
  const across = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (across) return bar.row.bars[bar.row.bars.indexOf(bar) + across];
  return nearest(rows[rows.indexOf(bar.row) + (key === "ArrowUp" ? -1 : 1)], Math.max(bar.start, view.from) + 1);
}

// W A S D go by their place on the keyboard. They move for as long as they are held, and work under the pointer too.
function listenToKeys(view) {
  const moves = { KeyW: [-1, 0], KeyS: [1, 0], KeyA: [0, -1], KeyD: [0, 1] }, held = new Set();
  const move = (code, seconds) => {
    view.zoom(GESTURE.keyZoomPerSecond ** (moves[code][0] * seconds), view.focusTime());
    view.pan(GESTURE.keyPanPerSecond * moves[code][1] * seconds);
  };
  let movedAt = null;
  const glide = (now) => {
    for (const code of held) move(code, Math.max(Math.min(now - movedAt, 50), 0) / 1000);
    movedAt = held.size ? now : null;
    if (held.size) requestAnimationFrame(glide);
  };
  const actions = { f: () => view.zoomTo(view.selected), Enter: () => view.zoomTo(view.selected), Home: () => view.zoomTo(null), Escape: () => view.clear(), n: () => view.visitLit(1), p: () => view.visitLit(-1) };
  addEventListener("keydown", (event) => {
    const hasFocus = event.target === view.plot, isPointedAt = view.pointerX !== null && !event.target.matches("input, select");
    if (event.altKey || event.ctrlKey || event.metaKey || !(hasFocus || (isPointedAt && event.key.length === 1))) return;
    if (event.code in moves) {
      if (!held.has(event.code)) move(event.code, GESTURE.tapSeconds);
      held.add(event.code);
      if (movedAt === null) glide((movedAt = performance.now()));
    } else if (event.key.startsWith("Arrow")) {
      const next = neighbour(view, event.key);
      if (next) view.reveal(next, false);
    } else if (event.key in actions) {
      actions[event.key]();
    } else {
      return;
    }
    event.preventDefault();
  });
  addEventListener("keyup", (event) => held.delete(event.code));
  addEventListener("blur", () => held.clear());
}

function listenToTimeline(view) {
  listenToWheel(view);
  listenToPointers(view);
  listenToKeys(view);
}
