"use strict";
// The report's data, unpacked and linked, and the words for its figures.
const report = JSON.parse(document.getElementById("data").textContent);
const summary = report.summary;
const capacity = report.capacity;
const nodes = report.nodes ?? [];
const actions = report.actions ?? [];
const suggestions = report.suggestions ?? [];
const findings = report.findings ?? [];
const warnings = report.warnings ?? [];
const outcomes = report.outcomes.changes ?? [];
const regressions = report.regressions ?? [];
const unaddressed = report.unaddressed ?? [];
const models = nodes.filter(node => node.as);
const nodesByID = new Map(nodes.map(node => [node.id, node]));
const isPriced = report.bill !== null || summary.all.cash_saved_usd_per_month !== null;
const daysInMonth = 30;

const prose = places => (places ?? []).map(place => report.texts[place]).join("");
const sum = (list, value = item => item) => list.reduce((total, item) => total + value(item), 0);
const largest = (list, value) => list.reduce((most, item) => Math.max(most, value(item)), 1e-9);
const ranked = (list, value) => [...list].sort((a, b) => value(b) - value(a));

for (const node of nodes) {
  node.time ??= [0, 0, 0];
  node.seconds = sum(node.time);
  node.parents = (node.parents ?? []).map(place => nodes[place]);
  node.children = [];
  node.findings = [];
  node.testActions = [];
  // flows gives the seconds a day for which a view is computed, by child. Its own readers are under null.
  node.flows = new Map();
}
for (const node of nodes) {
  const isTest = node.id.startsWith("test.");
  for (const parent of isTest ? [] : node.parents) parent.children.push(node);
}
for (const [view, child, seconds] of report.flows ?? []) nodes[view].flows.set(nodes[child] ?? null, seconds);
for (const node of nodes) node.computed = sum([...node.flows.values()]);
for (const action of actions) {
  action.node = nodes[action.node];
  action.node.action = action;
  if (action.kind === "skip_test") action.node.parents[0].testActions.push(action);
}
for (const suggestion of suggestions) suggestion.node = nodes[suggestion.node];
for (const finding of findings) {
  finding.node = nodes[finding.node];
  finding.node?.findings.push(finding);
}

// weightOf is a node's own time or, for a view, all the time for which it is computed.
const weightOf = node => Math.max(node.seconds, node.computed);
const kindOf = node => node.as ?? node.id.split(".")[0];

const whole = n => Math.round(n).toLocaleString("en-US");
const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = share => `${Math.round(100 * share)}%`;
const often = n => (n < 10 ? String(Number(n.toFixed(1))) : whole(n));
const timesADay = n => (often(n) === "1" ? "once a day" : `${often(n)} times a day`);

function lasting(seconds) {
  if (seconds === null || seconds === undefined) return "unknown";
  const size = Math.abs(seconds);
  let [amount, unit] = [seconds, "s"];
  if (size >= 6000) [amount, unit] = [seconds / 3600, "h"];
  else if (size >= 100) [amount, unit] = [seconds / 60, "min"];
  const decimals = Math.abs(amount) < (unit === "h" ? 100 : 10) ? 1 : 0;
  return `${Number(amount.toFixed(decimals)) + 0} ${unit}`;
}
const hours = amount => lasting(3600 * amount);

function dollars(usd) {
  if (usd === null || usd === undefined) return "unknown";
  const size = Math.abs(usd);
  return `${usd <= -0.005 ? "-" : ""}$${size < 10 ? size.toFixed(2) : whole(size)}`;
}
const monthly = usd => dollars(usd === null || usd === undefined ? null : usd * daysInMonth);

const dayOf = time => new Date(time).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
const dateOf = time => `${dayOf(time)} ${time.slice(0, 4)}`;
const clockOf = time => `${time.slice(11, 16)} UTC`;
const clockAfter = (time, seconds) => new Date(Date.parse(time) + 1000 * seconds).toISOString().slice(11, 19);
