package materialization

import (
	"fmt"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
)

func TestThresholds(t *testing.T) {
	for _, c := range []struct {
		selects, gb int64
		tables      int
		build       float64
		want        string
	}{
		{9, 90, 0, 0, ""}, {10, 49, 0, 0, "Monitor medium"}, {10, 50, 0, 0, "Materialize as TABLE medium"}, {0, 0, 1, 0, "Monitor low"},
		{0, 0, 1, 49.999, "Monitor medium"}, {0, 0, 1, 50, "Materialize as TABLE medium"}, {1, 1, 1, 49, "Materialize as TABLE high"},
	} {
		got := ""
		for _, row := range Score([]View{{DownstreamTables: c.tables, Selects: c.selects, ScanTime: time.Minute, ScanBytes: c.gb << 30, DownstreamBuildSeconds: c.build}}, DefaultConfig()) {
			got = fmt.Sprint(row.Recommendation, " ", row.Confidence)
		}
		if got != c.want {
			t.Errorf("%+v: %q", c, got)
		}
	}
}

func ExampleScore() {
	view := func(name string, seconds float64) View {
		return View{Model: lineage.Model{Name: name}, DownstreamTables: 1, DownstreamBuildSeconds: seconds}
	}
	for _, row := range Score([]View{view("light", 5), view("heavy", 80)}, DefaultConfig()) {
		fmt.Println(row.Name, row.Recommendation)
	}
	// Output:
	// heavy Materialize as TABLE
	// light Monitor
}
