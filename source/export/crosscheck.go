package export

import (
	"maps"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

const sampleSize = 4096

// sample keeps a value for a few thousand query ids. They are chosen by a hash, so that two views keep the same ones.
type sample[T any] struct {
	values map[int64]T
	// rarity is how many zero bits must lead an id's hash.
	rarity int
}

func (s *sample[T]) admits(queryID int64) bool {
	return bits.LeadingZeros64(uint64(queryID)*0x9e3779b97f4a7c15) >= s.rarity
}

func (s *sample[T]) add(queryID int64, value T) {
	if !s.admits(queryID) {
		return
	}
	if s.values == nil {
		s.values = map[int64]T{}
	}
	if _, known := s.values[queryID]; !known {
		s.values[queryID] = value
	}
	if len(s.values) > sampleSize {
		s.rarity++
		maps.DeleteFunc(s.values, func(id int64, _ T) bool { return !s.admits(id) })
	}
}

// crossCheck compares the steps with the statements, and warns where the two cannot both be right.
func crossCheck(c source.Coverage, history *historyIndex, steps *stepIndex) []source.Warning {
	warnings := comparePeriods(c, steps)
	if warnings == nil {
		warnings = findOrphans(history, steps)
	}
	return slices.Concat(findNoTable(steps), compareClocks(history, steps), warnings)
}

func findNoTable(steps *stepIndex) []source.Warning {
	namesSome := len(steps.names.Relations) > 1
	scansSome := slices.Contains(steps.names.Kinds, source.ScanStep)
	if len(steps.sample.values) == 0 || namesSome && scansSome {
		return nil
	}
	return []source.Warning{sysview.Detail.Missing("holds no scan of a table", "Check its columns step_name and table_name.")}
}

func comparePeriods(c source.Coverage, steps *stepIndex) []source.Warning {
	const cure = "Export both views for the same period."
	if len(steps.sample.values) == 0 {
		return []source.Warning{source.Warnf(source.PeriodMismatch, "sys_query_detail holds no step. %s", cure)}
	}
	const slack = 12 * time.Hour
	first, last := time.UnixMicro(steps.first).UTC(), time.UnixMicro(steps.last).UTC()
	startsAlike := first.Sub(c.First).Abs() < slack || sysview.HasStrays(c) && first.Before(c.First)
	endsAlike := last.Sub(c.Last).Abs() < slack || sysview.HasStrays(c) && last.After(c.Last)
	if steps.first == 0 || startsAlike && endsAlike {
		return nil
	}
	return []source.Warning{source.Warnf(source.PeriodMismatch, "sys_query_history covers %s to %s, but sys_query_detail %s to %s. %s",
		c.First.Format(time.DateTime), c.Last.Format(time.DateTime), first.Format(time.DateTime), last.Format(time.DateTime), cure)}
}

// compareClocks looks for steps that lie outside their statement by a time zone's offset.
func compareClocks(history *historyIndex, steps *stepIndex) []source.Warning {
	const slack = time.Minute
	var offsets []time.Duration
	compared := 0
	for id, step := range steps.sample.values {
		statement := history.sample.values[id]
		if statement.Start == 0 || step.start == 0 || history.reused[id] != nil {
			continue
		}
		compared++
		delay := time.UnixMicro(step.start).Sub(time.UnixMicro(statement.Start))
		isInside := delay > -slack && time.UnixMicro(step.start).Sub(time.UnixMicro(statement.End)) < slack
		if !isInside && sysview.IsZoneOffset(delay, slack) {
			offsets = append(offsets, delay.Round(sysview.ZoneStep))
		}
	}
	if len(offsets)*20 <= compared {
		return nil
	}
	slices.Sort(offsets)
	return []source.Warning{source.Warnf(source.ClockMismatch,
		"for %.0f%% of the statements, sys_query_history and sys_query_detail are %s apart, so they seem to be in different time zones. Export both in UTC.",
		100*float64(len(offsets))/float64(compared), sysview.Hours(offsets[len(offsets)/2]))}
}

// findOrphans looks for scans of the user's tables whose statement is absent. Redshift's own upkeep makes a few.
func findOrphans(history *historyIndex, steps *stepIndex) []source.Warning {
	scans, orphans := 0, 0
	for id, step := range steps.sample.values {
		schema := steps.names.Relations[step.relation].Schema
		if schema == "" || strings.HasPrefix(schema, "pg_") || !history.sample.admits(id) {
			continue
		}
		scans++
		if _, found := history.sample.values[id]; !found {
			orphans++
		}
	}
	if orphans < 10 || orphans*10 < scans {
		return nil
	}
	return []source.Warning{source.Warnf(source.PeriodMismatch,
		"%.0f%% of the queries in sys_query_detail are not in sys_query_history. If a part of the history is missing, every saving is that much too low.",
		100*float64(orphans)/float64(scans))}
}
