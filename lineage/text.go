package lineage

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"
	"unique"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// logged is a statement with what its text says.
type logged struct {
	source.Statement
	text    reading
	comment redshiftquirks.Comment
	// caller is a place in the reader's callers.
	caller            int32
	inViews, inTables bool
}

// reading is a text's summary with its names looked up in the graph. Statements can share its lists.
type reading struct {
	verb              sqltext.Verb
	temporary, broken bool
	// reads counts the relations in FROM clauses, known or not, and calls the calls of functions.
	reads, calls int32
	// target is nil when the text names none.
	target *sqltext.Name
	// newName is what a rename calls the target.
	newName string
	// names holds the relations read that the graph may know, and uses the distinct predicates on them.
	names []named
	uses  []use
}

// named is a relation that a statement's text leads to.
type named struct {
	node, relation int32
	// alias is the place, among the text's reads, of the first to have this one's alias, or none.
	alias int32
	// bare marks a name without a schema. relation is then only the first of those that have it.
	bare bool
}

// use is a predicate on a column of the reads that have an alias, or of any when that is none.
type use struct {
	column unique.Handle[string]
	alias  int32
	join   bool
}

// So many batches are under way at once, each for so many of the statements yielded, in the windows
// or not. No segment is kept beyond its batch.
const batches, batchSize = 8, 256

// readAll calls add for each statement in a window, one at a time and in order. Reading texts
// changes no tally, so it runs beside add, on another processor.
func (r *reader) readAll(ctx context.Context, log iter.Seq2[source.Statement, error], add func(*logged)) error {
	free, full := make(chan []logged, batches), make(chan []logged, batches)
	for range batches {
		free <- nil
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	defer close(full)
	wg.Go(func() {
		for batch := range full {
			for i := 0; i < len(batch) && ctx.Err() == nil; i++ {
				add(&batch[i])
			}
			free <- batch[:0]
		}
	})
	batch, yielded := <-free, 0
	for s, err := range log {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if inViews, inTables := r.windows.Views.Contains(s.Start), r.windows.Tables.Contains(s.Start); inViews || inTables {
			batch = slices.Grow(batch, 1)[:len(batch)+1]
			next := &batch[len(batch)-1]
			next.Statement, next.inViews, next.inTables = s, inViews, inTables
			r.prepare(next)
		}
		if yielded++; yielded%batchSize == 0 {
			full <- batch
			batch = <-free
		}
	}
	full <- batch
	return nil
}

type reader struct {
	*Graph
	windows Windows
	// first and last are the extremes of the starts read.
	first, last time.Time
	callers     []caller
	places      map[caller]int32

	memo     sqltext.Memo[reading]
	comments map[string]redshiftquirks.Comment
	// The lists that the memo keeps are stored apart from those that pass.
	kept, passing struct {
		names slab[named]
		uses  slab[use]
	}
	names []named
	uses  []use
}

func newReader(g *Graph, w Windows) *reader {
	return &reader{Graph: g, windows: w, places: map[caller]int32{}, comments: map[string]redshiftquirks.Comment{}}
}

// maxText is how much of a statement is read: sixteen times what sys_query_history holds. Matching
// its predicates to its aliases takes time by the square of their number.
const maxText = 1 << 16

func (r *reader) prepare(s *logged) {
	if r.first.IsZero() || s.Start.Before(r.first) {
		r.first = s.Start
	}
	if s.Start.After(r.last) {
		r.last = s.Start
	}
	who := caller{s.User, s.Application}
	place, known := r.places[who]
	if !known {
		place, r.callers = int32(len(r.callers)), append(r.callers, who)
		r.places[who] = place
	}
	s.caller = place
	if s.comment = r.commentOf(s.Text); len(s.Text) > maxText {
		s.Text, s.TextCut = s.Text[:maxText], true
	}
	s.text = r.memo.Get(s.Database, s.Text, func(sum *sqltext.Summary, kept bool) reading { return r.read(sum, s.Database, kept) })
}

func (r *reader) read(sum *sqltext.Summary, database string, kept bool) reading {
	out := reading{verb: sum.Verb, temporary: sum.Temporary, broken: sum.Broken, reads: int32(len(sum.Reads)), calls: int32(sum.Calls)}
	if t := sum.Target; t != (sqltext.Name{}) {
		out.target = &sqltext.Name{Database: strings.Clone(t.Database), Schema: strings.Clone(t.Schema), Name: strings.Clone(t.Name)}
	}
	out.newName = strings.Clone(sum.NewName)
	alias := func(name string) int32 {
		return int32(slices.IndexFunc(sum.Reads, func(ref sqltext.Reference) bool { return name != "" && ref.Alias == name }))
	}
	r.names, r.uses = r.names[:0], r.uses[:0]
	for _, ref := range sum.Reads {
		if id := r.find(source.Relation{Database: cmp.Or(ref.Database, database), Schema: ref.Schema, Name: ref.Name.Name}); id != none {
			r.names = append(r.names, named{r.owners[id], id, alias(ref.Alias), ref.Schema == ""})
		}
	}
	for i, p := range sum.Predicates {
		if of := alias(p.Qualifier); (of != none || p.Qualifier == "") && !slices.Contains(sum.Predicates[:i], p) {
			r.uses = append(r.uses, use{unique.Make(p.Column), of, p.Join})
		}
	}
	store := &r.passing
	if kept {
		store = &r.kept
	}
	out.names, out.uses = store.names.clone(r.names), store.uses.clone(r.uses)
	return out
}

// find returns the relation of a name whose database may be unknown or, without a schema, the first that has the name.
func (g *Graph) find(name source.Relation) int32 {
	if name.Database != "" && name.Schema != "" {
		return g.relationNamed(name)
	}
	for _, id := range g.byName[name.Name] {
		if name.Schema == "" || g.relations[id].name.Schema == name.Schema {
			return id
		}
	}
	return none
}

// maxComments bounds the memo of dbt's comments, which each run repeats.
const maxComments = 20_000

func (r *reader) commentOf(text string) redshiftquirks.Comment {
	if strings.HasPrefix(text, "/*") {
		lead := text[:strings.Index(text[:min(len(text), 512)], "*/")+2]
		if c, ok := r.comments[lead]; ok {
			return c
		}
		if c, ok := redshiftquirks.ParseComment(lead); ok {
			if len(r.comments) < maxComments {
				r.comments[strings.Clone(lead)] = c
			}
			return c
		}
	}
	c, _ := redshiftquirks.ParseComment(text)
	return c
}
