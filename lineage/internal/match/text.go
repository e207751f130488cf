// Package match tells which models a statement read, from its text and its scans, and sums those reads.
package match

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Logged is a statement with what its text says.
type Logged struct {
	source.Statement
	// Says is shared by statements that differ only in their numbers.
	Says    *Reading
	Comment redshiftquirks.Comment
	// InViews and InTables say which of the two windows it started in.
	InViews, InTables bool
}

// Reading is a text's summary, with its names looked up in the graph. What every statement needs comes first.
type Reading struct {
	Verb                              sqltext.Verb
	Temporary, Broken, CallsProcedure bool
	// defines says that the text gives a query to a handle, and runs that it runs the handle's query.
	defines, runs bool
	// Reads counts the relations in FROM clauses, known or not. The other counts are as in sqltext.Summary.
	Reads, Calls, DearCalls, Aggregates, Windows int32
	// names holds the relations read that the graph may know, and uses the distinct predicates on them.
	names []Named
	uses  []use
	// Most texts have so few of either that they fit here, and need no memory of their own.
	fewNames [2]Named
	fewUses  [2]use

	Target source.Relation
	// NewName is what a rename calls the Target, and handle the name of a cursor or a prepared statement.
	NewName, handle string
	// Others holds the table that an append empties, or what is added to a datashare. A whole schema has no Name.
	Others []source.Relation
}

// Named is a relation that a statement's text leads to. Its Node is None if the project lacks it.
type Named struct {
	Node     graph.Node
	Relation graph.Relation
	// alias is the place, among the text's reads, of the first to have this one's alias, or noAlias.
	alias int32
	// isBare marks a name without a schema. Relation is then only the first of those that have it.
	isBare bool
	// isModel says that dbt builds it, and isTable that it is known to be no view.
	isModel, isTable bool
}

func named(g *graph.Graph, id graph.Relation) Named {
	node := g.OwnerOf(id)
	return Named{Node: node, Relation: id, isModel: g.IsModel(node), isTable: g.IsTable(id)}
}

const noAlias = -1

// use is a predicate on a column of the reads that have an alias, or of any.
type use struct {
	column unique.Handle[string]
	alias  int32
	isJoin bool
}

// MaxText is how much of a statement is read: sixteen times what sys_query_history holds. Matching
// its predicates to its aliases takes time by the square of their number.
const MaxText = 1 << 16

// maxComments bounds the memo of dbt's comments, which each run repeats.
const maxComments = 20_000

// Reader reads texts. It changes no sum, so it can run beside a Matcher.
type Reader struct {
	graph    *graph.Graph
	memo     sqltext.Memo[*Reading]
	comments map[string]redshiftquirks.Comment
}

// NewReader makes a Reader for one goroutine.
func NewReader(g *graph.Graph) *Reader {
	return &Reader{graph: g, comments: map[string]redshiftquirks.Comment{}}
}

// Read sets what a statement's text says.
func (r *Reader) Read(s *Logged) {
	s.Comment = r.commentOf(s.Text)
	if len(s.Text) > MaxText {
		s.Text, s.TextCut = s.Text[:MaxText], true
	}
	s.Says = r.memo.Get(s.Database, s.Text, func(sum *sqltext.Summary) *Reading { return r.reading(sum, s.Database) })
}

// reading copies each string that it keeps, so as not to hold on to the text.
func (r *Reader) reading(sum *sqltext.Summary, database string) *Reading {
	target := sum.Target
	out := &Reading{
		Verb: sum.Verb, Temporary: sum.Temporary, Broken: sum.Broken, CallsProcedure: sum.CallsProcedure,
		Reads: int32(len(sum.Reads)), Calls: int32(sum.Calls), DearCalls: int32(sum.DearCalls),
		Aggregates: int32(sum.Aggregates), Windows: int32(sum.Windows),
		defines: sum.Defines != "", runs: sum.Runs != "", handle: strings.Clone(cmp.Or(sum.Defines, sum.Runs)),
		Target:  source.Relation{Database: strings.Clone(target.Database), Schema: strings.Clone(target.Schema), Name: strings.Clone(target.Name)},
		NewName: strings.Clone(sum.NewName),
	}
	for _, other := range sum.Others {
		out.Others = append(out.Others, source.Relation{Database: strings.Clone(other.Database), Schema: strings.Clone(other.Schema), Name: strings.Clone(other.Name)})
	}
	out.names, out.uses = out.fewNames[:0], out.fewUses[:0]
	aliasOf := func(name string) int32 {
		return int32(slices.IndexFunc(sum.Reads, func(ref sqltext.Reference) bool { return name != "" && ref.Alias == name }))
	}
	for _, ref := range sum.Reads {
		id := r.find(source.Relation{Database: cmp.Or(ref.Database, database), Schema: ref.Schema, Name: ref.Name.Name})
		if id != graph.None {
			n := named(r.graph, id)
			n.alias, n.isBare = aliasOf(ref.Alias), ref.Schema == ""
			out.names = append(out.names, n)
		}
	}
	for i, p := range sum.Predicates {
		alias := aliasOf(p.Qualifier)
		isOfARead := alias != noAlias || p.Qualifier == ""
		if isOfARead && !slices.Contains(sum.Predicates[:i], p) {
			out.uses = append(out.uses, use{unique.Make(p.Column), alias, p.Join})
		}
	}
	return out
}

// find returns the relation of a name whose database may be unknown or, without a schema, the first that has the name.
func (r *Reader) find(name source.Relation) graph.Relation {
	if name.Database != "" && name.Schema != "" {
		return r.graph.Named(name)
	}
	for _, id := range r.graph.Namesakes(name.Name) {
		if name.Schema == "" || r.graph.Relations[id].Name.Schema == name.Schema {
			return id
		}
	}
	return graph.None
}

func (r *Reader) commentOf(text string) redshiftquirks.Comment {
	const longestRemembered = 512
	if strings.HasPrefix(text, "/*") {
		lead := text[:strings.Index(text[:min(len(text), longestRemembered)], "*/")+len("*/")]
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
