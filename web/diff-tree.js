// A comparison as the tree of modules, with repeated layers folded. A module includes all that is inside it.
/* global el, styled, section, notes, sum, largest, duration, signed, pathParts, treeNode, childNamed, lineage */
/* global intervalPicture, intervalInWords, verdictInWords, withMembers */
/* exported diffTree */

// A module starts open if something inside it changed by this share of the largest change.
const WORTH_OPENING = 0.1;

function comparedTree(rows, separator) {
  const root = treeNode("All", "root", null), labels = Object.keys(rows[0]).slice(0, Object.keys(rows[0]).indexOf("old_ns"));
  for (const row of rows.filter((each) => each.old_ns || each.new_ns)) {
    const module = pathParts(row.module, separator).reduce((parent, part) => childNamed(parent, "module", part), root);
    const own = labels.filter((key) => key !== "module").map((key) => row[key]).filter(Boolean).join(", ");
    for (const node of lineage(childNamed(module, "own", own ? `itself, ${own}` : "itself"))) node.rows.push(row);
  }
  return root;
}

// Only a row of the comparison has an interval and a verdict. A sum of several has neither.
function comparedTimes({ rows }) {
  const totals = { old_ns: sum(rows, "old_ns"), new_ns: sum(rows, "new_ns"), delta_ns: sum(rows, "delta_ns") };
  return rows.length === 1 ? rows[0] : { ...totals, low_ns: null, high_ns: null, verdict: "" };
}

// A folded name has a star where its members have their numbers.
function foldedLight(node) {
  const names = lineage(node).filter((each) => each.kind === "module").map((each) => each.name), { phase } = node.kind === "own" ? node.rows[0] : {};
  const patterns = names.map((name) => new RegExp(`^${name.split("*").map((piece) => piece.replace(/[^\w ]/g, "\\$&")).join("(?:\\d+|\\*)")}$`));
  const test = ({ owner }) => {
    const path = owner.path.length ? owner.path : [owner.module];
    const isOwn = node.kind !== "own" || (path.length === names.length && (!phase || owner.phase === phase));
    return isOwn && patterns.every((pattern, at) => at < path.length && pattern.test(path[at]));
  };
  return { title: [names[names.length - 1], phase].filter(Boolean).join(", "), test };
}

function diffTree({ tables, separator }, timeline) {
  const table = tables.folded || tables.diff;
  if (!table.rows.length || !("module" in table.rows[0])) return null;
  const root = comparedTree(table.rows, separator), body = el("tbody"), sizeOf = (node) => Math.abs(sum(node.rows, "delta_ns"));
  const biggest = largest(table.rows.map((row) => Math.abs(row.delta_ns)));
  const opened = new Map([[root, true]]), branches = (node) => (node.rows.length > 1 ? node.children : node.children.filter((child) => child.kind === "module"));
  const isOpen = (node) => (opened.has(node) ? opened.get(node)
    : node.children.some((child) => child.kind === "module" && child.rows.some((row) => row.verdict !== "same" && Math.abs(row.delta_ns) > WORTH_OPENING * biggest)));

  function line(node, reach) {
    const times = comparedTimes(node), number = (text) => el("td", { class: "number" }, text);
    const isFolded = node.kind === "module" && node.name.includes("*"), own = node.children.find((child) => child.kind === "own");
    const name = isFolded && own ? withMembers({ ...own.rows[0], module: node.name }) : node.name;
    const click = () => {
      opened.set(node, !isOpen(node));
      draw();
      node.toggle.focus();
    };
    node.toggle = branches(node).length ? el("button", { type: "button", "aria-label": `Inside ${node.name}`, "aria-expanded": isOpen(node), click }, isOpen(node) ? "▾" : "▸") : el("span");
    const title = timeline && node.parent ? el("button", { type: "button", class: "link", title: "Show in the timeline", click: () => timeline.show(foldedLight(node)) }, name) : name;
    return el("tr", {},
      el("td", {}, styled(el("div", { class: "branch" }, node.toggle, title), { "margin-left": `${14 * (lineage(node).length - 1)}px` })),
      number(duration(times.old_ns)), number(duration(times.new_ns)), number(signed(times.delta_ns)),
      el("td", {}, intervalPicture(times, reach)), number(intervalInWords(times)), el("td", {}, verdictInWords(times)));
  }

  function draw() {
    const shown = [];
    for (const pending = [root]; pending.length;) {
      const node = pending.pop();
      shown.push(node);
      if (isOpen(node)) pending.push(...[...branches(node)].sort((a, b) => sizeOf(a) - sizeOf(b)));
    }
    const reach = largest(shown.map(comparedTimes).flatMap((row) => [row.delta_ns, row.low_ns, row.high_ns].map(Math.abs))) || 1;
    body.replaceChildren(...shown.map((node) => line(node, reach)));
  }

  draw();
  const kinds = ["", "number", "number", "number", "picture", "number", ""];
  const heads = ["module", "old", "new", "delta", "← faster · slower →", "95% interval", "verdict"].map((title, at) => el("th", { scope: "col", class: `soft ${kinds[at]}` }, title));
  return section("modules", "Modules",
    el("p", { class: "note" }, "Mean time a step. A module includes all that is inside it; open it for the intervals of its parts."),
    el("div", { class: "scroll" }, el("table", {}, el("thead", {}, el("tr", {}, heads)), body)), table === tables.diff ? null : notes(table));
}
