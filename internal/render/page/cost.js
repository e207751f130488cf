// What the warehouse costs, for whom, and what changes have saved.
function billTiles() {
  const bill = report.bill;
  const time = tile("Models' time a day", lasting(summary.model_seconds_per_day), "Their builds, reads and tests.");
  if (!bill) return tiles(time, tile("The bill", "No price", "For dollars, give --rpu-price with sys_serverless_usage, or --cluster-price."));
  return tiles(
    tile("The bill, a month", dollars(summary.bill_usd_per_month), `It was ${dollars(bill.total_usd)} from ${dayOf(bill.period.from)} to ${dateOf(bill.period.to)}.`),
    tile("Of that, for models", percent(bill.attributed_usd / (bill.total_usd || 1)), `Other statements took ${dollars(bill.unattributed_usd)}, and idle time ${dollars(bill.idle_usd)}.`),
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
  return tableSection(`By ${name.toLowerCase()}`, "", [
    nameColumn(name, row => (row.name ? link(row.name, "search", row.name) : "(none)"), row => row.name),
    amountColumn("Models", row => row.models, whole),
    amountColumn("Time a day", row => row.build_seconds_per_day + row.read_seconds_per_day + row.test_seconds_per_day),
    report.bill && amountColumn("Bill a month", row => row.usd_per_day, monthly),
  ], rows, row => row.name);
}

function shareTable(name, rows) {
  const toMonth = summary.bill_usd_per_month / (report.bill.total_usd || 1);
  return rows.some(row => row.name) && tableSection(`By ${name.toLowerCase()}`, "", [
    nameColumn(name, row => row.name || "(unknown)", row => row.name),
    amountColumn("Bill a month", row => row.usd * toMonth, dollars),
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
