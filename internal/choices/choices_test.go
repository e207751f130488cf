package choices

import (
	"testing"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

func TestADismissalTakesOnlyItsOwnFinding(t *testing.T) {
	g, err := lineage.NewGraph(&source.Project{Nodes: []source.Node{
		{ID: "model.shop.a", Name: "a", Kind: source.Model}, {ID: "model.shop.b", Name: "b", Kind: source.Model},
	}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	c, err := Resolve(g, Stated{
		Checks: check.DefaultConfig(), ExcludeModels: []string{"b"},
		Dismissals: []check.Dismissal{{Models: []string{"a"}, Codes: []source.Code{codes.VacuumSort}, Reason: "it is rebuilt"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	kept, dismissed := c.Dismiss([]check.Finding{{Model: "model.shop.a", Code: codes.VacuumSort}, {Model: "model.shop.a", Code: codes.DeepCopy}})
	if len(kept) != 1 || kept[0].Code != codes.DeepCopy || len(dismissed) != 1 {
		t.Errorf("kept %v, dismissed %v", kept, dismissed)
	}
	if c.SetAside["model.shop.a"] || !c.SetAside["model.shop.b"] {
		t.Errorf("set aside: %v", c.SetAside)
	}
}
