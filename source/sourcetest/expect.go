package sourcetest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/matadvisor/matadvisor"
)

// Analyze returns the report on a warehouse, or ends the test.
func (w Warehouse) Analyze(t testing.TB, c matadvisor.Config) *matadvisor.Report {
	t.Helper()
	sources, err := w.Sources()
	if err != nil {
		t.Fatal(err)
	}
	r, err := matadvisor.Analyze(t.Context(), sources, c)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Expect fails the test unless the plan's actions are these, best first. Write each as
// "model kind readiness", as in "revenue view_to_table ready".
func Expect(t testing.TB, r *matadvisor.Report, actions ...string) {
	t.Helper()
	var got []string
	for _, a := range r.Plan.Actions {
		got = append(got, fmt.Sprintf("%s %s %s", a.Name, a.Kind, a.Readiness))
	}
	if diff := cmp.Diff(actions, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("the plan differs (-want +got):\n%s", diff)
	}
}

// Golden fails the test unless a file holds the text report, whose figures are rounded. With update,
// which a test usually takes from a flag of its own, it writes the file instead.
func Golden(t testing.TB, r *matadvisor.Report, path string, update bool) {
	t.Helper()
	var got bytes.Buffer
	err := r.WriteDetail(&got)
	if err == nil && update {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
		if err == nil {
			err = os.WriteFile(path, got.Bytes(), 0o666)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v: write it with update set", err)
	}
	if diff := cmp.Diff(string(bytes.ReplaceAll(want, []byte("\r\n"), []byte("\n"))), got.String()); diff != "" {
		t.Errorf("the report differs from %s (-want +got):\n%s", path, diff)
	}
}
