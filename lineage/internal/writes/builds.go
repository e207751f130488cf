package writes

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/steps"
)

// Build is a statement that computed a model's SQL.
type Build struct {
	Start       time.Time
	Elapsed     time.Duration
	Rows        *int64
	Batch       bool
	Waits       time.Duration
	RowsScanned int64
	SQL         uint64
}

// built is all that a build adds to its node.
type built struct {
	Build
	session           int64
	label             *graph.Node
	inViews, inTables bool
	// scans is in order of relation. It and tree are only needed in the window of views.
	scans []scanTime
	tree  *steps.Tree
}

type scanTime struct {
	relation graph.Relation
	took     time.Duration
}

// buildScans sums the builds of one table that scanned the same tables.
type buildScans struct {
	count int64
	scans []scanTime
}

func (l *Log) builtBy(w *write, node graph.Node) built {
	b := built{
		Build:   Build{Start: w.Start, Elapsed: w.Elapsed, Rows: w.Rows, Waits: w.Elapsed - w.Running()},
		session: w.Session, label: w.label, inViews: w.InViews, inTables: w.InTables, tree: &w.Tree,
	}
	b.SQL = l.fingerprintOf(w.Text, node)
	b.scans = make([]scanTime, len(w.Scans))
	for i, scan := range w.Scans {
		b.scans[i] = scanTime{scan.Relation, scan.Time}
		if node == graph.None || scan.Relation != l.graph.Vertices[node].Stored {
			b.RowsScanned += scan.RowsIn
		}
	}
	slices.SortFunc(b.scans, func(x, y scanTime) int { return cmp.Compare(x.relation, y.relation) })
	return b
}

// fingerprintOf remembers each node's last text, as most builds send it again.
func (l *Log) fingerprintOf(text string, node graph.Node) uint64 {
	switch {
	case text == "":
		return 0
	case node == graph.None:
		return l.texts.Fingerprint(text)
	}
	last := &l.Nodes[node].lastBuild
	if last.text != text {
		last.text, last.fingerprint = text, l.texts.Fingerprint(text)
	}
	return last.fingerprint
}

// addFormerBuild notes a build of a model that the manifest now has as a view.
func (l *Log) addFormerBuild(node graph.Node, b Build, label *graph.Node) {
	*label = node
	l.Nodes[node].FormerBuilds = append(l.Nodes[node].FormerBuilds, Build{Start: b.Start, Batch: b.Batch})
}

func (l *Log) addBuild(node graph.Node, b built) {
	*b.label = node
	l.sessions.builds = append(l.sessions.builds, sessionBuild{b.session, b.Start.UnixMicro(), node})
	sum := &l.Nodes[node]
	if b.inTables {
		sum.Builds = append(sum.Builds, b.Build)
	}
	if b.inTables && !b.Batch {
		table := &l.Tables[l.graph.Vertices[node].Stored]
		table.Ends = append(table.Ends, b.Start.Add(b.Elapsed))
	}
	if b.inViews {
		l.onBuild(node, b.tree)
		sum.addScans(b.scans)
	}
}

func (n *NodeWrites) addScans(scans []scanTime) {
	tables := make([]graph.Relation, len(scans))
	for i, scan := range scans {
		tables[i] = scan.relation
	}
	key := graph.Key(tables)
	sum := n.scans[key]
	if sum == nil {
		if n.scans == nil {
			n.scans = map[string]*buildScans{}
		}
		n.scans[key] = &buildScans{1, scans}
		return
	}
	sum.count++
	for i, scan := range scans {
		sum.scans[i].took += scan.took
	}
}

// Decide judges the builds that had to wait for the rest of their session. It sets the last labels, and
// makes the last calls of onBuild.
func (l *Log) Decide(ctx context.Context) {
	l.sessions.sortDML()
	if ctx.Err() == nil {
		l.settlePending(ctx)
		l.settleSlicedSteps()
	}
}

// Settle completes the sums after Decide. If the context ends, either leaves them half done.
func (l *Log) Settle(ctx context.Context) {
	slices.SortFunc(l.sessions.builds, sessionBuild.compare)
	l.settleDML(ctx)
	l.settleUpserts()
	for i := 0; i < len(l.Nodes) && ctx.Err() == nil; i++ {
		slices.SortFunc(l.Nodes[i].Builds, compareBuilds)
		slices.SortFunc(l.Nodes[i].RecreatedAt, time.Time.Compare)
		slices.SortFunc(l.Nodes[i].SlicedRuns, time.Time.Compare)
		l.shareScans(graph.Node(i))
	}
	for i := 0; i < len(l.Tables) && ctx.Err() == nil; i++ {
		slices.SortFunc(l.Tables[i].Ends, time.Time.Compare)
	}
}

func compareBuilds(x, y Build) int {
	rows := func(b Build) int64 {
		if b.Rows == nil {
			return 0
		}
		return *b.Rows
	}
	return cmp.Or(x.Start.Compare(y.Start), cmp.Compare(x.Elapsed, y.Elapsed), cmp.Compare(rows(x), rows(y)), cmp.Compare(x.Waits, y.Waits))
}

// shareScans gives each view above a table the mean time that the table's builds spend scanning that view's terminals.
func (l *Log) shareScans(table graph.Node) {
	groups := l.Nodes[table].scans
	if len(groups) == 0 {
		return
	}
	l.graph.Walk(table, graph.Up, func(view graph.Node, _ int) {
		v := &l.graph.Vertices[view]
		if !v.IsInlined {
			return
		}
		var builds int64
		var total time.Duration
		for _, group := range groups {
			if took, scanned := group.timeIn(v.Terminals); scanned {
				builds += group.count
				total += took
			}
		}
		if builds > 0 {
			l.Nodes[view].DownstreamBuildSeconds += total.Seconds() / float64(builds)
		}
	})
}

func (b *buildScans) timeIn(tables []graph.Relation) (took time.Duration, scannedAny bool) {
	for _, scan := range b.scans {
		if _, ok := slices.BinarySearch(tables, scan.relation); ok {
			took += scan.took
			scannedAny = true
		}
	}
	return took, scannedAny
}
