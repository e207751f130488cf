package history

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor/source"
)

// gaps gives each as the days after the epoch.
func gaps(r Result) (list []string) {
	for _, gap := range r.Coverage.Gaps {
		list = append(list, fmt.Sprintf("%.0f to %.0f", gap.From.Sub(epoch).Hours()/24, gap.To.Sub(epoch).Hours()/24))
	}
	return list
}

func TestALostDayIsRefilledOrBecomesAGap(t *testing.T) {
	for name, damage := range map[string]func(string) error{
		"deleted": os.Remove,
		"cut":     func(file string) error { return os.Truncate(file, 300) },
		"emptied": func(file string) error { return os.Truncate(file, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			h := Open(t.TempDir())
			collect(t, h, days(0, 9), Options{})
			collect(t, h, days(3, 10), Options{})
			fileOf := func(day int) string { return h.path(dayFile(statementsDir, dayOf(epoch.AddDate(0, 0, day)))) }
			backup, _ := os.ReadFile(fileOf(1))
			for _, day := range []int{1, 6} {
				if err := damage(fileOf(day)); err != nil {
					t.Fatal(err)
				}
			}
			r := collect(t, h, days(4, 11), Options{})
			if n := len(read(t, h)); n != 10*perDay || !slices.Equal(gaps(r), []string{"1 to 2"}) || !hasCode(r.Warnings, source.LogGap) {
				t.Errorf("%d statements, gaps %v, warnings %v", n, gaps(r), r.Warnings)
			}
			if err := os.WriteFile(fileOf(1), backup, 0o600); err != nil {
				t.Fatal(err)
			}
			if r := collect(t, h, days(4, 11), Options{}); gaps(r) != nil {
				t.Errorf("with the file put back, the gaps are %v", gaps(r))
			}
			holds(t, h, 11)
		})
	}
}

// restricted is a log as a user without some grant sees it.
type restricted struct {
	*source.Memory
	change func(*source.Coverage)
}

func (r restricted) Coverage(ctx context.Context) (source.Coverage, error) {
	c, err := r.Memory.Coverage(ctx)
	r.change(&c)
	return c, err
}

func collectRestricted(t *testing.T, h *History, log restricted) {
	t.Helper()
	if _, err := h.Collect(t.Context(), source.Sources{QueryLog: log}, Options{}); err != nil {
		t.Fatal(err)
	}
}

func asOneUser(c *source.Coverage) { c.Warnings = []source.Warning{{Code: source.OwnQueriesOnly}} }

func TestAfterALateGrantAllThatIsLeftIsReadAndTheRestIsAGap(t *testing.T) {
	h, own := Open(t.TempDir()), days(0, 7)
	own.Log = slices.DeleteFunc(own.Log, func(s source.Statement) bool { return s.QueryID%4 != 0 })
	collectRestricted(t, h, restricted{own, asOneUser})
	r := collect(t, h, days(2, 9), Options{})
	if n := len(read(t, h)); n != 1+7*perDay || !slices.Equal(gaps(r), []string{"0 to 2"}) {
		t.Errorf("%d statements, and the gaps %v", n, gaps(r))
	}
}

func TestASecondUserWhoIsNewLeavesTheHistoryWhole(t *testing.T) {
	h := Open(t.TempDir())
	collectRestricted(t, h, restricted{days(0, 7), asOneUser})
	collect(t, h, days(2, 9), Options{})
	if n := len(read(t, h)); n != 9*perDay {
		t.Errorf("%d statements", n)
	}
}

func TestALateGrantOnAViewFillsInTheStoredStatements(t *testing.T) {
	h, full := Open(t.TempDir()), days(0, 7)
	collectRestricted(t, h, restricted{days(0, 7), func(c *source.Coverage) { c.Missing = []string{"sys_connection_log"} }})
	for i := range full.Log {
		full.Log[i].Application = "dbt"
	}
	collect(t, h, full, Options{})
	holds(t, h, 7)
	if first := read(t, h)[0]; first.Application != "dbt" {
		t.Errorf("%+v", first)
	}
}

func TestLogsThatMeetLeaveNoGap(t *testing.T) {
	for missing, want := range map[time.Duration]int{0: 0, 3 * time.Hour: 1} {
		h, later := Open(t.TempDir()), days(3, 6)
		later.Log = slices.DeleteFunc(later.Log, func(s source.Statement) bool { return s.Start.Before(epoch.AddDate(0, 0, 3).Add(missing)) })
		collect(t, h, days(0, 3), Options{})
		if r := collect(t, h, later, Options{}); len(r.Coverage.Gaps) != want || hasCode(r.Warnings, source.LogGap) != (want > 0) {
			t.Errorf("with %s missing: %v, %v", missing, r.Coverage.Gaps, r.Warnings)
		}
	}
}
