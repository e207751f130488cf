// What is wrong: the audit of incremental models, regressions and findings.
const findingSubject = finding => (finding.node ? modelLink(finding.node) : finding.relation);
const findingName = finding => finding.node?.name ?? finding.relation ?? "";
const findingText = finding => `${findingName(finding)} ${finding.code} ${finding.severity} ${prose(finding.message)}`;

const findingSentence = finding => [!finding.is_named && findingName(finding) && [findingSubject(finding), ": "], prose(finding.message)];

function findingTable(heading, rows) {
  return tableSection(heading, "", [
    nameColumn("About", finding => findingSubject(finding) ?? "The warehouse", findingName),
    column("Severity", finding => badge(finding.severity), finding => ["error", "warning", "info"].indexOf(finding.severity)),
    column("Code", finding => link(finding.code, "findings", finding.code), finding => finding.code),
    proseColumn("What, and the fix", finding => [prose(finding.message), " ", el("span", { class: "quiet" }, prose(finding.fix))]),
  ], rows, findingText);
}

const causes = {
  sql: "Its SQL changed.", data: "It handles more rows.", schedule: "It runs more often.", traffic: "It is read more often.",
  other: "Its SQL, rows and schedule are the same.",
};

function regressionTable() {
  return tableSection("What has got slower", "", [
    nameColumn("Model", row => linkByID(row.dbt_model, row.model_name), row => row.model_name),
    textColumn("Its", row => (row.of_reads ? "reads" : "builds")),
    column("Since", row => dayOf(row.began), row => row.began),
    amountColumn("Before, a day", row => row.seconds_before),
    amountColumn("After", row => row.seconds_after),
    textColumn("Cause", row => causes[row.cause]),
  ], regressions, row => row.model_name);
}

function auditTable() {
  const gravity = node => ["sound", "accepted", "unknown", "may_drift", "drifts"].indexOf(node.audit.verdict);
  const why = node => (node.audit.verdict !== "sound" && node.audit.hazards ? prose(node.audit.hazards[0].message) : report.soundness[node.audit.verdict]);
  return tableSection("Incremental models", "A model drifts when its runs leave other rows than a full refresh would.", [
    modelColumn(),
    column("Verdict", node => badge(node.audit.verdict), gravity),
    summary.measured && amountColumn("On old rows, a day", node => node.audit.wasted, seconds => (seconds ? lasting(seconds) : "")),
    proseColumn("Why", why),
  ], ranked(models.filter(node => node.audit), gravity), node => `${searchText(node)} ${node.audit.verdict}`);
}

function healthView() {
  return [title("Health"), findings.length === 0 && paragraph("No check found anything."), auditTable(), regressionTable(), findingTable("Findings", findings)];
}

function findingsView(name = "") {
  const rows = findings.filter(finding => finding.code === name);
  return [title(`${name}: ${counted(rows.length, "finding")}`), findingTable("Findings", rows)];
}
