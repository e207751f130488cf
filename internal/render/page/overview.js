// The first screen: what to do, what it saves, and how sure that is.
const evidenceLimits = () => [...warnings.map(warning => [warning.message, " ", code(warning.code)]), ...(capacity.missing ? [capacity.missing] : [])];

function basis() {
  const c = report.coverage;
  const count = evidenceLimits().length;
  const limits = count > 0 && [" ", link(`${counted(count, "limit")} on the evidence`, "about"), "."];
  if (!summary.measured) return aside(`The manifest has ${counted(c.models, "model")}.`, limits);
  return aside(`From ${counted(c.models, "model")} and ${counted(c.statements, "statement")}, ${dayOf(c.first)} to ${dateOf(c.last)}.`, limits);
}

function savingTiles() {
  const { lead } = report;
  const { review } = summary;
  const bill = summary.bill_usd_per_month === null ? "" : ` The bill is ${dollars(summary.bill_usd_per_month)} a month.`;
  const onACluster = capacity.deployment === "provisioned" ? " A cluster's falls only when you resize it." : "";
  const confidence = summary.confidence ? `The estimate has ${summary.confidence} confidence.` : "";
  return tiles(
    tile("Time saved a month", hours(lead.saved_hours_per_month), `Between ${hours(lead.saved_hours_per_month_low)} and ${hours(lead.saved_hours_per_month_high)}. ${confidence}`),
    lead.cash_saved_usd_per_month === null
      ? tile("Cash saved a month", "No price", report.how_to_price)
      : tile("Cash saved a month", dollars(lead.cash_saved_usd_per_month), `Cash is ${report.terms.cash}${onACluster}${bill}`),
    lead.capacity_freed_usd_per_month !== null && tile("Capacity freed a month", dollars(lead.capacity_freed_usd_per_month), `Capacity is ${report.terms.capacity}`),
    review.actions > 0 && tile("For review", whole(review.actions), report.for_review || "None is ready yet. Each one's page says what would make it so."));
}

function notAddressed() {
  const mostNamed = 3;
  const modelsOf = group => models.filter(model => model.cause === group.cause);
  const named = group => {
    const all = modelsOf(group);
    const more = all.length > mostNamed && [", and ", link(`${whole(all.length - mostNamed)} more`, "search", `cause:${group.cause}`)];
    return [all.slice(0, mostNamed).map((model, i) => [i > 0 && ", ", modelLink(model)]), more];
  };
  return tableSection("What is not addressed", report.left_alone, [
    proseColumn("Root cause", group => [group.why, " ", el("span", { class: "quiet" }, group.remedy)]),
    amountColumn("Models", group => modelsOf(group).length, whole),
    amountColumn("Tables", group => group.tables, whole),
    summary.measured && amountColumn("Time a day", group => group.seconds),
    column(summary.measured ? "The costliest" : "Such as", named),
  ], unaddressed);
}

function toDo() {
  const most = 5;
  return section("What to do",
    plainTable(actionColumns(), actions.slice(0, most)),
    readinessTerms(),
    actions.length > most && paragraph(link(`See all ${whole(actions.length)} changes`, "plan")));
}

function whatIsWrong() {
  const most = 5;
  const urgency = ([name, group]) => (group[0].severity === "error" ? 2 : Number(["regression", "change_lost", "wakeups"].includes(name)));
  const groups = ranked([...Map.groupBy(findings.filter(f => f.severity !== "info"), f => f.code)], urgency);
  if (groups.length === 0) return null;
  const line = ([name, [first, ...rest]]) => [
    badge(first.severity), " ", findingSentence(first), " ",
    link(rest.length > 0 ? `See all ${whole(rest.length + 1)} like it` : "See the fix", "findings", name),
  ];
  return section("What is wrong", lines(groups.slice(0, most).map(line)), paragraph(link(`See all ${counted(findings.length, "finding")}`, "health")));
}

function news() {
  const items = [];
  const realised = report.outcomes.realised_seconds_per_day;
  if (outcomes.length > 0 && realised !== null) {
    items.push([`${counted(outcomes.length, "change")} already made ${realised < 0 ? "cost" : "saved"} ${lasting(Math.abs(realised) * daysInMonth)} a month, as measured in the log. `, link("See each", "cost")]);
  }
  for (const job of actions.length > 0 ? (capacity.critical_path ?? []).slice(0, 2) : []) {
    items.push([`The dbt run of ${clockOf(job.started_at)} takes ${lasting(job.seconds)}, and would take ${lasting(job.seconds_after_plan)} under the plan. `, link("See why", "capacity")]);
  }
  if (suggestions.length > 0) {
    items.push([`${counted(suggestions.length, "further idea")} would need your judgement. No total here counts ${suggestions.length === 1 ? "it" : "them"}. `, link("See the plan", "plan")]);
  }
  const changes = report.changes;
  if (changes) {
    items.push(`Since the report of ${dateOf(changes.since)}: ${changes.new} new, ${changes.applied} applied, ${changes.dismissed} dismissed, and ${changes.no_longer_pays} that no longer pay.`);
  }
  return items.length > 0 && section("Also", lines(items));
}

function overviewView() {
  if (!summary.measured) return [title(report.headline), basis(), nothingMeasured(), actions.length > 0 && toDo(), whatIsWrong(), notAddressed()];
  return [title(report.headline), basis(), actions.length > 0 && [savingTiles(), toDo()], pair(whatIsWrong(), news()), notAddressed(), pair(timeByDay(), timeByFolder(6))];
}

function aboutView() {
  const c = report.coverage;
  const definitions = [
    ...Object.entries(report.terms),
    ["warehouse time", "the running time of statements, without their waits. Two that run side by side for a minute count as two minutes."],
    ["confidence", "high when the log has a week, with the steps and text of its statements, and even the low estimate saves time."],
    ["a month", "30 days at the rate of the log or, for a model that changed in it, at the rate since."],
  ];
  const dismissed = report.dismissed ?? [];
  const limits = evidenceLimits();
  return [
    title("Evidence and terms"),
    basis(),
    summary.measured
      ? paragraph(`The log covers ${c.covered_days.toFixed(1)} days, and ${percent(c.matched_time_share)} of its time built or read a model. Savings are estimates from that log.`)
      : nothingMeasured(),
    limits.length > 0 && section("Limits of the evidence", lines(limits)),
    section("Terms", el("dl", {}, definitions.map(([term, meaning]) => [el("dt", {}, term), el("dd", {}, meaning)]))),
    tableSection("Set aside by your settings", "", [
      nameColumn("Model", row => linkByID(row.dbt_model), row => row.dbt_model),
      textColumn("What", row => row.code || "the plan's advice"),
      proseColumn("Reason", row => row.reason),
    ], dismissed, row => `${row.dbt_model} ${row.code} ${row.reason}`),
  ];
}
