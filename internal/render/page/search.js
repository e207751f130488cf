// The search. A query such as owner:finance finds just the models that have that owner.
const facets = new Map([
  ["owner", node => [node.owner]],
  ["group", node => [node.group]],
  ["tag", node => node.tags ?? []],
  ["folder", node => [prose(node.folder)]],
  ["package", node => [node.id.split(".")[1]]],
  ["cause", node => [node.cause]],
]);
const facetLink = (facet, value) => link(value, "search", `${facet}:${value}`);

function searchText(node) {
  node.searchText ??= [
    node.name, node.id, node.relation, node.path, node.owner, node.group, ...(node.tags ?? []),
    node.as, node.decided?.replaceAll("_", " "), node.suggests, node.action?.change, node.action?.readiness,
  ].join(" ").toLowerCase();
  return node.searchText;
}

function findingSearchText(finding) {
  finding.searchText ??= findingText(finding).toLowerCase();
  return finding.searchText;
}

// matchesOf puts an exact name, relation, id or file first, and then the names that begin with the query.
function matchesOf(query) {
  const [facet, ...value] = query.split(":");
  if (facets.has(facet) && value.length > 0) return models.filter(node => facets.get(facet)(node).includes(value.join(":")));
  const wanted = query.trim().toLowerCase();
  const words = wanted.split(/\s+/);
  const isExact = node => [node.name, node.id, node.relation, node.path].some(name => name && `.${name.toLowerCase()}`.endsWith(`.${wanted}`));
  const closeness = node => 2 * Number(isExact(node)) + Number(node.name.toLowerCase().startsWith(wanted));
  return ranked(nodes.filter(node => words.every(word => searchText(node).includes(word))), closeness);
}

function searchView(query = "") {
  const wanted = query.trim().toLowerCase();
  const matches = matchesOf(query);
  const found = findings.filter(finding => findingSearchText(finding).includes(wanted));
  return [
    title(`Search: ${query}`),
    el("p", { role: "status" }, `${counted(matches.length, "model")} and ${counted(found.length, "finding")} match.`),
    tableSection("Models", "", modelColumns(), matches),
    findingTable("Findings", found),
  ];
}
