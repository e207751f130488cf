// The parts that views are made of. A child that is a string becomes a text node, never markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") element.style.cssText = value;
    else if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child) element.append(child);
  }
  return element;
}
const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const address = (view, subject) => (subject === undefined ? `#/${view}` : `#/${view}/${encodeURIComponent(subject.toWellFormed())}`);
// breakable lets a long name wrap between its words, and not within one.
const breakable = text => text.split(/(?<=[_./])(?=\w)/).map((part, i) => [i > 0 && el("wbr", {}), part]);
const link = (text, view, subject) => el("a", { href: address(view, subject) }, breakable(text));
const modelLink = node => link(node.name, "model", node.id);

function linkByID(id, name) {
  const node = nodesByID.get(id);
  return node ? modelLink(node) : name ?? id;
}

const paragraph = (...children) => el("p", {}, children);
const aside = (...children) => el("p", { class: "quiet small" }, children);
const code = text => el("code", {}, breakable(text));
const title = text => el("h1", { tabindex: -1 }, breakable(text));
const section = (heading, ...children) => el("section", {}, el("h2", {}, heading), children);
const pair = (...children) => el("div", { class: "pair" }, children);
const bullets = items => el("ul", {}, items.map(item => el("li", {}, item)));
const lines = items => el("ul", { class: "plain" }, items.map(item => el("li", {}, item)));
const tile = (label, figure, note) => el("div", { class: "tile" }, label, el("b", {}, figure), el("span", { class: "quiet small" }, note));
const tiles = (...children) => el("div", { class: "tiles" }, children);

const tones = new Map(Object.entries({
  ready: "good", accepted: "good", sound: "good", change: "good", holds: "good",
  review: "warn", may_drift: "warn", warning: "warn", consider: "warn", to_check: "warn",
  drifts: "bad", blocked: "bad", error: "bad", wrong_rows: "bad",
}));
const badge = word => el("span", { class: `badge ${tones.get(word) ?? ""}` }, word.replaceAll("_", " "));

function button(label, press) {
  const element = el("button", { type: "button" }, label);
  element.addEventListener("click", () => press(element));
  return element;
}

function copyButton(label, text, shown) {
  const resetAfter = 1500;
  let timer;
  const element = button(label, async () => {
    try {
      await navigator.clipboard.writeText(text);
      element.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(shown);
      element.textContent = "Selected: press Ctrl+C";
    }
    clearTimeout(timer);
    timer = setTimeout(() => (element.textContent = label), resetAfter);
  });
  element.setAttribute("aria-live", "polite");
  return element;
}

function copyable(heading, text, shown = el("pre", {}, text)) {
  if (!text) return null;
  return [el("div", { class: "heading" }, el("h3", {}, heading), copyButton("Copy", text, shown)), shown];
}

function diffBlock(diff) {
  const classOf = line => {
    if (/^(\+\+\+ |--- |@@)/.test(line)) return "quiet";
    return { "+": "added", "-": "removed" }[line[0]];
  };
  return el("pre", {}, diff.trimEnd().split("\n").map(line => el("span", { class: classOf(line) }, line || " ")));
}

const hazardLine = hazard => [prose(hazard.message), " ", el("span", { class: "quiet" }, prose(hazard.fix), " "), code(hazard.code)];

function nothingMeasured() {
  return section("Nothing was measured",
    paragraph("This report has no query log for its dates, so it cannot say what a model costs or what a change would save. ", report.how_to_log));
}
