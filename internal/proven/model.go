package proven

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// Test returns nil if a test of a model is not proven. It reads the views above the model only if its own SQL is not enough.
func Test(g *lineage.Graph, check *source.Check, given Given) *Proof {
	n := g.Node(check.Tested)
	if n == nil || !isPlain(n) || len(check.FQN) == 0 {
		return nil
	}
	rows, err := g.Parsed(n.ID).Rows()
	if err != nil {
		return nil
	}
	for _, through := range []func(*source.Node) bool{nil, isPlainView} {
		q, unsupported := rel.LowerWith(rows, rel.Options{Through: through})
		if unsupported != nil {
			return nil
		}
		if proof := Check(q, check, given); proof != nil {
			proof.Models = modelsIn(n, q)
			return proof
		}
	}
	return nil
}

// isPlain reports whether a model holds just the rows of its compiled SQL, and compiles to the same at each run.
func isPlain(n *source.Node) bool {
	holdsItsSQL := n.Inlined() || n.Is(source.AsTable) || n.Is(source.AsSliced)
	// A contract converts the values as they are stored.
	isAsComputed := !n.Config.Hooks && !n.Config.Contract
	mayLag := n.Config.Slices != nil && slices.ContainsFunc(n.Config.Slices.Inputs, func(input source.SliceInput) bool { return input.Unwatched })
	return holdsItsSQL && isAsComputed && !mayLag && n.SQL != "" && n.Template != "" && evidence.CodeOf(n).Steady(n.Relation).Holds()
}

func isPlainView(n *source.Node) bool { return n.Inlined() && isPlain(n) }

func modelsIn(n *source.Node, q *rel.Query) []source.NodeID {
	ids := []source.NodeID{n.ID}
	rel.Walk(q.Root, func(op rel.Operator) {
		if project, isProject := op.(*rel.Project); isProject && project.Parent != nil {
			ids = append(ids, project.Parent.ID)
		}
	})
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// RestsOn returns the proof as a test's meta holds it.
func (p *Proof) RestsOn(g *lineage.Graph) source.TestProof {
	rests := source.TestProof{Code: map[source.NodeID]string{}, Tests: append([]source.NodeID{}, p.Tests...)}
	for _, id := range p.Models {
		rests.Code[id] = emit.CodeDigest(g.Node(id).Template)
	}
	return rests
}

// IsInForce reports whether the macro would spare a test for its meta.proven.
func IsInForce(g *lineage.Graph, check *source.Check) bool {
	if check == nil || check.Proof == nil {
		return false
	}
	for id, digest := range check.Proof.Code {
		n := g.Node(id)
		if n == nil || n.Is(source.AsIncremental) || n.Config.Hooks || emit.CodeDigest(n.Template) != digest {
			return false
		}
	}
	return len(countedOn(g, check)) == len(check.Proof.Tests)
}

func countedOn(g *lineage.Graph, check *source.Check) []source.Consumer {
	return slices.DeleteFunc(slices.Clone(g.Project().Tests), func(test source.Consumer) bool {
		return test.Check == nil || test.Check.OnlyWarns || !slices.Contains(check.Proof.Tests, test.ID)
	})
}

// HasLapsed reports whether a test is spared though its proof no longer holds, as after an edit of a macro.
func HasLapsed(g *lineage.Graph, check *source.Check) bool {
	if !IsInForce(g, check) {
		return false
	}
	given := func(parent *source.Node) []source.Consumer {
		return slices.DeleteFunc(countedOn(g, check), func(test source.Consumer) bool { return test.Check.Tested != parent.ID })
	}
	isCompiled := g.Node(check.Tested) != nil && g.Node(check.Tested).SQL != ""
	return isCompiled && Test(g, check, given) == nil
}
