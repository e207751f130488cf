// The lineage around a model: two steps up and two down. Each box leads on to its own.
const hops = 2;
const boxesARank = 7;

function ranksFrom(centre, next, placed) {
  const ranks = [];
  let previous = [centre];
  while (ranks.length < hops) {
    const all = [...new Set(previous.flatMap(next))].filter(node => !placed.has(node));
    if (all.length === 0) break;
    previous = ranked(all, weightOf).slice(0, boxesARank);
    previous.forEach(node => placed.add(node));
    ranks.push({ shown: previous, hidden: all.length - previous.length });
  }
  return ranks;
}

function timeInWords(node) {
  if (!node.as || !summary.measured) return "";
  if (node.computed > 0) return `computed for ${lasting(node.computed)} a day`;
  return node.seconds > 0 ? `${lasting(node.seconds)} a day` : "no time in the log";
}

function edgeBetween(from, to, frame, isStacked) {
  const [x1, y1, x2, y2] = isStacked
    ? [(from.left + from.right) / 2, from.bottom, (to.left + to.right) / 2, to.top]
    : [from.right, (from.top + from.bottom) / 2, to.left, (to.top + to.bottom) / 2];
  const point = (x, y) => `${x - frame.left} ${y - frame.top}`;
  const bends = isStacked
    ? [point(x1, (y1 + y2) / 2), point(x2, (y1 + y2) / 2)]
    : [point((x1 + x2) / 2, y1), point((x1 + x2) / 2, y2)];
  return `M${point(x1, y1)} C${bends.join(" ")} ${point(x2, y2)}`;
}

function drawEdges(picture, canvas, boxes) {
  const isStacked = getComputedStyle(picture).flexDirection === "column";
  const frame = picture.getBoundingClientRect();
  const edges = [...boxes.keys()].flatMap(child => child.parents.filter(parent => boxes.has(parent)).map(parent => [parent, child]));
  const flowOf = ([parent, child]) => parent.flows.get(child) ?? 0;
  const most = largest(edges, flowOf);
  canvas.replaceChildren(...edges.map(edge => {
    const [from, to] = edge.map(node => boxes.get(node).getBoundingClientRect());
    return svg("path", { d: edgeBetween(from, to, frame, isStacked), class: flowOf(edge) > 0 ? "flow" : "", "stroke-width": 1.2 + 9 * flowOf(edge) / most });
  }));
}

function lineagePicture(centre) {
  const placed = new Set([centre]);
  const above = ranksFrom(centre, node => node.parents, placed).reverse();
  const below = ranksFrom(centre, node => node.children, placed);
  const hottest = largest([...placed], weightOf);
  const boxes = new Map();
  const box = node => {
    const attributes = { class: "box", href: address("lineage", node.id), style: `--heat:${share(0.4 * weightOf(node), hottest)}` };
    if (node === centre) attributes["aria-current"] = "true";
    boxes.set(node, el("a", attributes, el("b", {}, node.name), el("small", {}, [kindOf(node), timeInWords(node)].filter(Boolean).join(", "))));
    return boxes.get(node);
  };
  const rank = ({ shown, hidden }) => el("div", { class: "rank" }, shown.map(box), hidden > 0 && aside(`and ${whole(hidden)} more`));
  const canvas = svg("svg", { "aria-hidden": "true" });
  const picture = el("div", { class: "lineage" }, canvas, [...above, { shown: [centre] }, ...below].map(rank));
  new ResizeObserver(() => drawEdges(picture, canvas, boxes)).observe(picture);
  return [picture, el("p", { class: "quiet small hint" }, "Choose a box to walk there. Orange lines carry time: a view is computed anew inside each model that reads it.")];
}

function flowTables(node) {
  const ownReaders = node.flows.has(null) ? [{ node: null, seconds: node.flows.get(null) }] : [];
  const from = node.parents.map(parent => ({ node: parent, seconds: parent.flows.get(node) }));
  const to = [...ownReaders, ...node.children.map(child => ({ node: child, seconds: node.flows.get(child) }))];
  const nameOf = row => row.node?.name ?? "Queries and tests that name it";
  const table = (heading, amountName, rows) => tableSection(heading, "", [
    nameColumn("Name", row => (row.node ? modelLink(row.node) : nameOf(row)), nameOf),
    textColumn("Is", row => (row.node ? kindOf(row.node) : "")),
    rows.some(row => row.seconds) && amountColumn(amountName, row => row.seconds, seconds => (seconds ? lasting(seconds) : "")),
  ], ranked(rows, row => row.seconds ?? 0), nameOf);
  return pair(table("Where its time comes from", "Computing that, a day", from), table("Where its time goes", "Computed for that, a day", to));
}

function lineageView(node) {
  return [
    title(`Lineage of ${node.name}`),
    paragraph(link("Open its page", "model", node.id)),
    el("section", {}, lineagePicture(node)),
    flowTables(node),
  ];
}
