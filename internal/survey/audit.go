package survey

import (
	"cmp"
	"context"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/parallel"
	"github.com/matadvisor/matadvisor/internal/prober"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/source"
)

// incrementals returns each advised model that is incremental already.
func (s *Survey) incrementals() []prover.Table {
	tables := prover.Gather(s.Graph, s.Usage, func(n *source.Node) bool { return n.KeepsRows() && !s.Excluded[n.ID] })
	s.addProbes(tables)
	for i := range tables {
		if s.Production != nil {
			tables[i].Deployed = cmp.Or(s.Production.Node(tables[i].Node.ID), &source.Node{})
		}
	}
	return tables
}

// Audits holds the verdict on each incremental model and, for those that need one, the config that could repair it.
type Audits struct {
	Verdicts map[source.NodeID]incremental.Audit
	Repairs  map[source.NodeID]incremental.Recommendation
}

// Audit judges each incremental model.
func (s *Survey) Audit(ctx context.Context) (Audits, error) {
	tables := s.incrementals()
	verdicts, repairs := make([]incremental.Audit, len(tables)), make([]*incremental.Recommendation, len(tables))
	err := parallel.Each(ctx, len(tables), func(i int) {
		verdicts[i] = prover.AuditOf(tables[i], s.Config)
		repairs[i] = s.repairOf(tables[i], verdicts[i])
	})
	all := Audits{map[source.NodeID]incremental.Audit{}, map[source.NodeID]incremental.Recommendation{}}
	for i, t := range tables {
		all.Verdicts[t.Node.ID] = verdicts[i]
		if repairs[i] != nil {
			all.Repairs[t.Node.ID] = *repairs[i]
		}
	}
	return all, err
}

func (s *Survey) repairOf(t prover.Table, a incremental.Audit) *incremental.Recommendation {
	if !a.NeedsRepair() {
		return nil
	}
	plain, ok := t.Unfiltered()
	if !ok {
		return nil
	}
	if _, wasProbed := s.Probes[t.Node.ID]; !wasProbed {
		plain.Key = prober.Prove(plain, t.KeyCounts[t.Node.Relation], s.Config)
	}
	return new(prover.Recommend(plain, s.Config))
}

var gravestFirst = []incremental.Soundness{incremental.Drifts, incremental.MayDrift, incremental.Unknown, incremental.SoundAsAccepted, incremental.Sound}

// Rows lists the verdicts, the gravest first.
func (a Audits) Rows() []incremental.Audit {
	rows := make([]incremental.Audit, 0, len(a.Verdicts))
	for _, row := range a.Verdicts {
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b incremental.Audit) int {
		return cmp.Or(cmp.Compare(slices.Index(gravestFirst, a.Verdict), slices.Index(gravestFirst, b.Verdict)), cmp.Compare(a.ID, b.ID))
	})
	return rows
}

// InDoubt returns the incremental models that are worth asking the warehouse about, the gravest first.
func (s *Survey) InDoubt(audits []incremental.Audit) []prover.Table {
	rank := map[source.NodeID]int{}
	for i, a := range audits {
		isSliced := s.Graph.Node(a.ID).Is(source.AsSliced) // no count bears on a fingerprint
		if !isSliced && (a.Verdict != incremental.Sound || a.NeedsRepair()) {
			rank[a.ID] = i + 1
		}
	}
	return inOrder(s.incrementals(), rank)
}

// inOrder keeps the tables that have a rank, from 1.
func inOrder(tables []prover.Table, rank map[source.NodeID]int) []prover.Table {
	tables = slices.DeleteFunc(tables, func(t prover.Table) bool { return rank[t.Node.ID] == 0 })
	slices.SortFunc(tables, func(a, b prover.Table) int { return cmp.Compare(rank[a.Node.ID], rank[b.Node.ID]) })
	return tables
}

var readinessOf = map[incremental.Soundness]incremental.Readiness{incremental.Sound: incremental.Ready, incremental.SoundAsAccepted: incremental.Accepted, incremental.Drifts: incremental.Blocked}

// asRecommendation gives the audit of a rehearsed model the form in which Rehearse answers. Its template is that of a proven repair.
func (s *Survey) asRecommendation(t prover.Table) incremental.Recommendation {
	a := prover.AuditOf(t, s.Config)
	r := incremental.Recommendation{
		Model: a.Model, Strategy: a.Strategy, Readiness: cmp.Or(readinessOf[a.Verdict], incremental.Review), Key: t.Key,
		Hazards: a.Hazards, Premises: a.Premises, Rehearsal: a.Rehearsal, Notes: "It is incremental already, and its verdict is " + string(a.Verdict) + ".",
	}
	if plain, ok := t.Unfiltered(); ok && a.NeedsRepair() {
		if repair := prover.Recommend(plain, s.Config); repair.Readiness == incremental.Ready {
			r.Template, r.Spec = repair.Template, repair.Spec
		}
	}
	return r
}
