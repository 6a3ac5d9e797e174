// Sortable, searchable tables.
/* global el, breakablePath, section, notes, searchBox, rowsOf, amount, formatCell, columnTitle, basisInWords, rowsLight */
/* exported dataTable, plainColumn, tablesSection, qualitySection */

const FIRST_ROWS = 15;

// A column is {key, title, isNumber, text(row)}, and may have draw(row) for a picture in place of the text.
function plainColumn(rows, key) {
  return { key, title: columnTitle(key), isNumber: rows.some((row) => typeof row[key] === "number"), text: (row) => formatCell(key, row[key]) };
}

function filledColumns(rows) {
  const tells = (key, value) => value !== null && (value !== 0 || ["rank", "device", "step"].includes(key));
  return Object.keys(rows[0]).filter((key) => rows.some((row) => tells(key, row[key]))).map((key) => plainColumn(rows, key));
}

// A column with `pick(row)` has buttons for its cells.
function tableCell(column, row) {
  if (column.draw) return el("td", {}, column.draw(row));
  if (column.pick) {
    const cell = tableCell({ ...column, pick: null }, row);
    cell.replaceChildren(el("button", { type: "button", class: "link", title: "Show in the timeline", click: () => column.pick(row) }, [...cell.childNodes]));
    return cell;
  }
  const text = column.text(row), value = row[column.key];
  if (column.isNumber) return el("td", { class: "number", title: value }, text);
  if (column.key === "module" && text.length > 40) {
    return el("td", { class: "long" }, breakablePath(text));
  }
  const isCut = ["name", "shapes"].includes(column.key) && text.length > 160; // C++ kernel names run to pages
  return el("td", { class: text.length > 40 ? "long" : null, title: isCut ? text : null }, isCut ? `${text.slice(0, 160)}…` : text);
}

function compareRows({ key, isNumber }, direction) {
  const collator = new Intl.Collator("en", { numeric: true });
  return ({ [key]: a }, { [key]: b }) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return direction * (isNumber ? a - b : collator.compare(a, b));
  };
}

function dataTable(table, columns = filledColumns(table.rows)) {
  let rows = table.rows, query = "", limit = FIRST_ROWS;
  const body = el("tbody"), count = el("span", { class: "soft", role: "status" });
  const more = el("button", { type: "button", click: () => { limit *= 10; draw(); } }, "Show more");
  const searched = columns.filter((column) => !column.draw && (!column.isNumber || ["rank", "step"].includes(column.key)));

  function draw() {
    const found = rows.filter((row) => !query || searched.some((column) => column.text(row).toLowerCase().includes(query)));
    body.replaceChildren(...found.slice(0, limit).map((row) => el("tr", {}, columns.map((column) => tableCell(column, row)))));
    count.textContent = `${amount(body.children.length)} of ${amount(found.length)} rows`;
    more.hidden = found.length <= limit;
  }

  function sort(column, head) {
    const before = head.getAttribute("aria-sort");
    const descends = before ? before === "ascending" : column.isNumber;
    for (const other of head.parentNode.children) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", descends ? "descending" : "ascending");
    rows = [...table.rows].sort(compareRows(column, descends ? -1 : 1));
    draw();
  }

  const heads = columns.map((column) => el("th", { scope: "col", class: column.draw ? "picture" : column.isNumber ? "number" : null },
    el("button", { type: "button", click: (event) => sort(column, event.currentTarget.parentNode) }, column.title)));
  draw();
  return el("div", {},
    el("div", { class: "controls" }, searchBox("Search rows", (text) => { query = text; draw(); }), count, more),
    el("div", { class: "scroll" }, el("table", {}, el("thead", {}, el("tr", {}, heads)), body)), notes(table));
}

// The columns by which a table's row is found in the timeline. The first has the button.
const LIGHTING_COLUMNS = { layers: ["module", "phase"], ops: ["op"], shapes: ["op", "shapes"], kernels: ["name"] };

function lightingColumns(name, table, timeline) {
  const keys = (timeline && LIGHTING_COLUMNS[name]) || [];
  const pick = (row) => timeline.show(rowsLight(keys.map((key) => row[key]).filter(Boolean).join(", ").slice(0, 100), [row], keys));
  return filledColumns(table.rows).map((column) => (column.key === keys[0] ? { ...column, pick } : column));
}

function tablesSection(data, timeline) {
  const order = ["layers", "ops", "shapes", "kernels", "roofline", "path", "steps", "idle", "copies", "collectives", "ranks", "memory", "metrics", "summary"];
  const tells = (name, rows) => (name === "shapes" ? rows.some((row) => row.shapes) : rows.length > (name === "ranks" ? 1 : 0));
  const names = order.filter((name) => tells(name, rowsOf(data.tables[name])));
  if (!names.length) return null;
  const holder = el("div");
  const buttons = names.map((name) => el("button", { type: "button", click: () => show(name) }, name));
  function show(name) {
    const table = data.tables[name], isPerStep = table.headline && table.headline.is_per_step;
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", names[at] === name));
    holder.replaceChildren(dataTable(table, lightingColumns(name, table, timeline)));
    if (isPerStep) holder.prepend(el("p", { class: "note" }, `Totals are for ${basisInWords(data)}.`));
  }
  show(names[0]);
  return section("tables", "Tables", el("div", { class: "buttons", role: "group", "aria-label": "Table" }, buttons), holder);
}

function qualitySection(data) {
  const check = data.tables.check;
  if (!check) return null;
  return section("quality", "Data quality",
    check.rows.length ? dataTable(check) : [el("p", {}, "Nothing was repaired, left out or unlinked."), ...notes(check)]);
}
