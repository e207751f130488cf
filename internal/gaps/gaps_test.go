package gaps

import (
	"testing"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
)

func TestEachWindowThatWasNotLoadedIsWarnedOf(t *testing.T) {
	asOf := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	loaded := lineage.Windows{Views: WindowOf(asOf, 7), Tables: WindowOf(asOf, 14)}
	for _, c := range []struct {
		wanted        time.Time
		views, tables float64
		warnings      int
	}{{time.Time{}, 7, 14, 0}, {asOf, 7, 14, 0}, {asOf, 3, 14, 1}, {asOf.Add(time.Hour), 3, 30, 3}} {
		if got := InWindows(loaded, asOf, c.wanted, c.views, c.tables); len(got) != c.warnings {
			t.Errorf("%+v: %v", c, got)
		}
	}
}
