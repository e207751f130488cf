// What the warehouse costs, for whom, and what changes have saved.
const billToMonth = usd => usd * summary.bill_usd_per_month / (report.bill.total_usd || 1);
const billedMonthly = usd => dollars(billToMonth(usd));

function billTiles() {
  const bill = report.bill;
  const time = tile("Models' time a day", lasting(summary.model_seconds_per_day), "Their builds, reads and tests.");
  if (!bill) return tiles(time, tile("The bill", "No price", report.how_to_price));
  return tiles(
    tile("The bill, a month", dollars(summary.bill_usd_per_month), `At the rate from ${dayOf(bill.period.from)} to ${dateOf(bill.period.to)}.`),
    tile("Of that, for models", billedMonthly(bill.attributed_usd), `Other statements take ${billedMonthly(bill.unattributed_usd)}, and idle time ${billedMonthly(bill.idle_usd)}.`),
    time);
}

function outcomeTable(rows) {
  const range = change => (change.realised_seconds_per_day === null ? "" : `${lasting(change.realised_seconds_per_day_low)} to ${lasting(change.realised_seconds_per_day_high)}`);
  return tableSection("What changes have saved", "Measured in the log, before against after, allowing for traffic and growth. Below zero, the change costs time.", [
    nameColumn("Model", change => linkByID(change.dbt_model, change.model_name), change => change.model_name),
    textColumn("Change", change => `${change.from} → ${change.to}`),
    column("On", change => dayOf(change.changed_at), change => change.changed_at),
    rows.some(change => change.predicted_seconds_per_day !== null) && amountColumn("Predicted, a day", change => change.predicted_seconds_per_day),
    amountColumn("Saved a day", change => change.realised_seconds_per_day),
    column("Range", range, undefined, "amount"),
  ], rows, change => change.model_name);
}

function rollupTable(name, rows) {
  if (!rows?.some(row => row.name)) return null;
  const note = report.bill && models.some(model => model.since) && "A model that changed in the log counts at today's rate, so these need not add up to the bill.";
  return tableSection(`By ${name.toLowerCase()}`, note, [
    nameColumn(name, row => (row.name ? facetLink(name.toLowerCase(), row.name) : "(none)"), row => row.name),
    amountColumn("Models", row => row.models, whole),
    amountColumn("Time a day", row => row.build_seconds_per_day + row.read_seconds_per_day + row.test_seconds_per_day),
    report.bill && amountColumn("Bill a month", row => row.usd_per_day, monthly),
  ], rows, row => row.name);
}

function shareTable(name, rows) {
  const wakeupsOf = row => sum((capacity.wakeups ?? []).filter(wakeup => wakeup[name.toLowerCase()] === row.name), wakeup => wakeup.usd_per_month);
  const wakes = rows.some(row => wakeupsOf(row) > 0);
  const note = wakes && ["A share goes by running time. Short statements that ", link("wake the workgroup", "capacity"), " are billed for a minute, so stopping them can save more than their share."];
  return rows.some(row => row.name) && tableSection(`By ${name.toLowerCase()}`, note, [
    nameColumn(name, row => row.name || "(unknown)", row => row.name),
    amountColumn("Share a month", row => billToMonth(row.usd), dollars),
    wakes && amountColumn("Its wake-ups, a month", wakeupsOf, usd => (usd > 0 ? dollars(usd) : "")),
  ], rows, row => row.name);
}

function costView() {
  if (!summary.measured) return [title("Cost"), nothingMeasured()];
  const rollups = report.rollups;
  return [
    title("Cost"),
    billTiles(),
    timeByDay(),
    outcomeTable(outcomes),
    timeByFolder(25),
    pair(
      rollupTable("Owner", rollups.owners), rollupTable("Group", rollups.groups), rollupTable("Tag", rollups.tags),
      rollups.packages?.length > 1 && rollupTable("Package", rollups.packages),
      report.bill && [shareTable("User", report.bill.users), shareTable("Application", report.bill.applications)]),
  ];
}
