package acceptance_test

import (
	"errors"
	"io"
	"testing"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/planner"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/materialization/plan"
	checks "github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dbt"
	"github.com/matadvisor/matadvisor/source/export"
	"github.com/matadvisor/matadvisor/source/history"
	"github.com/matadvisor/matadvisor/source/redshift"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

func TestZeroValuesAreSafe(t *testing.T) {
	for _, r := range []*matadvisor.Report{{}, analyze(new(source.Memory).Sources())} {
		check(t, errors.Join(r.WriteText(io.Discard), r.WriteMarkdown(io.Discard), r.WriteHTML(io.Discard), r.WriteJSON(io.Discard)))
	}
	_, noConfig := matadvisor.Analyze(t.Context(), shop(), matadvisor.Config{})
	_, noSources := matadvisor.Analyze(t.Context(), source.Sources{}, matadvisor.DefaultConfig())
	_, noEvidence := matadvisor.Advise(&matadvisor.Evidence{}, matadvisor.DefaultConfig())
	if noConfig == nil || noSources == nil || noEvidence == nil {
		t.Errorf("%v; %v; %v", noConfig, noSources, noEvidence)
	}
	live := &redshift.Source{}
	defer live.Close()
	for _, s := range []source.Sources{{Manifest: &dbt.Source{}}, new(export.Source).Sources(), live.Sources(), new(history.History).Sources()} {
		if sourcetest.Check(t.Context(), s) == nil {
			t.Errorf("%+v reads from nowhere", s)
		}
	}
	same(t, "actions and findings", 0, len(must(planner.Choose(t.Context(), planner.Input{}, plan.Config{})).Actions)+len(must(checks.RunContext(t.Context(), checks.Input{Config: checks.DefaultConfig()}))))
	same(t, "readiness", incremental.Review, prover.Recommend(prover.Table{}, incremental.Config{}).Readiness)
}
