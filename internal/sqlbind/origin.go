package sqlbind

import (
	"cmp"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/source"
)

// Origin is a column of a relation that an output column comes from.
type Origin struct {
	// Rows is the place where some model's SQL names the relation.
	Rows *Rows
	Name string
	// Computed says that the value is worked on along the way, and not merely passed on or renamed.
	Computed bool
	// Guessed says that the value may come from another column instead.
	Guessed bool
}

// Origins follows a column back to the relations that give its value. It goes on into the SQL of each
// model that through accepts. Columns that only filter, join or group rows are not origins.
func Origins(column *Column, through func(*source.Node) bool) []Origin {
	t := tracer{through: through, seen: map[visit]bool{}}
	t.column(column, path{})
	slices.SortFunc(t.found, func(a, b Origin) int {
		return cmp.Or(a.Rows.Table.Relation.Compare(b.Rows.Table.Relation), cmp.Compare(a.Name, b.Name))
	})
	var merged []Origin
	for _, origin := range t.found {
		if len(merged) == 0 || !merged[len(merged)-1].sameColumn(origin) {
			merged = append(merged, origin)
			continue
		}
		last := &merged[len(merged)-1]
		last.Computed = last.Computed || origin.Computed
		last.Guessed = last.Guessed && origin.Guessed
	}
	return merged
}

func (o Origin) sameColumn(other Origin) bool {
	return o.Name == other.Name && o.Rows.Table.Relation == other.Rows.Table.Relation
}

// path is what has happened to a value between the output and here.
type path struct{ computed, guessed bool }

type visit struct {
	column *Column
	path
}

type tracer struct {
	through func(*source.Node) bool
	seen    map[visit]bool
	found   []Origin
}

func (t *tracer) column(c *Column, p path) {
	if t.seen[visit{c, p}] {
		return
	}
	t.seen[visit{c, p}] = true
	if c.Value != nil {
		t.expr(c.Value, p)
		return
	}
	if behind := c.Behind(); behind != nil && t.through(c.Of.Parent.Node) {
		t.column(behind, p)
		return
	}
	t.found = append(t.found, Origin{c.Of, c.Name, p.computed, p.guessed})
}

func (t *tracer) expr(e *Expr, p path) {
	switch e.Kind {
	case Reference:
		t.column(e.Column, p)
	case Computed:
		p.computed = true
	case Guess:
		p.guessed = true
	case Branches:
	}
	for _, arg := range e.Args {
		t.expr(arg, p)
	}
	if e.Subquery != nil {
		for _, column := range e.Subquery.Columns {
			t.column(column, p)
		}
	}
}

// Behind returns the column of the model that a column of Named rows stands for, or nil.
func (c *Column) Behind() *Column {
	rows := c.Of.Behind()
	if rows == nil {
		return nil
	}
	return rows.Lookup(c.Name)
}

// Untyped reports whether the column is a bare string or NULL, passed on unchanged. Redshift gives that
// the type unknown, and can refuse to compare or convert it.
func (c *Column) Untyped() bool {
	for c.Value != nil && c.Value.Kind == Reference {
		c = c.Value.Column
	}
	if c.Value == nil {
		behind := c.Behind()
		return behind != nil && c.Of.Parent.Node.Inlined() && behind.Untyped()
	}
	literal, ok := c.Value.Syntax.(*sqlast.Literal)
	return ok && (literal.Kind == sqlast.String || literal.Kind == sqlast.Null)
}

// Grain returns the columns that hold the keys of the GROUP BY which gives the rows, or nil. A join after
// it is taken not to multiply them, so the answer is only a candidate for a key.
func (r *Rows) Grain() []*Column {
	switch {
	case r.Kind == Named && r.Behind() != nil:
		return mapAll(r.Behind().Grain(), func(c *Column) *Column { return r.Lookup(c.Name) })
	case r.Grouping != nil:
		keys := slices.DeleteFunc(slices.Clone(r.Grouping.Keys), isConstant)
		return mapAll(keys, r.columnWith)
	case r.Kind == Selected && len(r.Inputs) > 0:
		driving := r.Inputs[0]
		return mapAll(driving.Rows.Grain(), func(c *Column) *Column { return r.columnWith(reference(driving, c, r.Pos)) })
	}
	return nil
}

func isConstant(e *Expr) bool {
	_, isCast := e.Syntax.(*sqlast.Cast)
	_, isLiteral := e.Syntax.(*sqlast.Literal)
	return isLiteral || isCast && isConstant(e.Args[0])
}

func (r *Rows) columnWith(value *Expr) *Column {
	for _, column := range r.Columns {
		if Same(column.Value, value) {
			return column
		}
	}
	if value.Kind == Reference && slices.Contains(r.passed, value.Input) {
		return r.Lookup(value.Column.Name)
	}
	return nil
}

// mapAll returns the column for each element of a list, or nil if one has none.
func mapAll[T any](list []T, columnFor func(T) *Column) (columns []*Column) {
	for _, element := range list {
		column := columnFor(element)
		if column == nil {
			return nil
		}
		columns = append(columns, column)
	}
	return columns
}

// HardCoded returns the relations that the model's own SQL names, and that are not among its parents.
// SQL that cannot be parsed is searched as a logged text would be.
func (m *Model) HardCoded() (names []source.Relation) {
	add := func(name source.Relation) {
		if m.parentNamed(name) == nil {
			names = append(names, m.qualify(name))
		}
	}
	if _, err := m.Syntax(); err != nil {
		for _, read := range new(sqltext.Summarizer).Summarize(m.Node.SQL).Reads {
			add(source.Relation(read.Name))
		}
		return names
	}
	ctes := map[string]bool{}
	for node := range m.OwnNodes() {
		switch node := node.(type) {
		case *sqlast.CTE:
			ctes[node.Name] = true
		case *sqlast.Table:
			if len(node.Parts) > 1 || !ctes[node.Parts[0]] {
				add(RelationOf(node.Parts))
			}
		}
	}
	return names
}
