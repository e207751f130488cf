// Tables that sort, filter, and show a page of rows at a time. Their state is kept in the browser's history, for Back.
const pageSize = 50;
const fewRows = 10;
const printedRows = 1000;

// A column has a name and shows a row. One with a key can be sorted.
const column = (name, show, key, style = "short") => ({ name, show, key, style });
const proseColumn = (name, show) => column(name, show, undefined, "prose");
const amountColumn = (name, value, write = lasting) => column(name, row => write(value(row)), row => value(row) ?? -Infinity, "amount");
const textColumn = (name, text) => column(name, text, text);
const nameColumn = (name, show, key) => column(name, show, key, "");
const modelColumn = (nodeOf = row => row) => nameColumn("Model", row => modelLink(nodeOf(row)), row => nodeOf(row).name);

const remembered = name => history.state?.[name];
function remember(name, value) {
  try {
    history.replaceState({ ...history.state, [name]: value }, "");
  } catch {
    // Some browsers limit how often this may be called. Only the state is lost.
  }
}

function drawRow(columns, row) {
  return el("tr", {}, columns.map(c => el("td", { class: c.style, "data-label": c.name }, c.show(row))));
}

function plainTable(columns, rows) {
  columns = columns.filter(Boolean);
  const head = el("tr", {}, columns.map(c => el("th", { scope: "col", class: c.style }, c.name)));
  return el("table", {}, el("thead", {}, head), el("tbody", {}, rows.map(row => drawRow(columns, row))));
}

// tableSection is null without rows. Given textOf, a long table can be filtered by that text.
function tableSection(heading, note, columns, rows, textOf) {
  if (rows.length === 0) return null;
  if (rows.length <= fewRows) return section(heading, note && aside(note), plainTable(columns, rows));
  columns = columns.filter(Boolean);
  let state = remembered(heading) ?? { filter: "", sortBy: -1, sign: 1, count: pageSize };
  const body = el("tbody", {});
  const status = el("span", { class: "quiet small", role: "status" });
  const more = button("Show more", showMore);
  const filter = textOf && el("input", { type: "search", placeholder: "Filter", "aria-label": `Filter: ${heading}`, value: state.filter });
  const headers = columns.map((c, i) => el("th", { scope: "col", class: c.style }, c.key ? button(c.name, () => sortBy(i)) : c.name));

  function sortBy(i) {
    const firstSign = columns[i].style === "amount" ? -1 : 1;
    update({ sortBy: i, sign: state.sortBy === i ? -state.sign : firstSign });
  }

  function showMore() {
    const firstNew = state.count;
    update({ count: state.count + 4 * pageSize });
    body.rows[firstNew].tabIndex = -1;
    body.rows[firstNew].focus();
  }

  function update(change) {
    state = { ...state, ...change };
    remember(heading, state);
    draw(state.count);
  }

  function draw(count) {
    const words = state.filter.toLowerCase().split(/\s+/).filter(Boolean);
    const shown = rows.filter(row => words.every(word => textOf(row).toLowerCase().includes(word)));
    const key = columns[state.sortBy]?.key;
    if (key) shown.sort((a, b) => state.sign * ((key(a) > key(b)) - (key(a) < key(b))));
    headers.forEach(header => header.removeAttribute("aria-sort"));
    headers[state.sortBy]?.setAttribute("aria-sort", state.sign > 0 ? "ascending" : "descending");
    body.replaceChildren(...shown.slice(0, count).map(row => drawRow(columns, row)));
    more.hidden = shown.length <= count;
    status.textContent = ` Showing ${whole(Math.min(count, shown.length))} of ${whole(shown.length)}.`;
  }

  filter?.addEventListener("input", () => update({ filter: filter.value, count: pageSize }));
  draw(state.count);
  const element = el("section", { class: "paged" },
    el("div", { class: "heading" }, el("h2", {}, heading), filter), note && aside(note),
    el("table", {}, el("thead", {}, el("tr", {}, headers)), body), more, status);
  element.drawFor = isPrint => draw(isPrint ? printedRows : state.count);
  return element;
}

addEventListener("beforeprint", () => document.querySelectorAll(".paged").forEach(table => table.drawFor(true)));
addEventListener("afterprint", () => document.querySelectorAll(".paged").forEach(table => table.drawFor(false)));
