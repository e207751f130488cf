package incremental

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/source"
)

// maxPerKind is how many models a row names for one kind of hazard.
const maxPerKind = 3

// Definition is a model's compiled SQL, linked to that of its parents. It is parsed when first needed.
type Definition struct {
	node    *source.Node
	parents []*Definition
	query   func() *sqltext.Query
	// rewrites returns the table, this one or one above it, whose rebuild can change old rows, or nil.
	rewrites func() *source.Node
}

// NewDefinition links a node to the Definition of its parents.
func NewDefinition(n *source.Node, parents ...*Definition) *Definition {
	c := &Definition{node: n, parents: parents, query: sync.OnceValue(func() *sqltext.Query { return sqltext.Parse(n.SQL) })}
	c.rewrites = sync.OnceValue(func() *source.Node {
		found := c.inspect("", false)
		if found.above == nil && worst(found.hazards) != Note {
			return n
		}
		return found.above
	})
	return c
}

// Hazards reads the SQL alone, with its views and ephemerals, for a run that filters on this column of its output.
func (c *Definition) Hazards(filterColumn string) []Hazard {
	return c.inspect(filterColumn, false).hazards
}

// inspection is one reading of a model and what is inlined in it.
type inspection struct {
	hazards []Hazard
	// carriers holds, for each block that the filter column passes through, the expression that gives it.
	carriers map[*sqltext.Block]sqltext.Item
	// bucket is the unit to which the filter column is truncated; grouped says that it is in an aggregate's grain.
	bucket  string
	grouped bool
	updated bool
	above   *source.Node
	counts  map[source.Code]int
}

// inspect reads the code. With updated, rows are taken to change after they arrive.
func (c *Definition) inspect(filter string, updated bool) *inspection {
	in := &inspection{carriers: map[*sqltext.Block]sqltext.Item{}, updated: updated, counts: map[source.Code]int{}}
	if filter != "" {
		in.follow(c, c.query().Output, strings.ToLower(filter))
	}
	seen := map[*Definition]bool{c: true}
	for queue := []*Definition{c}; len(queue) > 0; queue = queue[1:] {
		in.read(queue[0])
		for _, p := range queue[0].parents {
			if seen[p] {
				continue
			}
			if seen[p] = true; p.node.Inlined() {
				queue = append(queue, p)
			} else if p.node.Is(source.AsTable) && in.above == nil {
				in.above = p.rewrites()
			}
		}
	}
	if in.above != nil {
		in.hazards = append(in.hazards, newHazard("upstream_rebuild", in.above, 0))
	}
	return in
}

func (in *inspection) add(code source.Code, c *Definition, at sqltext.Token) {
	if in.counts[code] >= maxPerKind || slices.ContainsFunc(in.hazards, func(h Hazard) bool { return h.Code == code && h.Model == c.node.ID }) {
		return
	}
	line := 0
	if at.Kind != 0 {
		line = sqltext.Line(c.node.SQL, at)
	}
	in.counts[code]++
	in.hazards = append(in.hazards, newHazard(code, c.node, line))
}

// inlinedAs returns the ephemeral parent, at any depth, that a common table expression stands for.
func (c *Definition) inlinedAs(cte string) *Definition {
	name, ok := sqltext.Ephemeral(cte)
	seen := map[*Definition]bool{}
	for queue := []*Definition{c}; ok && len(queue) > 0; queue = queue[1:] {
		for _, p := range queue[0].parents {
			if !p.node.Is(source.AsEphemeral) || p.node.SQL == "" || seen[p] {
				continue
			}
			if strings.EqualFold(p.node.Name, name) || p.node.Relation.Name == name {
				return p
			}
			seen[p], queue = true, append(queue, p)
		}
	}
	return nil
}

// behind returns the SQL that a FROM entry stands for, if we have it.
func (c *Definition) behind(src sqltext.Source) (*Definition, []*sqltext.Block) {
	if p := c.inlinedAs(src.Name.Name); p != nil {
		return p, p.query().Output
	}
	if src.Blocks != nil {
		return c, src.Blocks
	}
	for _, p := range c.parents {
		if r := p.node.Relation; p.node.Inlined() && r.Name == src.Name.Name && (src.Name.Schema == "" || r.Schema == src.Name.Schema) {
			return p, p.query().Output
		}
	}
	return c, nil
}

// follow traces an output column down through the blocks that pass it on, or compute it from one column.
func (in *inspection) follow(c *Definition, blocks []*sqltext.Block, name string) {
	position := -1
	for i, b := range blocks {
		if _, seen := in.carriers[b]; seen {
			continue
		}
		at := slices.IndexFunc(b.Items, func(item sqltext.Item) bool { return item.Name == name })
		hasStar := slices.ContainsFunc(b.Items, func(item sqltext.Item) bool { return item.Star })
		if i == 0 && !hasStar {
			position = at
		} else if position >= 0 && position < len(b.Items) && !hasStar { // a UNION matches by position
			at = position
		}
		column := sqltext.Name{Name: name}
		switch {
		case at >= 0:
			item := b.Items[at]
			in.carriers[b] = item
			in.noteOrigin(c, item.Expr)
			columns := slices.Compact(item.Expr.Columns())
			if _, folds := item.Expr.Aggregate(); len(columns) != 1 || folds {
				continue
			}
			column = columns[0]
		case hasStar:
			in.carriers[b] = sqltext.Item{Name: name, Expr: sqltext.Tokens{{Text: name, Kind: sqltext.Word}}}
		default:
			continue
		}
		for _, src := range b.From {
			if column.Schema == "" || column.Schema == src.Alias {
				code, inner := c.behind(src)
				in.follow(code, inner, column.Name)
			}
		}
	}
}

