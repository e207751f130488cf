package lineage

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Attribute reads a log once, and returns each node's usage. It keeps sums and a few bytes a
// statement, all in integers, so that the order of the statements does not matter.
func Attribute(g *Graph, log iter.Seq2[source.Statement, error], w Windows) (*Usage, error) {
	return AttributeContext(context.Background(), g, log, w)
}

// AttributeContext is Attribute that stops, with the context's error, when the context ends.
func AttributeContext(ctx context.Context, g *Graph, log iter.Seq2[source.Statement, error], w Windows) (*Usage, error) {
	a := &attribution{
		Graph: g, usage: &Usage{Windows: w}, perNode: make([]nodeTally, len(g.vertices)), perRelation: make([]RelationUsage, len(g.relations)),
		reads: make([]readTally, len(g.vertices)), scanned: make([]scanTally, len(g.relations)), current: statement{places: make([]int32, len(g.relations))},
		perClass: make([]classTally, len(g.classes)), failures: map[Failure]int64{},
		profiles: map[uint64]*profile{}, targets: map[string]bool{}, writes: writeLog{clues: map[clue]*clue{}, names: map[string]int32{}},
	}
	r := newReader(g, w)
	if err := r.readAll(ctx, log, a.add); err != nil {
		return nil, err
	}
	a.usage.Statements, a.usage.First, a.usage.Last, a.usage.timeline.callers = a.number, r.first, r.last, r.callers
	if err := a.finish(ctx); err != nil {
		return nil, err
	}
	return a.usage, nil
}

type attribution struct {
	*Graph
	usage       *Usage
	perNode     []nodeTally
	reads       []readTally
	perRelation []RelationUsage
	scanned     []scanTally
	perClass    []classTally
	failures    map[Failure]int64
	profiles    map[uint64]*profile
	store       profileStore
	columnLists slab[columnTally]
	columnNames slab[unique.Handle[string]]
	rates       rateSamples
	writes      writeLog
	// targets says of each dbt target whether it was seen to build the manifest's relations, or only others.
	targets map[string]bool
	// strangers holds the first few names, in order, that the manifest lacks.
	strangers   []source.Relation
	anyKnown    bool
	unconfirmed int64

	// number counts the statements up to the current one.
	number    int64
	current   statement
	recent    [1 << 13]knownName
	splitter  splitter
	claimants []claimant
	kept      []int32
}

type nodeTally struct {
	NodeUsage
	scans map[string]*buildScans
}

// readTally is the part of a node's usage that most statements add to.
type readTally struct {
	// stamp is the number of the last statement that was confirmed for the node.
	stamp int64
	// whole counts the SELECTs that name this view alone, and so confirm all that is inlined in it.
	whole, confirmed int64
	// lastRead is in microseconds.
	lastRead int64
	columns  []columnTally
}

// scanTally is the part of a relation's usage that most statements add to.
type scanTally struct {
	scans, rowsIn, rowsOut, broadcasts int64
	time                               time.Duration
	// lastRead is in microseconds. met says that any statement scanned the table.
	lastRead int64
	met      bool
	// columns holds the catalog's, once a statement has asked.
	columns []unique.Handle[string]
}

type classTally struct {
	selects, bytes int64
	time           time.Duration
}

// statement is what is known of the one being read.
type statement struct {
	*logged
	span  *span
	trace trace
	// scanned holds each known table that a step scanned. places gives, by relation, one more than its place there.
	scanned []scan
	places  []int32
	// written is the first relation that a step wrote, with its rows if they were inserted.
	written source.Relation
	rows    *int64
	// batch is the working name of a dbt batch that the statement scanned.
	batch   string
	named   []named
	roots   []root
	classes []anchor
}

func (a *attribution) add(next *logged) {
	s, u := &a.current, a.usage
	s.logged = next
	a.number++
	start := s.Start.UnixMicro()
	s.span = u.timeline.spans.add(span{start + min(s.Queued, s.Elapsed).Microseconds(), start + s.Elapsed.Microseconds(), none, s.caller})
	a.readSteps()
	a.readNames()
	if s.Status != source.Success {
		if known, ok := redshiftquirks.ExplainError(s.Error); ok && s.Status == source.Failed {
			a.failures[Failure{Code: known.Code, Node: source.NodeID(s.comment.NodeID)}]++
		}
		a.label()
		return
	}
	builds := a.readWrite()
	if !builds && s.span.node == none {
		a.label()
	}
	a.readUse(builds)
}

// relationOf finds a step's table, or returns none.
func (a *attribution) relationOf(name source.Relation) int32 {
	if id := a.relationNamed(name); id != none || name.Schema == "" || !redshiftquirks.IsCutTableName(name.Database, name.Schema, name.Name) {
		return id
	}
	return a.byPrefix(name, func(alias string) bool { return strings.HasPrefix(alias+"__dbt_tmp", name.Name) })
}

