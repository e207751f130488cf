package acceptance_test

import (
	"testing"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	checks "github.com/matadvisor/matadvisor/redshiftquirks/check"
)

func reportOfWaits(users ...string) *matadvisor.Report {
	r := &matadvisor.Report{}
	for _, user := range users {
		r.Findings = append(r.Findings, checks.Finding{Code: "queue_waits", Subject: user})
	}
	return r
}

func subjectsOf(list []outcome.Advice) (subjects []string) {
	for _, a := range list {
		subjects = append(subjects, a.Subject)
	}
	return subjects
}

func TestFindingsOfOneCodeAreToldApartByTheirSubjects(t *testing.T) {
	r := reportOfWaits("looker", "airflow")
	r.CompareWith(reportOfWaits("looker", "metabase"))
	same(t, "new", []string{"airflow"}, subjectsOf(r.Changes.New))
	same(t, "standing", []string{"looker"}, subjectsOf(r.Changes.Standing))
	same(t, "gone", []string{"metabase"}, subjectsOf(r.Changes.Gone))
}

func TestAFindingThatWasSavedWithoutItsSubjectStillStands(t *testing.T) {
	r := reportOfWaits("looker")
	r.CompareWith(reportOfWaits(""))
	same(t, "new, standing and gone", []int{0, 1, 0}, []int{len(r.Changes.New), len(r.Changes.Standing), len(r.Changes.Gone)})
}
