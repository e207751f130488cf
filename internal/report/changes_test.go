package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

func waitsOf(users ...string) *Report {
	r := &Report{}
	for _, user := range users {
		r.Findings = append(r.Findings, check.Finding{Code: codes.QueueWaits, Subject: user})
	}
	return r
}

func namesOf(list []outcome.Advice) (names []string) {
	for _, a := range list {
		names = append(names, a.Subject+string(a.Model))
	}
	return names
}

func TestFindingsOfOneCodeAreToldApartByTheirSubjects(t *testing.T) {
	r := waitsOf("looker", "airflow")
	r.CompareWith(waitsOf("looker", "metabase"))
	if got := fmt.Sprint(namesOf(r.Changes.New), namesOf(r.Changes.Standing), namesOf(r.Changes.Gone)); got != "[airflow] [looker] [metabase]" {
		t.Errorf("new, standing and gone: %s", got)
	}
}

func TestAdviceThatIsGoneSaysWhyThroughASavedRecord(t *testing.T) {
	earlier, now := &Report{}, &Report{Dismissed: []check.Dismissed{{Model: "dismissed"}}}
	for id, is := range map[source.NodeID]source.Materialization{"stored": source.AsTable, "dismissed": source.AsView, "cheap": source.AsView} {
		earlier.Plan.Actions = append(earlier.Plan.Actions, plan.Action{Kind: plan.ViewToTable, Model: lineage.Model{ID: id}})
		now.Models = append(now.Models, cost.Model{Model: lineage.Model{ID: id}, Materialized: is})
	}
	data, err := json.Marshal(earlier.Record())
	if err != nil {
		t.Fatal(err)
	}
	saved, err := Read(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	now.CompareWith(saved)
	if c := now.Changes; fmt.Sprint(namesOf(c.Applied), namesOf(c.Dismissed), namesOf(c.NoLongerPays)) != "[stored] [dismissed] [cheap]" {
		t.Errorf("%+v", c)
	}
}
