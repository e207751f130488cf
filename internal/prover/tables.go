package prover

import (
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// Tables gathers the evidence on each table model, but for its key and rehearsal.
func Tables(g *lineage.Graph, u *lineage.Usage) []Table {
	return Gather(g, u, func(n *source.Node) bool { return n.Is(source.AsTable) })
}

// Gather is Tables for the models that a function accepts, which may be tables, views or incremental models.
func Gather(g *lineage.Graph, u *lineage.Usage, accept func(*source.Node) bool) (tables []Table) {
	shared := newProject(g, u)
	for _, n := range g.Nodes() {
		if !accept(n) {
			continue
		}
		stored, usage := g.Table(n.Relation), u.Node(n.ID)
		t := Table{
			Node: *n, Columns: g.Columns(n), Bytes: stored.Bytes, Rows: stored.RowCount(), Builds: usage.Builds,
			CoveredDays: u.TableDays, ExternalDML: u.Relation(n.Relation).ExternalDML,
			Definition: shared.define(g.Parsed(n.ID)), Installed: g.Project().Installed(n),
		}
		if n.Inlined() && usage.Work != nil {
			t.Rows = new(int64(usage.Work.Rows))
		}
		for _, terminal := range g.Terminals(n.ID) {
			d := u.Relation(terminal).DML
			t.UpstreamDML.Deletes += d.Deletes
			t.UpstreamDML.Updates += d.Updates
			t.UpstreamDML.Merges += d.Merges
		}
		if n.Is(source.AsIncremental) {
			t.InputRows = inputRows(g, n)
		}
		sort, dist := usage.Layout(t.Columns)
		t.Dist = dist.Firm()
		if !sort.Thin() && scansSparedByReaders(u, n, sort) > scansSparedByRuns(g, u, n) {
			t.Sort = sort.Name
		}
		tables = append(tables, t)
	}
	return tables
}

func inputRows(g *lineage.Graph, n *source.Node) (sum int64) {
	for _, terminal := range g.Terminals(n.ID) {
		rows := g.Table(terminal).RowCount()
		if rows == nil {
			return 0
		}
		sum += *rows
	}
	return sum
}

// scansSparedByReaders counts the whole scans that a sort key on the readers' column would have spared them.
func scansSparedByReaders(u *lineage.Usage, n *source.Node, column lineage.ColumnUse) float64 {
	kept := 1.0
	scans, work := u.Relation(n.Relation), u.Node(n.ID).Work
	switch {
	case n.Inlined() && work != nil && work.Reads > 0:
		kept = work.Scans / work.Reads
	case scans.RowsIn > 0:
		kept = float64(scans.RowsOut) / float64(scans.RowsIn)
	}
	return float64(column.Statements) * (1 - kept)
}

// scansSparedByRuns counts the same for a sort key on the filter column. Each run of a table below can skip
// the old rows. So can each of the model's own runs, when it looks for the newest row.
func scansSparedByRuns(g *lineage.Graph, u *lineage.Usage, n *source.Node) float64 {
	builds := func(id source.NodeID) (count int64) {
		for _, b := range u.Node(id).Builds {
			if u.Windows.Views.Contains(b.Start) {
				count++
			}
		}
		return count
	}
	own := max(builds(n.ID), u.Node(n.ID).Recreations)
	var below int64
	for _, table := range g.DownstreamTables(n.ID) {
		below += builds(table.Node.ID)
		if n.Inlined() {
			own = max(own, builds(table.Node.ID))
		}
	}
	return float64(own + below)
}
