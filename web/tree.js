// Turns the rows of the ledger into the tree that the icicle draws.
// A row comes with its folded path, so the page folds layers exactly as the terminal does.
/* exported buildTree, lineage, pathParts, treeNode, childNamed */

function treeNode(name, kind, parent) {
  return { name, kind, parent, ns: 0, rows: [], phases: new Map(), byName: new Map(), children: [] };
}

function pathParts(module, separator) {
  if (module === null) return [];
  if (separator === ".") return module.startsWith("(") ? [module] : module.split(".");
  return module.split(/(?<!\\)\//).map((part) => part.replace(/\\\//g, "/"));
}

function childNamed(parent, kind, name) {
  const key = `${kind} ${name}`;
  if (!parent.byName.has(key)) {
    parent.byName.set(key, treeNode(name, kind, parent));
    parent.children.push(parent.byName.get(key));
  }
  return parent.byName.get(key);
}

function sortTree(root) {
  const pending = [root];
  while (pending.length) {
    for (const child of pending.pop().children.sort((a, b) => b.ns - a.ns)) pending.push(child);
  }
  return root;
}

// Times are divided by `samples`, which makes them those of a step.
function buildTree({ tree: { rows }, separator, samples }, { byPhase, fold }) {
  const root = treeNode("All", "root", null);
  for (const row of rows.filter((each) => each.time_ns > 0)) {
    const levels = [
      ["phase", byPhase ? row.phase : null],
      ...pathParts((fold && row.folded) || row.module, separator).map((part) => ["module", part]),
      [row.op === "(idle)" ? "idle" : "op", row.op],
      ["kernel", row.kernel],
    ].filter(([, name]) => name !== null);
    const leaf = levels.reduce((parent, [kind, name]) => childNamed(parent, kind, name), root);
    for (const node of lineage(leaf)) {
      node.ns += row.time_ns / samples;
      node.rows.push(row);
      node.phases.set(row.phase, (node.phases.get(row.phase) || 0) + row.time_ns / samples);
    }
  }
  return sortTree(root);
}

// From the root down to the node.
function lineage(node) {
  const nodes = [];
  for (; node; node = node.parent) nodes.push(node);
  return nodes.reverse();
}