// byPrefix finds the one relation of a schema that matches a cut name. Of several, dbt's comment may tell.
func (a *attribution) byPrefix(name source.Relation, matches func(alias string) bool) int32 {
	found, count := int32(none), 0
	for id, r := range a.relations {
		if r.name.Database == name.Database && r.name.Schema == name.Schema && matches(r.name.Name) {
			if r.node != none && string(a.nodes[r.node].ID) == a.current.comment.NodeID {
				return int32(id)
			}
			found, count = int32(id), count+1
		}
	}
	if count != 1 {
		return none
	}
	return found
}

func (a *attribution) meet(name source.Relation, id int32) {
	if a.anyKnown || id != none && a.relations[id].node != none {
		a.anyKnown = true
	} else if name.Schema != "" {
		a.strangers = addExample(a.strangers, name)
	}
}

// maxExamples is how many names a warning shows from each side.
const maxExamples = 3

// addExample keeps the first names by sort order, so that the order of statements does not matter.
func addExample(examples []source.Relation, name source.Relation) []source.Relation {
	if i, found := slices.BinarySearchFunc(examples, name, source.Relation.Compare); !found && i < maxExamples {
		return slices.Insert(examples, i, name)[:min(len(examples)+1, maxExamples)]
	}
	return examples
}

func (a *attribution) finish(ctx context.Context) error {
	u, w := a.usage, a.usage.Windows
	u.ViewDays, u.TableDays = max(w.Coverage.Days(w.Views), 1), max(w.Coverage.Days(w.Tables), 1)
	// A stage that the context stops leaves its work half done.
	for _, stage := range []func(context.Context){a.settleWrites, a.settleReads, a.sumDownstreamBuilds, a.estimateWork} {
		if stage(ctx); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	a.settleColumns()
	u.Nodes, u.Relations, u.timeline.nodes = map[source.NodeID]*NodeUsage{}, map[source.Relation]*RelationUsage{}, a.nodes
	for i, r := range a.relations {
		u.Relations[r.name] = &a.perRelation[i]
	}
	times := make([]time.Duration, len(a.nodes))
	for _, chunk := range u.timeline.spans {
		for _, s := range chunk {
			d := time.Duration(s.end-s.start) * time.Microsecond
			if u.Elapsed += d; s.node != none {
				u.Matched += d
				times[s.node] += d
			}
		}
	}
	for i, n := range a.nodes {
		u.Nodes[n.ID], a.perNode[i].Time = &a.perNode[i].NodeUsage, times[i]
		a.perNode[i].scans = nil
	}
	for _, f := range slices.SortedFunc(maps.Keys(a.failures), func(a, b Failure) int { return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Node, b.Node)) }) {
		u.Failures = append(u.Failures, Failure{f.Code, f.Node, a.failures[f]})
	}
	a.warn()
	u.timeline.close()
	return nil
}

func (a *attribution) warn() {
	u := a.usage
	warn := func(code source.Code, format string, args ...any) {
		u.Warnings = append(u.Warnings, source.Warnf(code, format, args...))
	}
	// Development and production read the same sources, so those alone are no match.
	var expected []source.Relation
	modelMet := false
	for i, v := range a.vertices {
		if t := &a.perNode[i]; v.Kind == source.Model && v.relation != none {
			expected = append(expected, v.Relation)
			modelMet = modelMet || len(t.Builds) > 0 || t.Recreations > 0 || t.ConfirmedSelects > 0 || a.scanned[v.relation].met
		}
	}
	slices.SortFunc(expected, source.Relation.Compare)
	if others := a.writes.elsewhere; !modelMet && len(others) > 0 {
		warn(source.LogMismatch, "dbt's builds in the log wrote none of the manifest's relations: the log has %v, the manifest %v. Use the manifest of the production target.", others, expected[:min(len(expected), maxExamples)])
	} else if !modelMet && !a.anyKnown && len(a.strangers) > 0 {
		warn(source.LogMismatch, "the log matches none of the manifest's relations: the log has %v, the manifest %v. Use the manifest of the production target.", a.strangers, expected[:min(len(expected), maxExamples)])
	}
	if a.unconfirmed > 0 {
		warn(source.UnconfirmedReads, "%d statements have cut or absent text, so their views were inferred from scans alone. They count in savings, but not in the low bounds.", a.unconfirmed)
	}
	if u.Rates.Assumed && len(a.profiles) > 0 {
		warn(source.AssumedRates, "the log lacks plain scans or plain copies, so the cost of reading and writing a row is rough and the bounds are wide.")
	}
}
