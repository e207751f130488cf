package sysview

import (
	"fmt"
	"testing"
	"time"
)

func TestGapsAndStraysAreJudgedByTheLogsOwnRhythm(t *testing.T) {
	monday := time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
	always := func(int, int) bool { return true }
	office := func(day, hour int) bool { return day%7 < 5 && hour >= 9 && hour < 17 }
	nightly := func(_, hour int) bool { return hour == 2 }
	weekly := func(day, hour int) bool { return day%7 == 0 && hour == 2 }
	without := func(from, to int, works func(int, int) bool) func(int, int) bool {
		return func(day, hour int) bool { return works(day, hour) && (day < from || day >= to) }
	}
	for name, c := range map[string]struct {
		works func(day, hour int) bool
		// extra is the day of one more statement, if it is not 0.
		extra int
		want  string
	}{
		"round the clock":            {always, 0, "0 gaps, ends on day 27"},
		"one day is missing":         {without(9, 10, always), 0, "1 gaps, ends on day 27"},
		"a weekend is missing":       {without(12, 14, always), 0, "1 gaps, ends on day 27"},
		"two short exports":          {without(7, 28, without(1, 6, always)), 0, "1 gaps, ends on day 6"},
		"office hours":               {office, 0, "0 gaps, ends on day 25"},
		"office hours, less a week":  {without(7, 12, office), 0, "1 gaps, ends on day 25"},
		"nightly":                    {nightly, 0, "0 gaps, ends on day 27"},
		"nightly, less five days":    {without(7, 12, nightly), 0, "1 gaps, ends on day 27"},
		"weekly":                     {weekly, 0, "0 gaps, ends on day 21"},
		"a row decades late":         {always, 13_000, "0 gaps, ends on day 27, strays"},
		"a row a month late":         {office, 60, "0 gaps, ends on day 25, strays"},
		"a row decades early":        {always, -20_000, "0 gaps, ends on day 27, strays"},
		"a row a month early":        {always, -30, "1 gaps, ends on day 27"},
		"the first row after Sunday": {office, 28, "0 gaps, ends on day 28"},
	} {
		r := Rhythm{}
		add := func(day, hour int, statements int64) {
			at := monday.AddDate(0, 0, day).Add(time.Duration(hour) * time.Hour).UnixMicro()
			r.Add(Burst{First: at, Last: at, Statements: statements})
		}
		for i := range 28 * 24 {
			if c.works(i/24, i%24) {
				add(i/24, i%24, 20)
			}
		}
		if c.extra != 0 {
			add(c.extra, 9, 1)
		}
		coverage := r.Coverage()
		got := fmt.Sprintf("%d gaps, ends on day %d", len(coverage.Gaps), int(coverage.Last.Sub(monday).Hours()/24))
		if HasStrays(coverage) {
			got += ", strays"
		}
		if got != c.want {
			t.Errorf("%s: %s", name, got)
		}
	}
}
