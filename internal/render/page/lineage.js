// The lineage around a model: two steps up and two down. Each box leads on to its own.
const hops = 2;
const boxesARank = 7;

// nodesFrom returns the heaviest few at each step, and how many it leaves out.
function nodesFrom(centre, next) {
  const shown = new Set();
  const seen = new Set();
  let previous = [centre];
  for (let hop = 0; hop < hops; hop++) {
    const all = [...new Set(previous.flatMap(next))].filter(node => !shown.has(node));
    previous = ranked(all, weightOf).slice(0, boxesARank);
    all.forEach(node => seen.add(node));
    previous.forEach(node => shown.add(node));
  }
  return { shown, hidden: seen.size - shown.size };
}

// ranksOf puts each node further from the centre than all that lie between them, so that every line points one way.
function ranksOf(centre, shown, towardsCentre) {
  const depths = new Map([[centre, 0]]);
  const depthOf = node => {
    if (!depths.has(node)) depths.set(node, 1 + Math.max(...towardsCentre(node).filter(other => other === centre || shown.has(other)).map(depthOf)));
    return depths.get(node);
  };
  const byDepth = Map.groupBy(shown, depthOf);
  return [...byDepth.keys()].sort((a, b) => a - b).map(depth => byDepth.get(depth));
}

// cellsOf gives a line that skips a rank a lane of its own there, so that it passes behind no box.
function cellsOf(ranks) {
  const rankOf = new Map(ranks.flatMap((rank, i) => rank.map(node => [node, i])));
  const cells = ranks.map(rank => rank.map(node => ({ node, isLane: false })));
  const edges = [];
  for (const [node, from] of rankOf) {
    const children = node.children.filter(child => rankOf.has(child));
    let previous = cells[from].find(cell => cell.node === node);
    for (let at = from + 1; children.some(child => rankOf.get(child) >= at); at++) {
      const flowTo = list => sum(list, child => node.flows.get(child) ?? 0);
      for (const child of children.filter(child => rankOf.get(child) === at)) {
        edges.push({ rank: at, from: previous, to: cells[at].find(cell => cell.node === child), flow: flowTo([child]) });
      }
      const further = children.filter(child => rankOf.get(child) > at);
      if (further.length === 0) break;
      const lane = { node, isLane: true, flow: flowTo(further) };
      cells[at].push(lane);
      edges.push({ rank: at, from: previous, to: lane, flow: lane.flow });
      previous = lane;
    }
  }
  return { cells, edges };
}

function timeInWords(node) {
  if (!node.as || !summary.measured) return "";
  if (node.computed > 0) return `computed for ${lasting(node.computed)} a day`;
  return node.seconds > 0 ? `${lasting(node.seconds)} a day` : "no time in the log";
}

// A rank's cells share its height evenly, so the lines need no measuring, and hold at any width and in print.
function lineagePicture(centre) {
  const above = nodesFrom(centre, node => node.parents);
  const below = nodesFrom(centre, node => node.children);
  const ranks = [...ranksOf(centre, above.shown, node => node.children).reverse(), [centre], ...ranksOf(centre, below.shown, node => node.parents)];
  const shown = new Set(ranks.flat());
  const { cells, edges } = cellsOf(ranks);
  const hottest = largest([...shown], weightOf);
  const mostFlow = largest(edges, edge => edge.flow);
  const line = (d, flow) => svg("path", { d, class: flow > 0 ? "flow" : "", "stroke-width": 1.2 + 7 * flow / mostFlow });
  const canvas = (style, paths) => el("div", { class: style }, svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, paths));
  const middleOf = (cell, rank) => 100 * (cells[rank].indexOf(cell) + 0.5) / cells[rank].length;
  const gapBefore = rank => canvas("gap", edges.filter(edge => edge.rank === rank).map(edge => {
    const [from, to] = [middleOf(edge.from, rank - 1), middleOf(edge.to, rank)];
    return line(`M0 ${from} C50 ${from} 50 ${to} 100 ${to}`, edge.flow);
  }));
  const box = node => {
    const parents = node.parents.filter(parent => shown.has(parent));
    return el("div", { class: parents.length > 0 ? "cell entered" : "cell" },
      el("a", { class: "box", href: address("lineage", node.id), style: `--heat:${share(0.4 * weightOf(node), hottest)}`, "aria-current": node === centre ? "true" : undefined },
        el("b", {}, breakable(node.name)),
        el("small", {}, [kindOf(node), timeInWords(node)].filter(Boolean).join(", ")),
        parents.length > 0 && el("small", { class: "reads" }, `reads ${parents.map(parent => parent.name).join(", ")}`)));
  };
  const cell = c => (c.isLane ? canvas("lane", line("M0 50 H100", c.flow)) : box(c.node));
  const leftOut = [[above.hidden, "above"], [below.hidden, "below"]].filter(([count]) => count > 0).map(([count, side]) => `${whole(count)} more ${side} it`);
  return [
    el("div", { class: "lineage" }, cells.map((rank, i) => [i > 0 && gapBefore(i), el("div", { class: "rank" }, rank.map(cell))])),
    leftOut.length > 0 && aside(`The picture leaves out ${leftOut.join(", and ")}.`),
    el("p", { class: "quiet small hint" }, "Choose a box to walk there. An arrow points to the model that reads. Orange lines carry time: a view is computed anew inside each model that reads it."),
  ];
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
