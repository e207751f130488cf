package billing

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/source"
)

func add(l *cost.Load, other cost.Load) {
	l.BuildSeconds += other.BuildSeconds
	l.ReadSeconds += other.ReadSeconds
	l.TestSeconds += other.TestSeconds
	if other.USD != nil {
		l.USD = new(*cmp.Or(l.USD, new(0.0)) + *other.USD)
	}
}

const maxReaders = 10

// Models returns a row for every model, the costliest first. The bill may be nil.
func Models(g *lineage.Graph, u *lineage.Usage, bill *cost.Report) []cost.Model {
	rows, whole := make([]cost.Model, 0, len(g.Nodes())), wholeDays(u)
	days := max(max(u.ViewDays, u.TableDays)-cmp.Or(bill, &cost.Report{}).UnbilledDays, 1)
	usd := map[source.NodeID]float64{}
	for _, m := range cmp.Or(bill, &cost.Report{}).Models {
		usd[m.Model] = m.USD / days
	}
	for _, n := range g.Nodes() {
		if n.Kind != source.Model {
			continue
		}
		usage := u.Node(n.ID)
		row := modelOf(n, usage, days)
		mean, current := row.Load, daysAsToday(usage, whole)
		if len(current) > 0 && len(current) < len(whole) {
			rateOver(&row, usage, current)
			row.Since = new(usage.Since.UTC())
		}
		if !n.Inlined() && !usage.Since.IsZero() {
			rateBuilds(&row, u, n)
		}
		row.WeeklyGrowth = weeklyGrowth(usage.Days, current)
		if bill != nil {
			row.USD = new(usd[n.ID] * ratio(row.Seconds(), mean.Seconds()))
		}
		for i := range row.Readers {
			row.Readers[i].Seconds *= ratio(row.ReadSeconds, mean.ReadSeconds)
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b cost.Model) int { return lineage.CompareScores(a.Seconds(), a.Model, b.Seconds(), b.Model) })
	return rows
}

// ratio turns a mean of the whole log into today's rate.
func ratio(today, mean float64) float64 {
	if mean == 0 {
		return 1
	}
	return today / mean
}

func modelOf(n *source.Node, usage *lineage.NodeUsage, days float64) cost.Model {
	row := cost.Model{
		Model: lineage.ModelOf(n), Materialized: n.Materialized, Path: n.Path, Owner: n.Owner, Group: n.Group,
		HasLayout: len(n.Config.Sort) > 0 || n.Config.Dist != "",
		Parents:   append([]source.NodeID{}, n.Parents...), Tags: append([]string{}, n.Tags...),
		BuildsPerDay: float64(len(usage.Runs())) / days, Readers: []cost.Reader{}, Days: make([]cost.Day, 0, len(usage.Days)),
	}
	if n.Inlined() && usage.Work != nil {
		row.ComputeSeconds = &usage.Work.Seconds
	}
	for _, d := range usage.Days {
		day := cost.Day{Date: d.Start.Format(time.DateOnly), BuildSeconds: inSeconds(d.Build), ReadSeconds: inSeconds(d.Read), TestSeconds: inSeconds(d.Test)}
		row.Days = append(row.Days, day)
		add(&row.Load, cost.Load{BuildSeconds: day.BuildSeconds / days, ReadSeconds: day.ReadSeconds / days, TestSeconds: day.TestSeconds / days})
	}
	for _, r := range usage.Readers[:min(len(usage.Readers), maxReaders)] {
		row.Readers = append(row.Readers, cost.Reader{User: r.User, Application: r.Application, Reads: float64(r.Reads) / days, Seconds: r.Time.Seconds() / days})
	}
	return row
}

// daysAsToday returns the whole days on which a model was as it is today. The day of a step counts if the step came with its first build.
func daysAsToday(usage *lineage.NodeUsage, whole []time.Time) []time.Time {
	from, day := usage.Since, usage.Since.UTC().Truncate(oneDay)
	first := slices.IndexFunc(usage.Builds, func(b lineage.Build) bool { return !b.Start.Before(day) })
	if changed, _ := usage.LastChange(); first >= 0 && usage.Builds[first].Start.Equal(from) && !changed.Equal(from) {
		from = day
	}
	at, _ := slices.BinarySearchFunc(whole, from, time.Time.Compare)
	return whole[at:]
}

