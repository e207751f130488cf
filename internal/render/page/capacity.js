// When dbt's runs end, who waits, and what wakes the warehouse.
const partyName = row => `${row.user || "(unknown)"}${row.is_dbt ? " (dbt)" : ""}`;
const sharesInWords = shares => shares.filter(s => s.share >= 0.05).map(s => `${partyName(s)} ${percent(s.share)}`).join(", ");
const modelOrNone = row => (row.dbt_model ? linkByID(row.dbt_model) : "");

// chainInWords names the chain's long steps, and says so where they are far from all of its time.
function chainInWords(job) {
  const steps = job.longest_chain ?? [];
  const isLong = step => step.seconds >= job.longest_chain_seconds / 50;
  const named = steps.some(isLong) ? steps.filter(isLong) : steps;
  const names = named.map((step, i) => [i > 0 && " → ", linkByID(step.dbt_model, step.model_name)]);
  const seconds = sum(named, step => step.seconds);
  const leavesMuch = seconds < 0.9 * job.longest_chain_seconds;
  return [
    `Its longest chain of dependencies takes ${lasting(job.longest_chain_seconds)}: `, names, ".",
    leavesMuch && ` That is ${lasting(seconds)} of work, and the rest is pauses and shorter steps.`,
  ];
}

function limitInWords(job) {
  const chain = chainInWords(job);
  switch (job.bound_by) {
    case "threads": return [`It is bound by its threads: it ran ${counted(job.threads, "model")} at a time. `, chain, " More threads could bring it nearer to that."];
    case "queue": return ["It is bound by its queue: dbt sent more statements than could run. ", chain];
    default: return [chain, " So more threads would not help."];
  }
}

function jobSection(job) {
  const effect = row => [linkByID(row.dbt_model, row.model_name), ` ${lasting(Math.abs(row.sooner_seconds))} ${row.sooner_seconds < 0 ? "later" : "sooner"}`];
  const effects = ranked(job.actions, row => Math.abs(row.sooner_seconds)).slice(0, 10);
  const ends = seconds => `${clockAfter(job.started_at, seconds)}, after ${lasting(seconds)}`;
  const axisSeconds = Math.max(job.seconds, job.seconds_after_plan, 1);
  return section(`The dbt run of ${clockOf(job.started_at)}${job.user && `, by ${job.user}`}`,
    paragraph(`It has ${job.nodes === 1 ? "one model" : `${whole(job.nodes)} models and tests`}, and runs ${timesADay(job.runs_per_day)}. `, limitInWords(job)),
    el("h3", {}, `Today it ends at ${ends(job.seconds)}`),
    aside("These steps set the end: each waited for the one before it, or for its thread."),
    pathChart(job, job.path, false, axisSeconds),
    actions.length > 0 && [
      el("h3", {}, `Under the plan it would end at ${ends(job.seconds_after_plan)}`),
      aside(`With the ready changes alone, it would end at ${ends(job.seconds_after_ready)}.`),
      pathChart(job, job.path_after_plan ?? [], true, axisSeconds),
    ],
    effects.length > 0 && paragraph("What each change does to the end, by itself: ", effects.map((row, i) => [i > 0 && ", ", effect(row)]), "."));
}

function cashSection(cash) {
  if (!cash || actions.length === 0) return null;
  const leaves = cash.billed_seconds_per_day - cash.billed_seconds_per_day_after_plan;
  const parts = [
    ["Leaves the bill", leaves, cash.cash_saved_usd_per_day === null ? "" : `That is ${monthly(cash.cash_saved_usd_per_day)} a month.`],
    ["Overlaps other statements", cash.overlapped_seconds_per_day, "The workgroup is awake then anyway. Shorten or move those too."],
    ["Is within the 60-second minimum", cash.under_minimum_seconds_per_day, "Each wake-up is billed for a minute. Send small reads together, or cache them."],
  ];
  return section("From saved time to cash",
    paragraph(`The whole plan, with the changes for review, takes ${lasting(cash.work_saved_seconds_per_day * daysInMonth)} a month off the log's own statements. Billed again with the shorter statements, the log shows where that goes.`),
    plainTable([nameColumn("The time", part => part[0]), amountColumn("A month", part => part[1] * daysInMonth), proseColumn("Meaning", part => part[2])], parts),
    cash.under_reservation_usd_per_day > 0 && paragraph(`Another ${monthly(cash.under_reservation_usd_per_day)} a month would be cash, but is within your reserved RPUs.`));
}

function waitingTables() {
  const user = nameColumn("User", partyName, partyName);
  const scaling = capacity.concurrency_scaling;
  return [
    tableSection("Who waits in a queue", "", [
      user,
      (capacity.queues ?? []).some(row => row.queue) && textColumn("Queue", row => row.queue),
      amountColumn("Waits a day", row => row.queued_seconds_per_day),
      amountColumn("Longest", row => row.longest_seconds),
      column("By hour", row => hourChart(row.seconds_by_hour)),
      column("Behind", row => sharesInWords(row.behind) || "nothing in the log"),
    ], capacity.queues ?? [], partyName),
    tableSection("Who waits for a lock", "The holder is a guess: the one whose statement ended as the wait did.", [
      user, column("On", modelOrNone), amountColumn("Waits a day", row => row.seconds_per_day), amountColumn("Longest", row => row.longest_seconds),
      column("Likely holder", row => sharesInWords(row.likely_holders) || "unknown"),
    ], capacity.lock_waits ?? [], partyName),
    tableSection("What spills to disk", "", [
      user, column("On", modelOrNone), amountColumn("GB a day", row => row.gb_per_day, often), amountColumn("Runs a day for", row => row.seconds_per_day),
    ], capacity.spills ?? [], partyName),
    scaling && section("Concurrency scaling", paragraph(`A scaling cluster is on for ${lasting(scaling.seconds_per_day)} a day, for ${sharesInWords(scaling.users)}.`)),
  ];
}

function wakeupTable() {
  return tableSection("What wakes the workgroup", "Each wake-up is billed for a minute at least. The cash is what would leave the bill without that user's statements of under five seconds. It can be more than that user's share under Cost, which goes by running time.", [
    nameColumn("User", row => row.user || "(unknown)"),
    column("Application", row => row.application),
    amountColumn("Wake-ups a day", row => row.wakes_per_day, often),
    amountColumn("Every", row => row.every_seconds, seconds => (seconds ? lasting(seconds) : "")),
    amountColumn("Billed a month", row => row.billed_seconds_per_day * daysInMonth),
    isPriced && amountColumn("Cash a month", row => row.usd_per_month, dollars),
  ], capacity.wakeups ?? []);
}

function capacityView() {
  const heading = title("Runs, waits and the bill");
  if (!summary.measured) return [heading, nothingMeasured()];
  const jobs = capacity.critical_path ?? [];
  return [
    heading,
    capacity.missing && aside(capacity.missing),
    jobs.length === 0 && paragraph("The log shows no dbt run that recurs."),
    jobs.slice(0, 2).map(jobSection),
    cashSection(capacity.cash),
    wakeupTable(),
    waitingTables(),
    jobs.slice(2).map(jobSection),
  ];
}
