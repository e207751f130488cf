package prover

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// Definition is a model's compiled SQL, linked to that of its parents. It is parsed when first needed.
// One that [Tables] made also has the catalog and the log as evidence on the stored tables.
type Definition struct {
	model *sqlbind.Model
	*project
}

// Model returns the SQL.
func (d *Definition) Model() *sqlbind.Model { return d.model }

// project is what the models of one project share. Its graph and usage are empty for a model that stands alone.
type project struct {
	graph *lineage.Graph
	usage *lineage.Usage
	// readings holds the *audit.Reading of each incremental model, by its *sqlbind.Model.
	readings sync.Map
	// isQuiet says that the log is long enough, and shows loaders, so that it can show a table never to be written.
	isQuiet bool
}

// quietDays is the fewest covered days, with slack, in which a weekly load would have been seen.
const quietDays = 6

func newProject(g *lineage.Graph, u *lineage.Usage) *project {
	p := &project{graph: cmp.Or(g, &lineage.Graph{}), usage: cmp.Or(u, &lineage.Usage{})}
	isLoaded := func(n *source.Node) bool {
		return n.Kind == source.Source && len(p.usage.Relation(n.Relation).Writes) > 0
	}
	p.isQuiet = p.usage.TableDays >= quietDays && slices.ContainsFunc(p.graph.Nodes(), isLoaded)
	return p
}

// longestPause is the longest time in which the log shows none of some writes, or 0 if there are too few to tell.
func (p *project) longestPause(writes []time.Time) (longest time.Duration) {
	if len(writes) < 2 {
		return 0
	}
	last := p.usage.First
	for _, at := range writes {
		longest, last = max(longest, at.Sub(last)), at
	}
	return max(longest, p.usage.Last.Sub(last))
}

// NewDefinition links a node to the Definition of its parents.
func NewDefinition(n *source.Node, parents ...*Definition) *Definition {
	models := make([]*sqlbind.Model, len(parents))
	for i, parent := range parents {
		models[i] = parent.model
	}
	return newProject(nil, nil).define(sqlbind.NewModel(n, models, nil))
}

func (p *project) define(model *sqlbind.Model) *Definition {
	return &Definition{model, p}
}

// code reads the Jinja that writes the model's compiled SQL, that of its ephemerals included.
func (d *Definition) code() evidence.Code {
	var nodes []*source.Node
	for _, part := range d.model.WithEphemerals() {
		nodes = append(nodes, part.Node)
	}
	return evidence.CodeOf(nodes...)
}

// rowsOf gives the size of an input. That of a view is taken for that of its largest table.
func (p *project) rowsOf(scan *rel.Scan) (rows float64) {
	names := []source.Relation{scan.Table.Relation}
	if scan.Node != nil && scan.Node.Inlined() {
		names = p.graph.Terminals(scan.Node.ID)
	}
	for _, name := range names {
		if count := p.graph.Table(name).RowCount(); count != nil {
			rows = max(rows, float64(*count))
		}
	}
	return rows
}

// stored gathers the evidence on a table that the model reads, or on its own.
func (t *Table) stored(table *source.Table, node *source.Node, c incremental.Config) *evidence.Stored {
	d, declared := t.Definition, c.Declared[table.Relation]
	usage := d.usage.Relation(table.Relation)
	s := &evidence.Stored{
		Table: table, Node: cmp.Or(d.graph.Owner(table.Relation), node), Loads: len(usage.Writes), Overwrites: usage.Overwrites,
		Names: names(c), AppendOnly: declared.AppendOnly, Cursor: declared.Cursor, KeyCounts: t.KeyCounts[table.Relation],
		LongestPause: d.longestPause(usage.Writes), IsQuiet: d.isQuiet,
		IsOneUser: d.usage.Windows.Coverage.ShowsOneUser(),
	}
	if standsAlone := len(d.graph.Nodes()) == 0; standsAlone {
		updates := t.UpstreamDML.Updates + t.UpstreamDML.Merges
		s.Loads = int(t.UpstreamDML.Total())
		s.Overwrites = lineage.Overwrites{Deletes: t.UpstreamDML.Deletes, Updates: updates, UnreadUpdates: updates}
	}
	for _, count := range t.Cursors {
		if count.Relation == table.Relation {
			s.Counts = append(s.Counts, evidence.Count{Column: count.Column, Rows: count.Rows, Nulls: count.Nulls, Future: count.Future, LateSeconds: count.LateSeconds})
		}
	}
	return s
}

// own gathers the evidence on the model's own table.
func (t *Table) own(c incremental.Config) *evidence.Stored {
	s := t.stored(&source.Table{Relation: t.Node.Relation, Columns: t.Columns}, &t.Node, c)
	s.Node = &t.Node
	var starts []time.Time
	for _, b := range t.Builds {
		starts = append(starts, b.Start)
	}
	s.LongestPause = t.Definition.longestPause(starts)
	return s
}
