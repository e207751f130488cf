package lineage

import (
	"cmp"
	"context"
	"iter"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/match"
	"github.com/matadvisor/matadvisor/lineage/internal/work"
	"github.com/matadvisor/matadvisor/lineage/internal/writes"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// AttributeContext reads a log once, and returns each node's usage. It keeps sums and a few bytes a
// statement, all in integers, so that the order of the statements does not matter.
func AttributeContext(ctx context.Context, g *Graph, log iter.Seq2[source.Statement, error], w Windows) (*Usage, error) {
	a := newAttribution(&g.inner, w)
	if err := a.readAll(ctx, log); err != nil {
		return nil, err
	}
	for logged := range a.cursors.Joined() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		a.add(logged)
	}
	return a.settle(ctx)
}

// settle completes the sums once the log has ended. A stage that the context stops leaves its work half done.
func (a *attribution) settle(ctx context.Context) (*Usage, error) {
	var others sync.WaitGroup
	others.Go(func() { a.reads.Settle(ctx) })
	a.writes.Decide(ctx) // the work and the timeline need all builds
	others.Go(func() { a.writes.Settle(ctx) })
	others.Go(func() { a.work.Settle(ctx) })
	sums, err := a.usage.timeline.sum(ctx, a.usage.Last)
	others.Wait()
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return a.result(ctx, sums)
}

// attribution hands each statement to the sums that it belongs in.
type attribution struct {
	graph    *graph.Graph
	usage    *Usage
	matcher  *match.Matcher
	cursors  match.Cursors
	reads    *match.Reads
	writes   *writes.Log
	work     *work.Ledger
	failures map[Failure]int64
	steps    stepCount
}

func newAttribution(g *graph.Graph, w Windows) *attribution {
	a := &attribution{graph: g, usage: &Usage{Windows: w, Tests: map[source.NodeID]TestUsage{}, timeline: newTimeline(g)}, matcher: match.NewMatcher(g), work: work.NewLedger(g), failures: map[Failure]int64{}}
	a.steps.byView = make([]timeSplit, len(g.Vertices))
	a.reads = match.NewReads(a.matcher)
	a.writes = writes.New(g, a.matcher, a.work.AddBuild)
	return a
}

// At most 8 batches of 512 statements are in flight. More would only give the garbage collector more to trace.
const batches, batchSize = 8, 512

// readAll reads the texts on one processor, and adds the statements on another.
func (a *attribution) readAll(ctx context.Context, log iter.Seq2[source.Statement, error]) error {
	free, full := make(chan []match.Logged, batches), make(chan []match.Logged, batches)
	for range batches {
		free <- make([]match.Logged, 0, batchSize)
	}
	var adding errgroup.Group
	adding.Go(func() error {
		for batch := range full {
			if ctx.Err() == nil {
				a.addBatch(batch)
			}
			free <- batch[:0]
		}
		return ctx.Err()
	})
	err := a.readTexts(ctx, log, free, full)
	return cmp.Or(err, adding.Wait())
}

func (a *attribution) readTexts(ctx context.Context, log iter.Seq2[source.Statement, error], free <-chan []match.Logged, full chan<- []match.Logged) error {
	defer close(full)
	reader, windows := match.NewReader(a.graph), a.usage.Windows
	batch := <-free
	for s, err := range log {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		inViews, inTables := windows.Views.Contains(s.Start), windows.Tables.Contains(s.Start)
		if !inViews && !inTables {
			continue
		}
		batch = batch[:len(batch)+1]
		logged := &batch[len(batch)-1]
		logged.Statement, logged.InViews, logged.InTables = s, inViews, inTables
		reader.Read(logged)
		if len(batch) == batchSize {
			full <- batch
			batch = <-free
		}
	}
	full <- batch
	return nil
}

func (a *attribution) addBatch(batch []match.Logged) {
	for i := range batch {
		if logged := &batch[i]; !a.cursors.Hold(logged) {
			a.add(logged)
		}
	}
}

func (a *attribution) add(logged *match.Logged) {
	a.usage.count(logged.Start)
	if logged.Says.CallsProcedure && len(logged.Segments) == 0 {
		return // its time is that of the statements inside it, which are logged too
	}
	if strings.HasPrefix(logged.Comment.NodeID, "test.") {
		a.addTest(logged)
	}
	timeline := &a.usage.timeline
	timeline.write(logged, a.addToSums(logged, timeline.open()))
}

// addToSums sets the node that the statement's time belongs to, now or when the log has ended.
func (a *attribution) addToSums(logged *match.Logged, node *graph.Node) label {
	l := label{partner: graph.None}
	if logged.Says.Verb == sqltext.Upkeep {
		return l
	}
	s := a.matcher.Match(logged)
	a.reads.Meet(s)
	if s.Status != source.Success {
		a.addFailure(s)
		*node, l.role = a.matcher.Costliest(), roleOfReader(s)
		return l
	}
	builds := a.writes.Add(s, node)
	if builds || *node != graph.None || a.writes.AddToSlicedRun(s, node) {
		l.role = Building
	} else {
		*node = a.matcher.Costliest()
		l.partner, l.role = a.matcher.Partner(*node), roleOfReader(s)
	}
	if ran := a.reads.Add(s, builds); ran {
		a.steps.count(s)
		a.work.AddRead(s)
	}
	return l
}

// roleOfReader tells the role of a statement that built no model.
func roleOfReader(s *match.Statement) Role {
	isPartOfRun := s.Comment.NodeID != "" && len(s.Segments) == 0
	switch {
	case strings.HasPrefix(s.Comment.NodeID, "test."):
		return Testing
	case isPartOfRun || s.Status != source.Success || s.Says.Verb == sqltext.CreateView:
		return OtherWork
	}
	return Reading
}

func (u *Usage) count(start time.Time) {
	u.Statements++
	if u.First.IsZero() || start.Before(u.First) {
		u.First = start
	}
	if start.After(u.Last) {
		u.Last = start
	}
}

func (a *attribution) addFailure(s *match.Statement) {
	if known, ok := redshiftquirks.ExplainError(s.Error); ok && s.Status == source.Failed {
		a.failures[Failure{Code: known.Code, Node: source.NodeID(s.Comment.NodeID)}]++
	}
}
