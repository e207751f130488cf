package acceptance_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/history"
)

func statementsOf(t *testing.T, log source.QueryLog, w source.Window) map[source.StatementKey]source.Statement {
	all := map[source.StatementKey]source.Statement{}
	for s, err := range log.Statements(t.Context(), w) {
		check(t, err)
		all[s.Key()] = s
	}
	return all
}

// The command of each released commit collected two hours of the sample into a history, with
// --keep-text, and recorded a report. Never write one again with a later command.
func TestAHistoryOfEachReleaseOpensWhole(t *testing.T) {
	for _, release := range []string{"c83dd1f", "32c9778"} {
		t.Run(release, func(t *testing.T) { opensWhole(t, "internal/acceptance/testdata/history-"+release) })
	}
}

func opensWhole(t *testing.T, written string) {
	dir := filepath.Join(t.TempDir(), "history")
	check(t, os.CopyFS(dir, os.DirFS(written)))
	h, exported := history.Open(dir), shop()

	coverage := must(h.Coverage(t.Context()))
	period := source.Window{From: coverage.First.Add(-time.Microsecond), To: coverage.Last}
	stored := statementsOf(t, h, source.Window{})
	same(t, "count", coverage.Statements, int64(len(stored)))
	same(t, "statements", statementsOf(t, exported.QueryLog, period), stored,
		cmpopts.IgnoreFields(source.Segment{}, "Child", "Stream")) // the first release did not keep these
	same(t, "tables", must(exported.Catalog.Inventory(t.Context())).Tables, must(h.Inventory(t.Context())).Tables)
	same(t, "key counts", must(exported.KeyCounts.Counts(t.Context())).Keys, must(h.Counts(t.Context())).Keys)
	same(t, "bill", must(exported.Billing.Bill(t.Context(), period)).Periods, must(h.Bill(t.Context(), period)).Periods,
		cmpopts.IgnoreFields(source.BillingPeriod{}, "Capacity")) // nor this

	saved := must(matadvisor.ReadReport(bytes.NewReader(must(h.ReportBefore(coverage.Last.AddDate(0, 0, 1))))))
	same(t, "date of the saved report", "2026-12-04", saved.AsOf.Format(time.DateOnly))
	same(t, "it has findings", true, len(saved.Findings) > 0)

	must(h.Collect(t.Context(), exported, history.Options{Reread: true}))
	same(t, "statements after collecting more", shopReport().Coverage.Statements, must(h.Coverage(t.Context())).Statements)
	same(t, "statements that were collected again", statementsOf(t, exported.QueryLog, period), statementsOf(t, h, period),
		cmpopts.IgnoreFields(source.Statement{}, "Text")) // which is now masked
}

type kept struct{ *bytes.Buffer }

func (kept) Close() error { return nil }

// A reader that goes by position still works, as new columns come last.
func TestEachCSVFileBeginsWithTheReleasedColumns(t *testing.T) {
	files := map[string]*bytes.Buffer{}
	check(t, analyze(shop()).WriteCSV(func(name string) (io.WriteCloser, error) {
		files[name] = &bytes.Buffer{}
		return kept{files[name]}, nil
	}))
	for line := range strings.Lines(string(must(os.ReadFile("internal/acceptance/testdata/released_csv_headers.txt")))) {
		name, columns, _ := strings.Cut(strings.TrimSpace(line), " ")
		if header, _, _ := strings.Cut(files[name].String(), "\n"); !strings.HasPrefix(header+",", columns+",") {
			t.Errorf("%s has %s", name, header)
		}
	}
}
