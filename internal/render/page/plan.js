// The plan, and the page of one action.
const savedBy = action => action.saved_seconds_per_day;
const rangeOf = action => `${lasting(action.saved_seconds_per_day_low * daysInMonth)} to ${lasting(action.saved_seconds_per_day_high * daysInMonth)}`;
const readinessTerms = () => aside(badge("ready"), ` is ${report.terms.ready} `, badge("review"), ` means ${report.terms.review}`);

function actionColumns() {
  return [
    nameColumn("Model", action => link(action.node.name, "action", action.node.id), action => action.node.name),
    column("Change", action => [action.change, action.mends_rows && [" ", badge("wrong_rows")]], action => action.change),
    summary.measured && amountColumn("Saves a month", action => savedBy(action) * daysInMonth),
    summary.measured && column("Range", rangeOf, undefined, "amount"),
    isPriced && capacity.deployment !== "provisioned" && amountColumn("Cash a month", action => action.cash_saved_usd_per_day, monthly),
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
    summary.ready.actions > 0 && section("Apply the ready changes",
      copyable("In your dbt project, with the flags that made this report", "matadvisor patch --project . > changes.diff && git apply changes.diff")),
    tableSection("To consider",
      "These are not in the total. Each changes how fresh a model is, or whether it exists, so only you can decide. Each is priced alone, so they cannot be added up.",
      [modelColumn(s => s.node), textColumn("Change", s => s.change), amountColumn("Alone, a month", s => savedBy(s) * daysInMonth), proseColumn("Why", s => prose(s.reason))],
      suggestions, textOf),
    summary.measured && paragraph("The ", link("scores", "scores"), " say why each other view and table stays as it is."),
  ];
}

function runEffectsOf(node) {
  return (capacity.critical_path ?? []).flatMap(job => job.actions.filter(effect => effect.dbt_model === node.id).map(effect => {
    const seconds = effect.sooner_seconds;
    return `The dbt run of ${clockOf(job.started_at)} ends ${lasting(Math.abs(seconds))} ${seconds < 0 ? "later" : "sooner"}.`;
  }));
}

function howToApply(action) {
  const node = action.node;
  return section("How to apply it",
    node.path && paragraph("The file is ", code(node.path), "."),
    action.diff && copyable("The change", action.diff, diffBlock(action.diff)),
    copyable("The config", action.config),
    copyable("Write it as a patch, with the flags that made this report", action.patch),
    action.guards && aside(`The patch also adds ${counted(action.guards.length, "dbt test")}, to warn if the evidence stops holding: ${action.guards.join(", ")}.`),
    copyable("Then run", action.rollout),
    copyable("And now and then", action.refresh));
}

function evidenceFor(action) {
  const premise = p => [badge(p.holds ? "shown" : "not_shown"), " ", prose(p.statement), " ", el("span", { class: "quiet" }, prose(p.why))];
  return section(action.readiness !== "review" ? "Why the rows stay the same" : "What to check first",
    action.key_evidence && paragraph(action.key_evidence),
    action.premises && lines(ranked(action.premises, p => Number(!p.holds)).map(premise)),
    action.hazards && [el("h3", {}, "Hazards"), lines(action.hazards.map(hazardLine))]);
}

function actionView(node) {
  const action = node.action;
  if (!action) return modelView(node);
  const saved = savedBy(action);
  const effects = runEffectsOf(node);
  return [
    title(`${node.name}: ${action.change}`),
    paragraph(badge(action.readiness), ` ${action.readiness === "ready" ? "is" : "means"} ${report.terms[action.readiness] ?? ""} `, link("Open the model's page", "model", node.id)),
    summary.measured && tiles(
      tile(saved < 0 ? "Time added a month" : "Time saved a month", lasting(Math.abs(saved) * daysInMonth), `${saved < 0 ? "As a saving, that is" : "The range is"} ${rangeOf(action)}, with ${action.confidence} confidence.`),
      action.cash_saved_usd_per_day !== null && tile("Cash saved a month", monthly(action.cash_saved_usd_per_day), `Cash is ${report.terms.cash}`),
      action.capacity_freed_usd_per_day !== null && tile("Capacity freed a month", monthly(action.capacity_freed_usd_per_day), `Capacity is ${report.terms.capacity}`)),
    section("Why", paragraph(prose(action.reason)), effects.length > 0 && bullets(effects)),
    pair(howToApply(action), evidenceFor(action)),
    action.assumptions && section("What the estimate assumes", bullets(action.assumptions.map(prose))),
    section("Lineage", lineagePicture(node)),
  ];
}
