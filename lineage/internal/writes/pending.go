package writes

import (
	"context"
	"slices"
	"time"
	"unique"

	"github.com/matadvisor/matadvisor/internal/varint"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/steps"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// pendingBuild is a statement that computed some model into a table whose schema the log does not
// give. Each incremental run is one, and all are held until the log ends, so they are packed.
type pendingBuild struct {
	clue   unique.Handle[clue]
	label  *graph.Node
	packed []byte
}

// clue is what a statement itself says of the model that it built.
type clue struct {
	name redshiftquirks.WorkingName
	// commented and target are those of dbt's comment.
	commented graph.Node
	target    string
}

// postpone holds a statement that filled a temporary table, and reports whether it may be a build.
func (l *Log) postpone(w *write) bool {
	if w.working.Role == redshiftquirks.Final {
		isNamedAfterModel := w.commented != graph.None && (w.target.Name == "" || w.target.Name == l.graph.Nodes[w.commented].Relation.Name)
		if !isNamedAfterModel {
			return false // somebody's scratch table
		}
	}
	l.noteRun(w)
	b := l.builtBy(w, w.commented)
	if !b.inViews {
		b.scans, b.tree = nil, &steps.Tree{}
	}
	l.pending = append(l.pending, pendingBuild{unique.Make(clue{w.working, w.commented, w.Comment.Target}), w.label, b.pack()})
	return true
}

// noteRun keeps one text for each incremental model, for when the manifest does not show what a run sends.
func (l *Log) noteRun(w *write) {
	if w.commented == graph.None || !l.graph.Vertices[w.commented].Is(source.AsIncremental) || w.IsPartial() {
		return
	}
	n := &l.Nodes[w.commented]
	if w.Start.After(n.lastRunAt) || w.Start.Equal(n.lastRunAt) && w.Text > n.LastRun {
		n.LastRun, n.lastRunAt = w.Text, w.Start
	}
}

func (l *Log) settlePending(ctx context.Context) {
	var tree steps.Tree
	for i := 0; i < len(l.pending) && ctx.Err() == nil; i++ {
		p := &l.pending[i]
		b := p.unpack(&tree)
		switch node := l.decide(p.clue.Value(), &b); {
		case node == graph.None:
		case l.graph.Vertices[node].IsBuiltTable():
			l.addBuild(node, b)
		case l.graph.Vertices[node].IsInlined && b.Batch && b.inTables:
			l.addFormerBuild(node, b.Build, b.label)
		}
	}
	l.pending = nil
}

// decide finds a pending build's node: by the session's next write to a table of that name, or else by dbt's comment.
func (l *Log) decide(c clue, b *built) graph.Node {
	for _, d := range l.sessions.dmlAfter(b.session, b.Start, sessionSpan+b.Elapsed) {
		if d.relation == graph.None && c.name.Matches(d.name.Value()) {
			return graph.None
		}
		if d.relation != graph.None && c.name.Matches(l.graph.Relations[d.relation].Name.Name) {
			return l.graph.OwnerOf(d.relation)
		}
	}
	if isOurs, seen := l.isOurTarget[c.target]; seen && !isOurs {
		return graph.None
	}
	return c.commented
}

// The flags of a packed build.
const (
	hasRows = 1 << iota
	inViews
	inTables
)

func (b *built) pack() []byte {
	data := make([]byte, 0, 256)
	put := func(numbers ...int64) { data = varint.Append(data, numbers...) }
	var flags, rows int64
	if b.Rows != nil {
		flags, rows = hasRows, *b.Rows
	}
	if b.inViews {
		flags |= inViews
	}
	if b.inTables {
		flags |= inTables
	}
	put(flags, rows, b.Start.Unix(), int64(b.Start.Nanosecond()), int64(b.Elapsed), int64(b.Waits), b.RowsScanned, int64(b.SQL), b.session, int64(len(b.scans)))
	for _, scan := range b.scans {
		put(int64(scan.relation), int64(scan.took))
	}
	b.tree.Pack(put)
	return slices.Clone(data)
}

// unpack reuses the memory of a tree.
func (p *pendingBuild) unpack(tree *steps.Tree) built {
	data := varint.Reader(p.packed)
	next := data.Next
	flags, rows := next(), next()
	b := built{label: p.label, tree: tree, inViews: flags&inViews != 0, inTables: flags&inTables != 0}
	b.Batch = p.clue.Value().name.Role == redshiftquirks.Batch
	if flags&hasRows != 0 {
		b.Rows = &rows
	}
	b.Start = time.Unix(next(), next()).UTC()
	b.Elapsed = time.Duration(next())
	b.Waits = time.Duration(next())
	b.RowsScanned = next()
	b.SQL = uint64(next())
	b.session = next()
	b.scans = make([]scanTime, next())
	for i := range b.scans {
		b.scans[i] = scanTime{graph.Relation(next()), time.Duration(next())}
	}
	tree.Unpack(next)
	return b
}