// rateOver takes a row's rates from some whole days.
func rateOver(m *cost.Model, usage *lineage.NodeUsage, whole []time.Time) {
	days := float64(len(whole))
	m.BuildSeconds, m.ReadSeconds, m.TestSeconds, m.BuildsPerDay = 0, 0, 0, 0
	for _, d := range onWholeDays(usage.Days, whole) {
		_, builds := buildsOn(usage.Builds)(d)
		m.BuildsPerDay += float64(builds) / days
		add(&m.Load, cost.Load{BuildSeconds: inSeconds(d.Build) / days, ReadSeconds: inSeconds(d.Read) / days, TestSeconds: inSeconds(d.Test) / days})
	}
}

// rateBuilds goes by the runs themselves, as the plan does. A model that changed lately has few whole days, or none.
func rateBuilds(m *cost.Model, u *lineage.Usage, n *source.Node) {
	usage := u.Node(n.ID)
	m.BuildsPerDay, m.Since = u.RunsPerDay(n.ID), new(usage.Since.UTC())
	if n.KeepsRows() {
		return // a run is more than its build, and only the days hold the rest
	}
	recent := slices.DeleteFunc(slices.Clone(usage.Builds), func(b lineage.Build) bool { return b.Start.Before(usage.Since) })
	m.BuildSeconds = 0
	for _, b := range recent {
		m.BuildSeconds += m.BuildsPerDay * b.Running().Seconds() / float64(len(recent))
	}
}

// inSeconds gives the number that is written with the fewest digits.
func inSeconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }

const oneDay = 24 * time.Hour

// wholeDays returns the UTC days that the log covers nearly whole, in order.
func wholeDays(u *lineage.Usage) (starts []time.Time) {
	const nearlyWhole = 0.9
	if u.Statements == 0 {
		return nil
	}
	covered := u.Windows.Coverage
	covered.First, covered.Last = u.First, u.Last
	for start := u.First.UTC().Truncate(oneDay); start.Before(u.Last); start = start.Add(oneDay) {
		if covered.Days(source.Window{From: start, To: start.Add(oneDay)}) >= nearlyWhole {
			starts = append(starts, start)
		}
	}
	return starts
}

// onWholeDays returns one Day for each of the whole ones.
func onWholeDays(days []lineage.Day, whole []time.Time) []lineage.Day {
	all := make([]lineage.Day, len(whole))
	for i, start := range whole {
		all[i].Start = start
		for len(days) > 0 && !days[0].Start.After(start) {
			if days[0].Start.Equal(start) {
				all[i] = days[0]
			}
			days = days[1:]
		}
	}
	return all
}

func weeklyGrowth(days []lineage.Day, whole []time.Time) *float64 {
	const fewestDays = 5
	if len(whole) < fewestDays || len(days) == 0 {
		return nil
	}
	var weeks, seconds []float64
	for _, d := range onWholeDays(days, whole) {
		weeks = append(weeks, d.Start.Sub(whole[0]).Hours()/24/7)
		seconds = append(seconds, (d.Build + d.Read + d.Test).Seconds())
	}
	mean := stat.Mean(seconds, nil)
	if mean == 0 {
		return nil
	}
	_, slope := stat.LinearRegression(weeks, seconds, nil, false)
	return new(slope / mean)
}

// RollUp sums rows, the costliest name first.
func RollUp(rows []cost.Model) cost.Rollups {
	return cost.Rollups{
		Tags:     rollUp(rows, func(m *cost.Model) []string { return slices.Compact(slices.Sorted(slices.Values(m.Tags))) }),
		Owners:   rollUp(rows, func(m *cost.Model) []string { return []string{m.Owner} }),
		Groups:   rollUp(rows, func(m *cost.Model) []string { return []string{m.Group} }),
		Folders:  rollUp(rows, func(m *cost.Model) []string { return []string{m.Folder()} }),
		Packages: rollUp(rows, func(m *cost.Model) []string { return []string{m.Package} }),
	}
}

func rollUp(rows []cost.Model, namesOf func(*cost.Model) []string) []cost.Rollup {
	sums := map[string]cost.Rollup{}
	for i := range rows {
		names := namesOf(&rows[i])
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			sum := sums[name]
			sum.Name = name
			sum.Models++
			add(&sum.Load, rows[i].Load)
			sums[name] = sum
		}
	}
	all := slices.AppendSeq([]cost.Rollup{}, maps.Values(sums))
	slices.SortFunc(all, func(a, b cost.Rollup) int {
		return cmp.Or(cmp.Compare(b.Seconds(), a.Seconds()), cmp.Compare(a.Name, b.Name))
	})
	return all
}
