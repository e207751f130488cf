"use strict";
const page = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");
const pageSize = 50;
const boxesASide = 6;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(child => child));
  return node;
}
const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const whole = n => Math.round(n).toLocaleString("en-US");
const largest = (list, value) => list.reduce((most, item) => Math.max(most, value(item)), 1e-9);
const meter = share => el("span", { class: "meter", style: `width:${Math.max(100 * share, 1)}%` });
const list = (title, items) => items?.length ? [el("h3", {}, title), el("ul", {}, items.map(item => el("li", {}, item)))] : [];

function button(label, press) {
  const b = el("button", { type: "button" }, label);
  b.addEventListener("click", () => press(b));
  return b;
}

// section shows a filtered list a page at a time, and returns the function that redraws it.
function section(title, note, items, textOf, frame, target, draw) {
  const filter = el("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${title}` });
  const count = el("span", { class: "quiet", role: "status" });
  let shown = [];
  const extend = () => {
    target.append(...shown.slice(target.children.length, target.children.length + pageSize).map(draw));
    more.hidden = target.children.length === shown.length;
    count.textContent = shown.length < items.length || !more.hidden ? ` ${target.children.length} of ${shown.length} shown` : "";
  };
  const more = button("Show more", extend);
  const redraw = () => {
    const wanted = filter.value.trim().toLowerCase();
    shown = items.filter(item => textOf(item).toLowerCase().includes(wanted));
    target.replaceChildren();
    extend();
  };
  filter.addEventListener("input", redraw);
  main.append(el("section", {}, el("div", { class: "bar" }, el("h2", {}, title), filter), note && el("p", { class: "quiet" }, note), frame, more, count));
  redraw();
  return redraw;
}

function copyable(title, text) {
  if (!text) return [];
  const code = el("pre", {}, text);
  return [el("h3", {}, title), code, button(`Copy ${title.toLowerCase()}`, async b => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(text);
      b.textContent = "Copied";
    } catch {
      b.textContent = "Selected: press Ctrl+C";
    }
  })];
}

function lineage(action) {
  const costliest = nodes => {
    const sorted = [...nodes ?? []].sort((a, b) => b.Seconds - a.Seconds);
    if (sorted.length <= boxesASide) return sorted;
    const rest = sorted.splice(boxesASide - 1);
    return [...sorted, { Name: `${rest.length} more`, Kind: "each up to", Seconds: rest[0].Seconds }];
  };
  const columns = [costliest(action.Parents), [action.Self], costliest(action.Children)];
  const height = 48 * largest(columns, column => column.length), hottest = largest(columns.flat(), node => node.Seconds);
  const parts = columns.flatMap((column, c) => column.flatMap((node, i) => {
    const x = 2 + 184 * c, y = height / 2 + 48 * (i - (column.length - 1) / 2);
    const [from, to] = c === 0 ? [x + 154, 186] : [x, 340];
    return [
      c !== 1 && svg("path", { d: `M${from} ${y} C${(from + to) / 2} ${y} ${(from + to) / 2} ${height / 2} ${to} ${height / 2}` }),
      svg("g", {}, svg("title", {}, node.Name),
        svg("rect", { x, y: y - 20, width: 154, height: 40, rx: 6, class: c === 1 ? "self" : "", style: `fill:color-mix(in srgb,var(--heat) ${Math.round(100 * node.Seconds / hottest)}%,var(--card))` }),
        svg("text", { x: x + 7, y: y - 3 }, node.Name.length > 22 ? node.Name.slice(0, 21) + "…" : node.Name),
        svg("text", { x: x + 7, y: y + 13, "font-size": 10.5 }, `${node.Kind} · ${whole(node.Seconds)} s/day`)),
    ];
  }));
  return svg("svg", { class: "lineage", viewBox: `0 0 526 ${height}`, role: "img", "aria-label": `Parents and children of ${action.Model}` }, parts);
}

function drawAction(action, most) {
  const details = el("details", { class: "action" }, el("summary", {},
    el("strong", {}, action.Model), el("span", { class: "wide" }, action.Change), el("span", { class: "wide" }, meter(action.Saved / most)),
    el("span", { class: "number" }, `${whole(action.Saved)} s/day`), el("span", { class: action.Readiness }, action.Readiness)));
  details.addEventListener("toggle", () => details.append(el("div", { class: "body" },
    el("div", {}, el("h3", {}, "Evidence"), el("p", {}, action.Reason),
      el("p", {}, `Saves ${whole(action.Low)} to ${whole(action.High)} s a day, with ${action.Confidence} confidence. ${action.Money && `That is ${action.Money}.`}`),
      list("Premises", action.Premises?.map((p) => `${p.Statement} ${p.Holds ? "Evidence" : "No evidence"}: ${p.Why}`)),
      list("Hazards", action.Hazards), list("Assumptions", action.Assumptions)),
    el("div", {}, copyable("Config", action.Config), copyable("Rollout", action.Rollout), el("h3", {}, "Lineage, shaded by cost"), lineage(action)))), { once: true });
  return details;
}

function trend(values) {
  if (!values) return "";
  const most = largest(values, v => v), label = `From ${whole(values[0])} to ${whole(values.at(-1))} rows`;
  const points = values.map((v, i) => `${2 + 106 * i / Math.max(values.length - 1, 1)},${22 - 20 * v / most}`).join(" ");
  return svg("svg", { class: "trend", width: 110, height: 24, role: "img", "aria-label": label }, svg("title", {}, label), svg("polyline", { points }));
}

function drawTable(table) {
  const numeric = table.Columns.map((_, c) => table.Rows.some(row => row.Cells[c].Value !== undefined));
  const align = c => ({ class: numeric[c] ? "number" : "" });
  const most = largest(table.Rows, row => row.Cells[table.Bar].Value ?? 0);
  const headers = table.Columns.map((name, c) => el("th", { scope: "col", ...align(c) }, button(name, () => {
    const sign = headers[c].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headers.forEach(th => th.removeAttribute("aria-sort"));
    headers[c].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const key = row => numeric[c] ? row.Cells[c].Value ?? sign * Infinity : row.Cells[c].Text;
    table.Rows.sort((a, b) => sign * ((key(a) > key(b)) - (key(a) < key(b))));
    redraw();
  })));
  const extra = [table.Trend, table.Prose, table.Bar && "Share"].filter(name => name).map(name => el("th", { scope: "col" }, name));
  const body = el("tbody", {});
  const frame = el("div", { class: "scroll" }, el("table", {}, el("thead", {}, el("tr", {}, headers, extra)), body));
  const redraw = section(table.Title, table.Note, table.Rows, row => row.Cells.map(cell => cell.Text).join(" ") + " " + (row.Prose ?? ""), frame, body,
    row => el("tr", {}, row.Cells.map((cell, c) => el("td", align(c), cell.Text)), table.Trend && el("td", {}, trend(row.Trend)),
      table.Prose && el("td", { class: "prose" }, row.Prose), table.Bar && el("td", { style: "width:40%" }, meter(row.Cells[table.Bar].Value / most))));
}

if (page.Actions) {
  const target = el("div", {}), most = largest(page.Actions, action => action.Saved);
  section("Plan", "", page.Actions, action => `${action.Model} ${action.Change} ${action.Readiness}`, target, target, action => drawAction(action, most));
}
(page.Tables ?? []).forEach(drawTable);

document.getElementById("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});
