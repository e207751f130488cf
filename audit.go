package matadvisor

import (
	"cmp"
	"context"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/longrun"
	"github.com/matadvisor/matadvisor/probe"
	"github.com/matadvisor/matadvisor/source"
)

// incrementals returns each advised model that is incremental already.
func (e *Evidence) incrementals(c *Config) []incremental.Table {
	tables := incremental.Gather(e.Graph, e.Usage, func(n *source.Node) bool { return n.KeepsRows() && !c.excludes(n) })
	e.addProbes(tables, c)
	for i := range tables {
		if e.production != nil {
			tables[i].Deployed = cmp.Or(e.production.Node(tables[i].Node.ID), &source.Node{})
		}
	}
	return tables
}

// audits holds the verdict on each incremental model and, for those that need one, the config that could repair it.
type audits struct {
	verdicts map[source.NodeID]incremental.Audit
	repairs  map[source.NodeID]incremental.Recommendation
}

func (e *Evidence) audit(ctx context.Context, c *Config) (audits, error) {
	tables := e.incrementals(c)
	verdicts, repairs := make([]incremental.Audit, len(tables)), make([]*incremental.Recommendation, len(tables))
	err := longrun.Each(ctx, len(tables), func(i int) {
		verdicts[i] = incremental.AuditOf(tables[i], c.Incremental)
		repairs[i] = e.repairOf(tables[i], verdicts[i], c)
	})
	all := audits{map[source.NodeID]incremental.Audit{}, map[source.NodeID]incremental.Recommendation{}}
	for i, t := range tables {
		all.verdicts[t.Node.ID] = verdicts[i]
		if repairs[i] != nil {
			all.repairs[t.Node.ID] = *repairs[i]
		}
	}
	return all, err
}

func (e *Evidence) repairOf(t incremental.Table, a incremental.Audit, c *Config) *incremental.Recommendation {
	if !a.NeedsRepair() {
		return nil
	}
	plain, ok := t.Unfiltered()
	if !ok {
		return nil
	}
	if _, wasProbed := e.Probes[t.Node.ID]; !wasProbed {
		plain.Key = probe.Prove(plain, t.KeyCounts[t.Node.Relation], c.Incremental)
	}
	return new(incremental.Recommend(plain, c.Incremental))
}

var gravestFirst = []incremental.Soundness{incremental.Drifts, incremental.MayDrift, incremental.Unknown, incremental.SoundAsAccepted, incremental.Sound}

func (a audits) rows() []incremental.Audit {
	rows := make([]incremental.Audit, 0, len(a.verdicts))
	for _, row := range a.verdicts {
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b incremental.Audit) int {
		return cmp.Or(cmp.Compare(slices.Index(gravestFirst, a.Verdict), slices.Index(gravestFirst, b.Verdict)), cmp.Compare(a.ID, b.ID))
	})
	return rows
}

// inDoubt returns the incremental models that are worth asking the warehouse about, the gravest first.
func (e *Evidence) inDoubt(c *Config, r *Report) []incremental.Table {
	rank := map[source.NodeID]int{}
	for i, a := range r.Audits {
		isSliced := e.Graph.Node(a.ID).Is(source.AsSliced) // no count bears on a fingerprint
		if !isSliced && (a.Verdict != incremental.Sound || a.NeedsRepair()) {
			rank[a.ID] = i + 1
		}
	}
	return inOrder(e.incrementals(c), rank)
}

// inOrder keeps the tables that have a rank, from 1.
func inOrder(tables []incremental.Table, rank map[source.NodeID]int) []incremental.Table {
	tables = slices.DeleteFunc(tables, func(t incremental.Table) bool { return rank[t.Node.ID] == 0 })
	slices.SortFunc(tables, func(a, b incremental.Table) int { return cmp.Compare(rank[a.Node.ID], rank[b.Node.ID]) })
	return tables
}

var readinessOf = map[incremental.Soundness]incremental.Readiness{incremental.Sound: incremental.Ready, incremental.SoundAsAccepted: incremental.Accepted, incremental.Drifts: incremental.Blocked}

// asRecommendation gives the audit of a rehearsed model the form in which Rehearse answers. Its template is that of a proven repair.
func (e *Evidence) asRecommendation(t incremental.Table, c *Config) incremental.Recommendation {
	a := incremental.AuditOf(t, c.Incremental)
	r := incremental.Recommendation{
		Model: a.Model, Strategy: a.Strategy, Readiness: cmp.Or(readinessOf[a.Verdict], incremental.Review), Key: t.Key,
		Hazards: a.Hazards, Premises: a.Premises, Rehearsal: a.Rehearsal, Notes: "It is incremental already, and its verdict is " + string(a.Verdict) + ".",
	}
	if plain, ok := t.Unfiltered(); ok && a.NeedsRepair() {
		if repair := incremental.Recommend(plain, c.Incremental); repair.Readiness == incremental.Ready {
			r.Template, r.Spec = repair.Template, repair.Spec
		}
	}
	return r
}
