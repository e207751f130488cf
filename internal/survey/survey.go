// Package survey gathers the evidence on each model, runs the proofs and the audit over it, and asks a warehouse for more.
package survey

import (
	"context"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/parallel"
	"github.com/matadvisor/matadvisor/internal/prober"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/source"
)

// Survey is a project with all that is known of its models.
type Survey struct {
	Graph     *lineage.Graph
	Usage     *lineage.Usage
	KeyCounts []source.KeyCount
	// Probes holds what the warehouse has answered about each model.
	Probes   map[source.NodeID]Probed
	Config   incremental.Config
	Excluded map[source.NodeID]bool
	// Production is set for a branch. It is the project whose runs the log holds.
	Production *lineage.Graph
}

// Probed is the warehouse's answer about one model.
type Probed struct {
	Key       incremental.Key
	Columns   []source.Column
	Rehearsal *incremental.Rehearsal
	Cursors   []incremental.CursorCount
}

// Views returns what each view's score depends on.
func (s *Survey) Views(ctx context.Context) ([]materialization.View, error) {
	nodes := slices.DeleteFunc(slices.Clone(s.Graph.Nodes()), func(n *source.Node) bool { return !n.Inlined() || s.Excluded[n.ID] })
	views := make([]materialization.View, len(nodes))
	return views, parallel.Each(ctx, len(nodes), func(i int) {
		n, usage := nodes[i], s.Usage.Node(nodes[i].ID)
		views[i] = materialization.View{
			Model: lineage.ModelOf(n), Materialized: n.Materialized, Selects: usage.Selects, ConfirmedSelects: usage.ConfirmedSelects,
			ScanTime: usage.ScanTime, ScanBytes: usage.ScanBytes, DownstreamBuildSeconds: usage.DownstreamBuildSeconds,
		}
		if tables := s.Graph.DownstreamTables(n.ID); len(tables) > 0 {
			views[i].DownstreamTables, views[i].MinHops = len(tables), tables[0].Hops
		}
	})
}

func (s *Survey) counts() map[source.Relation][]source.KeyCount {
	counts := map[source.Relation][]source.KeyCount{}
	for _, k := range s.KeyCounts {
		if !k.Unique() || !s.isOutdated(k) {
			counts[k.Relation] = append(counts[k.Relation], k)
		}
	}
	return counts
}

// isOutdated reports whether a test of the table's keys has failed, and the count is not known to be newer.
// The rows that failed the test may repeat under any other key too.
func (s *Survey) isOutdated(k source.KeyCount) bool {
	n := s.Graph.Owner(k.Relation)
	hasFailed := n != nil && slices.ContainsFunc(n.Keys, func(key source.DeclaredKey) bool { return key.Refuted })
	testedAt := s.Graph.Project().TestedAt
	return hasFailed && (testedAt.IsZero() || !k.CountedOn.After(testedAt))
}

// Tables returns each advised model that could become incremental, with its key.
func (s *Survey) Tables() []prover.Table {
	// A view has no row counts, so only the loads can show how many of its rows change.
	showsLoads := s.showsLoads()
	tables := prover.Gather(s.Graph, s.Usage, func(n *source.Node) bool {
		isCostlyView := n.Is(source.AsView) && s.Usage.Node(n.ID).Work != nil && !s.Graph.OnlyRenames(n.ID)
		return !s.Excluded[n.ID] && (n.Is(source.AsTable) || isCostlyView && showsLoads)
	})
	s.addProbes(tables)
	return tables
}

// addProbes gives each table what counts and probes have shown of it.
func (s *Survey) addProbes(tables []prover.Table) {
	counts := s.counts()
	for i := range tables {
		t := &tables[i]
		t.KeyCounts = counts
		if probed, ok := s.Probes[t.Node.ID]; ok {
			t.Key, t.Columns = probed.Key, probed.Columns
			t.Rehearsal, t.Cursors = probed.Rehearsal, probed.Cursors
		} else {
			t.Key = prober.Prove(*t, counts[t.Node.Relation], s.Config)
		}
	}
}

// showsLoads reports whether the log holds a write to some source.
func (s *Survey) showsLoads() bool {
	return slices.ContainsFunc(s.Graph.Nodes(), func(n *source.Node) bool {
		return n.Kind == source.Source && len(s.Usage.Relation(n.Relation).Writes) > 0
	})
}

// Configs finds the incremental config of each of some tables.
func (s *Survey) Configs(ctx context.Context, tables []prover.Table) (map[source.NodeID]incremental.Recommendation, error) {
	rows := make([]incremental.Recommendation, len(tables))
	err := parallel.Each(ctx, len(tables), func(i int) { rows[i] = prover.Recommend(tables[i], s.Config) })
	configs := make(map[source.NodeID]incremental.Recommendation, len(rows))
	for _, row := range rows {
		configs[row.ID] = row
	}
	return configs, err
}

// Keys judges the unique_key of each incremental model that has one.
func (s *Survey) Keys() map[source.NodeID]incremental.Key {
	keys, counts := map[source.NodeID]incremental.Key{}, s.counts()
	for _, n := range s.Graph.Nodes() {
		if n.Is(source.AsIncremental) && len(n.Config.UniqueKey) > 0 {
			keys[n.ID] = prober.ProveColumns(prover.Table{Node: *n, Columns: s.Graph.Columns(n)}, counts[n.Relation], n.Config.UniqueKey)
		}
	}
	return keys
}

// WithoutViews leaves out the views that could become incremental.
func WithoutViews(models []prover.Table) []prover.Table {
	return slices.DeleteFunc(slices.Clone(models), func(t prover.Table) bool { return t.Node.Inlined() })
}
