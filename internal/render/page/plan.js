// The plan, and the page of one action.
const savedBy = action => action.saved_seconds_per_day;
const rangeOf = action => `${lasting(action.saved_seconds_per_day_low * daysInMonth)} to ${lasting(action.saved_seconds_per_day_high * daysInMonth)}`;
const readinessTerms = () => aside(badge("ready"), ` is ${report.terms.ready} `, badge("review"), ` means ${report.terms.review}`,
  actions.some(action => savedBy(action) > 0 && action.cash_saved_usd_per_day < 0) && " A change can save time and yet add to the bill, if its builds keep the workgroup awake.");

const whereToRun = "In the folder where this report was made, run";
const isUnpriced = action => action.kind === "set_layout";

function actionColumns() {
  return [
    nameColumn("Model", action => link(action.node.name, "action", action.node.id), action => action.node.name),
    column("Change", action => [action.change, action.mends_rows && [" ", badge("wrong_rows")]], action => action.change),
    summary.measured && amountColumn("Saves a month", action => (isUnpriced(action) ? null : savedBy(action) * daysInMonth)),
    summary.measured && column("Range", action => (isUnpriced(action) ? "" : rangeOf(action)), undefined, "amount"),
    isPriced && capacity.deployment !== "provisioned" && amountColumn("Cash a month", action => (isUnpriced(action) ? null : action.cash_saved_usd_per_day), monthly),
    column("Status", action => badge(action.readiness), action => action.readiness),
  ];
}

function planView() {
  const textOf = action => `${action.node.name} ${action.change} ${action.readiness} ${action.node.owner ?? ""}`;
  return [
    title("The plan"),
    !summary.measured && nothingMeasured(),
    summary.measured && paragraph(actions.length > 0 ? "These savings add up: each is on top of the others, and net of what the change costs." : "No change was found that pays for itself."),
    actions.length > 0 && readinessTerms(),
    tableSection("Changes", "", actionColumns(), actions, textOf),
    summary.ready.actions > 0 && report.patch_all && section("Apply the ready changes",
      copyable(whereToRun, report.patch_all)),
    tableSection("To consider",
      "These are not in the total. Each changes how fresh a model is, or whether it exists, so only you can decide. Each is priced alone, so they cannot be added up.",
      [modelColumn(s => s.node), textColumn("Change", s => s.change), amountColumn("Alone, a month", s => savedBy(s) * daysInMonth), proseColumn("Why", s => prose(s.reason))],
      suggestions, textOf),
    summary.measured && paragraph("The ", link("scores", "scores"), " say why each other view and table stays as it is."),
    notAddressed(),
  ];
}

// runEffectsOf leaves out the runs that end later, as the action's reason has those.
function runEffectsOf(node) {
  return (capacity.critical_path ?? []).flatMap(job => job.actions
    .filter(effect => effect.dbt_model === node.id && effect.sooner_seconds > 0)
    .map(effect => `By itself it makes the dbt run of ${clockOf(job.started_at)} end ${lasting(effect.sooner_seconds)} sooner.`));
}

function howToApply(action) {
  const node = action.node;
  return section("How to apply it",
    node.path && paragraph("The file is ", code(node.path), "."),
    action.diff && copyable("The change", action.diff, diffBlock(action.diff)),
    copyable("The config", action.config),
    copyable(whereToRun, action.patch),
    action.guards && aside(`The patch also adds ${counted(action.guards.length, "dbt test")}, to warn if the evidence stops holding: ${action.guards.join(", ")}.`),
    copyable("Then run", action.rollout),
    copyable("And now and then", action.refresh));
}

function evidenceFor(action) {
  const step = s => [el("div", { class: "heading remedy" }, el("span", {}, s.says), s.copy && copyButton("Copy", s.copy, s.shown)), s.shown];
  const premise = p => [
    badge(p.holds ? "holds" : "to_check"), " ", prose(p.statement), " ", el("span", { class: "quiet" }, prose(p.why)),
    (p.steps ?? []).map(s => step({ ...s, shown: s.copy && el("pre", {}, s.copy) })),
  ];
  const isOpen = action.readiness === "review";
  return section(isOpen ? "What to check first" : "Why the rows stay the same",
    isOpen && aside("Settle each open point in one of its ways, and make the report again. A block can go at the end of the file as it is."),
    action.premises && lines(ranked(action.premises, p => Number(!p.holds)).map(premise)),
    action.hazards && [el("h3", {}, "Also worth knowing"), lines(action.hazards.map(hazardLine))]);
}

function actionTiles(action) {
  const saved = savedBy(action);
  const cash = action.cash_saved_usd_per_day;
  return tiles(
    tile(saved < 0 ? "Time added a month" : "Time saved a month", lasting(Math.abs(saved) * daysInMonth),
      `${saved < 0 ? "As a saving, that is" : "The range is"} ${rangeOf(action)}, with ${action.confidence} confidence.`),
    cash !== null && tile(cash < 0 ? "Added to the bill a month" : "Cash saved a month", monthly(Math.abs(cash)), `Cash is ${report.terms.cash}`),
    action.capacity_freed_usd_per_day !== null && tile("Capacity freed a month", monthly(action.capacity_freed_usd_per_day), `Capacity is ${report.terms.capacity}`));
}

function actionView(node) {
  const action = node.action;
  if (!action) return modelView(node);
  const model = node.as ? node : node.parents[0];
  const notes = [...(action.caveats ?? []), ...runEffectsOf(node)];
  const steps = [howToApply(action), evidenceFor(action)];
  return [
    title(`${node.name}: ${action.change}`),
    paragraph(badge(action.readiness), ` ${action.readiness === "review" ? "means" : "is"} ${report.terms[action.readiness] ?? ""} `, link("Open the model's page", "model", model.id)),
    summary.measured && !isUnpriced(action) && actionTiles(action),
    section("Why", paragraph(prose(action.reason)), notes.length > 0 && bullets(notes)),
    action.run && section("How a run works", paragraph(prose(action.run[0])), action.run.length > 1 && bullets(action.run.slice(1).map(prose))),
    pair(action.readiness === "review" ? steps.reverse() : steps),
    action.assumptions && section("What the estimate assumes", bullets(action.assumptions.map(prose))),
    section("Lineage", lineagePicture(model)),
  ];
}