func (in *inspection) noteOrigin(c *Definition, expr sqltext.Tokens) {
	for i, t := range expr {
		if expr.Volatility(i) == sqltext.Clock {
			in.add("build_time_filter", c, t)
		}
	}
	if in.bucket == "" && expr.At(0).Is("date_trunc") && sqltext.IsDatePart(expr.At(2)) {
		in.bucket = strings.ToLower(strings.Trim(expr[2].Text, "'"))
	}
}

func (in *inspection) read(c *Definition) {
	q := c.query()
	if !sqltext.Readable(c.node.SQL) {
		in.add("unchecked_sql", c, sqltext.Token{})
		return
	}
	if q.Unreadable {
		in.add("unreadable_sql", c, sqltext.Token{})
		in.volatile(c, q.Tokens, "clock")
		for _, w := range q.Tokens.Windows() {
			in.add("window", c, w.Call.At(0))
		}
	}
	for _, op := range q.Operators {
		switch {
		case c.inlinedAs(op.Within) != nil:
		case op.Is("union"):
			in.add("union", c, op.Token)
		case op.IsAny("except", "intersect", "minus"):
			in.add("set_difference", c, op.Token)
		default:
			in.add("limit", c, op.Token)
		}
	}
	for _, b := range q.Blocks {
		if c.inlinedAs(b.Within) == nil {
			in.grain(c, b)
			in.joins(c, b)
			in.conditions(c, b)
		}
	}
}

// grain finds windows and aggregates. One is confined to a side of the cutoff when all the rows that
// it combines have the same filter value.
func (in *inspection) grain(c *Definition, b *sqltext.Block) {
	item, carries := in.carriers[b]
	_, folded := item.Expr.Aggregate()
	inGrain := carries && !folded && len(item.Expr.Windows()) == 0
	if at, ok := b.Aggregates(); ok && inGrain && len(b.Group) > 0 && !slices.ContainsFunc(b.Group, func(t sqltext.Token) bool { return t.IsAny("rollup", "cube", "grouping") }) {
		in.grouped = true
		in.add("bucketed_aggregate", c, at)
	} else if ok {
		in.add("aggregate", c, at)
	}
	if b.Distinct && !inGrain && !b.Nested {
		in.add("aggregate", c, b.Select)
	}
	key := item.Expr.Key()
	isFilter := func(expr sqltext.Tokens) bool {
		if len(expr) == 1 && len(b.From) == 1 && len(item.Expr) == 3 && item.Expr[1].Is(".") {
			return expr[0].Text == item.Expr[2].Text
		}
		return len(expr) == len(item.Expr) && expr.Key() == key
	}
	for _, w := range b.Own.Windows() {
		if inGrain && slices.ContainsFunc(w.Partition, isFilter) {
			in.add("bucketed_aggregate", c, w.Call.At(0))
		} else {
			in.add("window", c, w.Call.At(0))
		}
	}
}

func (in *inspection) joins(c *Definition, b *sqltext.Block) {
	if b.Negated {
		in.add("anti_join", c, b.Select)
	} else if b.Nested && len(b.From) > 0 {
		in.add("join", c, b.Select)
	}
	aliases, testedForNull := map[string]bool{}, map[string]bool{}
	for i, t := range b.Where {
		if t.IsName() && b.Where.At(i+1).Is(".") && b.Where.At(i+3).Is("is") && b.Where.At(i+4).Is("null") {
			testedForNull[t.Text] = true
		}
	}
	for i, src := range b.From {
		if src.Recursive {
			in.add("recursive_cte", c, src.At)
		}
		unnests := src.Name.Schema != "" && aliases[src.Name.Schema]
		if src.Alias != src.Name.Name {
			aliases[src.Alias] = true
		}
		if i == 0 || unnests {
			continue
		}
		// The first entry gives the rows. Joining a look-up table twice is only two joins.
		if first := b.From[0]; src.Name.Name != "" && src.Name == first.Name {
			in.add("self_join", c, src.At)
		}
		if src.Outer && testedForNull[src.Alias] {
			in.add("anti_join", c, src.At)
		}
		in.add("join", c, src.At)
	}
}

var mutableName = regexp.MustCompile(`(^|_)(deleted|active|archived|cancell?ed|current|status|state|valid_to)($|_)`)

func (in *inspection) conditions(c *Definition, b *sqltext.Block) {
	conditions := slices.Clone(b.Where)
	for _, src := range b.From {
		conditions = append(conditions, src.On...)
	}
	in.volatile(c, conditions, "rolling_window")
	in.volatile(c, slices.DeleteFunc(slices.Clone(b.Own), func(t sqltext.Token) bool {
		return len(b.Where) > 0 && t.Pos >= b.Where[0].Pos && t.Pos <= b.Where[len(b.Where)-1].Pos
	}), "clock")
	for _, column := range b.Where.Columns() {
		if in.updated || mutableName.MatchString(column.Name) {
			in.add("mutable_filter", c, b.Where[0])
		}
	}
}

func (in *inspection) volatile(c *Definition, ts sqltext.Tokens, clock source.Code) {
	for i, t := range ts {
		switch ts.Volatility(i) {
		case sqltext.Clock:
			in.add(clock, c, t)
		case sqltext.Random:
			in.add("random", c, t)
		case sqltext.CurrentUser:
			in.add("current_user", c, t)
		case sqltext.Stable:
		}
	}
}

var columnMacros = regexp.MustCompile(`\{[{%][^}]*\b(get_column_values|get_columns_in_relation|run_query|dbt_utils\.(star|pivot|union_relations))\s*\(`)

func generatesColumns(template string) bool { return columnMacros.MatchString(template) }
