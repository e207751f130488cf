// The list of models, the page of one, and the scores.
function decisionOf(node) {
  if (!node.action) return node.decided && [badge(node.decided), node.suggests && ` ${node.suggests}`];
  return [badge(node.decided), " ", link(node.action.change, "action", node.id)];
}

function modelColumns() {
  const time = (name, i) => summary.measured && amountColumn(name, node => node.time[i], seconds => (seconds > 0 ? lasting(seconds) : ""));
  return [
    modelColumn(),
    textColumn("Is", kindOf),
    time("Builds a day", 0),
    time("Reads a day", 1),
    time("Tests a day", 2),
    summary.measured && amountColumn("Computed a day", node => node.computed, seconds => (seconds > 0 ? lasting(seconds) : "")),
    report.bill && amountColumn("Bill a month", node => node.usd, usd => (usd ? monthly(usd) : "")),
    column("The plan says", decisionOf, node => node.decided ?? ""),
  ];
}

const computedNote = "Computed is for views: all the time spent on a view's SQL, inside its readers and inside the builds below it.";

function modelsView() {
  return [
    title(counted(models.length, "model")),
    !summary.measured && nothingMeasured(),
    tableSection("Models", summary.measured && computedNote, modelColumns(), models, searchText),
  ];
}

function factsOf(node) {
  const facts = [
    kindOf(node), node.relation && code(node.relation), node.path && code(node.path),
    node.owner && ["owner ", facetLink("owner", node.owner)], node.group && ["group ", facetLink("group", node.group)],
    ...(node.tags ?? []).map(tag => ["tag ", facetLink("tag", tag)]),
  ];
  return el("p", { class: "quiet" }, facts.filter(Boolean).map((fact, i) => [i > 0 && " · ", fact]));
}

function modelTiles(node) {
  const [builds, reads, tests] = node.time;
  const isOnlyInlined = node.computed > 0 && node.seconds === 0;
  const since = node.since ? ` That is the rate since it changed, on ${dayOf(node.since)}.` : "";
  const growth = node.growth === undefined ? "" : ` That is ${node.growth < 0 ? "falling" : "growing"} by ${percent(Math.abs(node.growth))} a week.`;
  return tiles(
    node.computed > 0 && tile("Computed, a day", lasting(node.computed), "The time spent on its SQL, inside its readers and the builds below it."),
    !isOnlyInlined && tile("Its statements, a day", lasting(node.seconds), `Builds ${lasting(builds)}, reads ${lasting(reads)}, tests ${lasting(tests)}.${since}${growth}`),
    !isOnlyInlined && node.usd !== undefined && tile("Share of the bill, a month", monthly(node.usd), "By the time that its statements ran."));
}

function modelDays(node) {
  if (node.days) return section("Time by day", dayChart(i => node.days.slice(3 * i, 3 * i + 3), eventsOf(node)));
  return node.seconds > 0 && section("Time by day", paragraph("This file has room for the days of the costlier models only. The JSON report has them all."));
}

function readerTable(node) {
  return tableSection("Who reads it", "", [
    nameColumn("User", reader => report.texts[reader[0]] || "(unknown)"),
    column("Application", reader => report.texts[reader[1]]),
    amountColumn("Reads a day", reader => reader[2], often),
    amountColumn("Time a day", reader => reader[3]),
  ], node.readers ?? []);
}

function modelView(node) {
  const audit = node.audit;
  const score = node.score;
  return [
    title(node.name),
    factsOf(node),
    node.as && summary.measured && modelTiles(node),
    node.decided && section(["The plan says ", decisionOf(node)],
      paragraph(prose(node.why)),
      score && aside(`Its score alone says: ${prose(score.says)}. A score leaves out what the change would cost.`)),
    node.testActions.length > 0 && section("Tests that could be cheaper", plainTable(actionColumns(), node.testActions)),
    audit && section(["Audit ", badge(audit.verdict)], paragraph(report.soundness[audit.verdict]), audit.hazards && lines(audit.hazards.map(hazardLine))),
    node.findings.length > 0 && section("Findings", lines(node.findings.map(finding => [badge(finding.severity), " ", hazardLine(finding)]))),
    outcomeTable(outcomes.filter(change => change.dbt_model === node.id)),
    pair(modelDays(node), readerTable(node)),
    section("Lineage", lineagePicture(node)),
    flowTables(node),
  ];
}

function scoresView() {
  const scored = ranked(models.filter(node => node.score), node => node.score.value ?? -1);
  const table = (heading, rows) => tableSection(heading, "", [
    modelColumn(),
    amountColumn("Score", node => node.score.value, value => (value === null ? "" : often(value))),
    textColumn("The score says", node => prose(node.score.says)),
    column("The plan says", decisionOf, node => node.decided),
    proseColumn("Why", node => prose(node.why)),
  ], rows, node => `${searchText(node)} ${prose(node.score.says)}`);
  const isTable = node => node.as === "table";
  return [
    title("Scores"),
    summary.measured
      ? paragraph("A score ranks models by how busy they are, as dbt-cost-optimization does. It leaves out what a change would cost, and whether it is safe. The plan counts both, so where the two differ, follow the plan.")
      : nothingMeasured(),
    table("Views that could be tables", scored.filter(node => !isTable(node))),
    table("Tables that could be incremental", scored.filter(isTable)),
  ];
}
