package lineage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/parallel"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/work"
	"github.com/matadvisor/matadvisor/source"
)

// result turns the settled sums into the public records.
func (a *attribution) result(ctx context.Context, sums *timeSums) (*Usage, error) {
	u, w := a.usage, a.usage.Windows
	u.ViewDays = max(w.Coverage.Days(w.Views), 1)
	u.TableDays = max(w.Coverage.Days(w.Tables), 1)
	rates := a.work.Rates
	u.Rates = Rates{Read: Range(rates.Read), Write: Range(rates.Write), Overhead: rates.Overhead, Assumed: rates.Assumed}

	u.timeline.busy = sums.busy
	usages := make([]*NodeUsage, len(sums.byNode))
	err := parallel.Each(ctx, len(usages), func(i int) { usages[i] = a.nodeUsage(graph.Node(i), &sums.byNode[i]) })
	if err != nil {
		return nil, err
	}
	u.Nodes = make(map[source.NodeID]*NodeUsage, len(usages))
	for i, n := range a.graph.Nodes {
		u.Nodes[n.ID] = usages[i]
		u.Matched += sums.byNode[i].time
	}
	u.settleSince(a.graph.Nodes)
	u.Elapsed = u.Matched + sums.unmatched

	u.Relations = make(map[source.Relation]*RelationUsage, len(a.graph.Relations))
	for i := range a.graph.Relations {
		u.Relations[a.graph.Relations[i].Name] = a.relationUsage(graph.Relation(i))
	}
	byCodeAndNode := func(x, y Failure) int { return cmp.Or(cmp.Compare(x.Code, y.Code), cmp.Compare(x.Node, y.Node)) }
	for _, f := range slices.SortedFunc(maps.Keys(a.failures), byCodeAndNode) {
		u.Failures = append(u.Failures, Failure{f.Code, f.Node, a.failures[f]})
	}
	u.Warnings = a.warnings()
	return u, nil
}

func (a *attribution) nodeUsage(node graph.Node, sums *nodeSums) *NodeUsage {
	reads, writes := &a.reads.Nodes[node], &a.writes.Nodes[node]
	u := &NodeUsage{
		ConfirmedSelects: reads.Confirmed, DownstreamBuildSeconds: writes.DownstreamBuildSeconds, Time: sums.time,
		Days: sums.publicDays(), Readers: sums.publicReaders(a.usage.timeline.callers.values),
		Recreations: int64(len(writes.RecreatedAt)), RecreatedAt: writes.RecreatedAt,
		SlicedRuns: writes.SlicedRuns, LastRun: writes.LastRun, SameSQL: writes.SameSQL, OtherSQL: writes.OtherSQL, Work: publicWork(a.work.Nodes[node]),
	}
	a.steps.extrapolate(node, u.Work)
	if class := a.graph.Vertices[node].Class; class != graph.None {
		sum := a.reads.Classes[class]
		u.Selects, u.ScanTime, u.ScanBytes = sum.Selects, sum.Time, sum.Bytes
	}
	if reads.LastRead > 0 {
		u.LastRead = time.UnixMicro(reads.LastRead).UTC()
	}
	if n := a.graph.Nodes[node]; n.Kind == source.Model {
		u.Phases = phasesOf(n, writes, reads.LastComputed)
	}
	u.Builds = slices.Grow(u.Builds, len(writes.Builds))
	for _, b := range writes.Builds {
		u.Builds = append(u.Builds, Build(b))
	}
	writes.Builds = nil // there can be millions
	for _, c := range reads.Columns {
		u.Columns = append(u.Columns, ColumnUse{c.Name.Value(), c.IsJoin, c.Statements, c.Time})
	}
	return u
}

func publicWork(w *work.Work) *Work {
	if w == nil {
		return nil
	}
	return &Work{
		Seconds: w.Seconds, Rows: w.Rows, ScanSeconds: w.ScanSeconds, ReadSeconds: w.ReadSeconds, Shares: w.Shares,
		Direct: Range(w.Direct), Reads: w.Reads, Scans: w.Scans, Unconfirmed: w.Unconfirmed, Doubtful: w.Doubtful,
	}
}

func (a *attribution) relationUsage(id graph.Relation) *RelationUsage {
	reads, writes := &a.reads.Tables[id], &a.writes.Tables[id]
	all := a.steps.scaleUp
	return &RelationUsage{
		Scans: all(reads.Scans), ScanTime: time.Duration(all(int64(reads.Time))), RowsIn: all(reads.RowsIn), RowsOut: all(reads.RowsOut), Broadcasts: all(reads.Broadcasts),
		DML: DML(writes.DML), ExternalDML: DML(writes.ExternalDML), ExternalWriters: writes.ExternalWriters,
		Overwrites:   Overwrites(writes.Overwrites),
		SmallInserts: writes.SmallInserts, Refreshes: writes.Refreshes, RefreshTime: writes.RefreshTime, Writes: writes.Ends,
		RowsWritten: writes.RowsWritten, ColumnAdded: writes.ColumnAdded, IsShared: writes.IsShared,
	}
}
