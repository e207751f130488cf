// Pictures. They are plain boxes, so that their text stays legible at any width.
const kindsOfTime = [["build", "Builds"], ["read", "Reads"], ["test", "Tests"]];
const legend = entries => el("div", { class: "legend" }, entries.map(([style, name]) => el("span", {}, el("i", { class: style }), name)));
const share = (part, most) => `${(100 * part / most).toFixed(2)}%`;

// eventsOf lists the changes and regressions of one model, or of all.
function eventsOf(node) {
  const changed = outcomes.map(change => ({
    row: change, date: change.changed_at.slice(0, 10), text: `went from ${change.from} to ${change.to}`,
  }));
  const slower = regressions.map(regression => ({
    row: regression, date: regression.began.slice(0, 10), text: `got slower to ${regression.of_reads ? "read" : "build"}`,
  }));
  return [...changed, ...slower].filter(event => !node || event.row.dbt_model === node.id);
}

function eventLines(dates, events) {
  const mostADay = 5;
  return lines(dates.map((date, i) => {
    const ofDay = events.filter(event => event.date === date);
    const named = ofDay.slice(0, mostADay).map(event => [linkByID(event.row.dbt_model, event.row.model_name), ` ${event.text}. `]);
    return el("span", { class: "small" }, el("span", { class: "number" }, String(i + 1)), el("b", {}, ` ${dayOf(date)}: `), named, ofDay.length > mostADay && `And ${ofDay.length - mostADay} more.`);
  }));
}

// dayChart takes the seconds of builds, reads and tests for each of the summary's days. Days that have none are gaps.
function dayChart(timeOn, events) {
  const logged = new Map(summary.days.map((day, i) => [day.day, timeOn(i)]));
  const dates = [];
  for (let at = Date.parse(summary.days[0].day); at <= Date.parse(summary.days.at(-1).day); at += 864e5) {
    dates.push(new Date(at).toISOString().slice(0, 10));
  }
  const marked = dates.filter(date => events.some(event => event.date === date));
  const most = largest([...logged.values()], time => sum(time));
  const bar = date => {
    const time = logged.get(date) ?? [0, 0, 0];
    const pin = marked.indexOf(date) + 1;
    const label = `${dayOf(date)}: ${kindsOfTime.map(([, name], i) => `${name.toLowerCase()} ${lasting(time[i])}`).join(", ")}`;
    return el("div", { class: pin ? "day marked" : "day", role: "img", title: label, "aria-label": label },
      kindsOfTime.map(([style], i) => el("span", { class: style, style: `height:${share(time[i], most)}` })),
      pin && el("span", { class: "number pin" }, String(pin)));
  };
  return [
    aside(`The tallest day is ${lasting(most)}. Days are in UTC, and the first and last may be partly logged.`),
    el("div", { class: "days" }, dates.map(bar)),
    el("div", { class: "axis" }, el("span", {}, dayOf(dates[0])), el("span", {}, dayOf(dates.at(-1)))),
    legend(kindsOfTime),
    marked.length > 0 && eventLines(marked, events),
    el("details", {}, el("summary", {}, "Each day's figures"), plainTable([
      column("Day", dayOf),
      ...kindsOfTime.map(([, name], i) => amountColumn(name, date => logged.get(date)[i])),
    ], [...logged.keys()])),
  ];
}

function timeByDay() {
  if (summary.days.length === 0) return null;
  const timeOn = i => [summary.days[i].build_seconds, summary.days[i].read_seconds, summary.days[i].test_seconds];
  return section("Time by day", dayChart(timeOn, eventsOf()));
}

const barRow = (label, track, amount) => [el("span", {}, label), el("div", { class: "track" }, track), el("span", { class: "amount" }, amount)];

// timeByFolder gives each folder a bar, which is cut into its costliest models.
function timeByFolder(mostFolders) {
  const leastShare = 0.01;
  const mostNamed = 4;
  const groups = Map.groupBy(models.filter(model => model.seconds > 0), model => prose(model.folder));
  const folders = ranked([...groups].map(([name, members]) => ({ name, members, seconds: sum(members, m => m.seconds) })), f => f.seconds);
  if (folders.length === 0) return null;
  const most = folders[0].seconds;
  const row = folder => {
    const large = folder.members.filter(model => model.seconds >= leastShare * most);
    const rest = folder.seconds - sum(large, model => model.seconds);
    const others = counted(folder.members.length - large.length, large.length ? "other model" : "model");
    const pieces = large.map(model => el("a", {
      class: "piece", href: address("model", model.id), title: `${model.name}: ${lasting(model.seconds)} a day`, "aria-hidden": "true", tabindex: -1,
      style: `width:${share(model.seconds, most)}`,
    }));
    if (large.length < folder.members.length) pieces.push(el("span", { class: "piece", title: others, style: `width:${share(rest, most)}` }));
    const named = folder.members.slice(0, mostNamed).map((model, i) => [i > 0 && ", ", modelLink(model), ` ${lasting(model.seconds)}`]);
    return el("div", { class: "folder" },
      el("div", { class: "heading" }, el("b", {}, folder.name ? facetLink("folder", folder.name) : "(no folder)"), lasting(folder.seconds)),
      el("div", { class: "track" }, pieces),
      aside(named, folder.members.length > mostNamed && `, and ${whole(folder.members.length - mostNamed)} more`));
  };
  return section("Where the time goes",
    aside("Time a day, by folder and model. Each statement counts once, for the model that it built or mostly read."),
    folders.slice(0, mostFolders).map(row),
    folders.length > mostFolders && aside(`${counted(folders.length - mostFolders, "smaller folder")} left out.`));
}

// pathChart shows each step of a chain where it runs, on an axis of so many seconds from the run's start.
function pathChart(job, path, isUnderPlan, axisSeconds) {
  const takes = step => (isUnderPlan ? step.seconds_after_plan : step.seconds);
  const end = isUnderPlan ? job.seconds_after_plan : job.seconds;
  const finish = () => el("span", { class: "finish", style: `left:${share(end, axisSeconds)}` });
  const row = step => barRow(linkByID(step.dbt_model, step.model_name), [
    el("span", { class: `span ${isUnderPlan ? "after" : "build"}`, style: `left:${share(step.offset_seconds, axisSeconds)};width:${share(takes(step), axisSeconds)}` }),
    finish(),
  ], lasting(takes(step)));
  const ticks = [0, 0.5, 1].map(part => el("span", {}, clockAfter(job.started_at, part * axisSeconds)));
  return el("div", { class: "bars" },
    path.filter(step => takes(step) >= axisSeconds / 200).map(row),
    el("span", { class: "quiet small" }, "UTC"), el("div", { class: "axis" }, ticks), el("span", {}));
}

function hourChart(secondsByHour) {
  const most = largest(secondsByHour, seconds => seconds);
  const label = `Most from ${String(secondsByHour.indexOf(most)).padStart(2, "0")}:00 UTC`;
  const bars = secondsByHour.map(seconds => el("span", { class: "read", style: `height:${share(seconds, most)}` }));
  return [el("div", { class: "hours", role: "img", "aria-label": label }, bars), el("span", { class: "quiet small" }, label)];
}
