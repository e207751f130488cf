package sqlbind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/source"
)

// source adds an entry of a FROM clause to its scope.
func (b *binder) source(s *scope, entry sqlast.Source) {
	pos := entry.Place().Pos
	if !b.spend(pos, stepsPerColumn) {
		return
	}
	switch entry := entry.(type) {
	case *sqlast.Table:
		b.table(s, entry)
	case *sqlast.Derived:
		visibleFromInside := s.outer
		if entry.Lateral {
			visibleFromInside = s
		}
		b.addInput(s, b.query(entry.Query, visibleFromInside), entry.Alias, pos)
	case *sqlast.Unnest:
		b.unnest(s, b.expr(s, entry.Value), entry.Alias.Name, entry.At)
	case *sqlast.TableFunction:
		b.tableFunction(s, entry)
	case *sqlast.Join:
		b.join(s, entry)
	case *sqlast.Renamed:
		b.addInput(s, b.allOf(s, entry.Source).rows, entry.Alias, pos)
	case *sqlast.Pivot:
		b.addInput(s, b.pivot(s, entry), entry.Alias, pos)
	case *sqlast.Unpivot:
		b.addInput(s, b.unpivot(s, entry), entry.Alias, pos)
	}
}

func (b *binder) addInput(s *scope, rows *Rows, alias sqlast.Alias, pos int32) *Input {
	input := s.rows.read(b.rename(rows, alias.Columns, pos), pos)
	if b.spend(pos, stepsPerColumn*len(input.Rows.Columns)/10) {
		s.columns = visibleColumns(s.columns, input)
	}
	if input.Rows.Open {
		s.open = append(s.open, input)
	}
	if alias.Name != "" {
		s.tables[alias.Name] = append(s.tables[alias.Name], input)
	}
	return input
}

func visibleColumns(list []visible, input *Input) []visible {
	list = slices.Grow(list, len(input.Rows.Columns))
	for _, column := range input.Rows.Columns {
		list = append(list, visible{name: column.Name, input: input, column: column})
	}
	return list
}

func (b *binder) table(s *scope, t *sqlast.Table) {
	if b.isSuperPath(s, t) {
		path := &sqlast.Name{Span: t.Span, Parts: t.Parts}
		b.unnest(s, b.name(s, path), cmp.Or(t.Alias.Name, path.Last()), "")
		return
	}
	input := b.addInput(s, b.tableRows(s, t), t.Alias, t.Pos)
	if t.Alias.Name != "" {
		return
	}
	for i := range t.Parts {
		qualifier := strings.Join(t.Parts[i:], ".")
		s.tables[qualifier] = append(s.tables[qualifier], input)
	}
}

// isSuperPath tells o.items, an array of the earlier input o, from the table items in the schema o.
func (b *binder) isSuperPath(s *scope, t *sqlast.Table) bool {
	if len(t.Parts) == 1 || b.model.parentNamed(RelationOf(t.Parts)) != nil {
		return false
	}
	inputs, _ := s.qualifier(t.Parts[:1])
	return inputs != nil || s.elements[t.Parts[0]]
}

// RelationOf reads the parts of a dotted name.
func RelationOf(parts []string) (name source.Relation) {
	for _, part := range parts {
		name = source.Relation{Database: name.Schema, Schema: name.Name, Name: part}
	}
	return name
}

func (b *binder) tableRows(s *scope, t *sqlast.Table) *Rows {
	name := RelationOf(t.Parts)
	if len(t.Parts) == 1 {
		if ephemeral := b.model.inlinedAs(name.Name); ephemeral != nil {
			return b.named(ephemeral, &source.Table{Relation: ephemeral.Node.Relation}, t.Pos)
		}
		if cte := s.cte(name.Name); cte != nil {
			return cte
		}
	}
	parent := b.model.parentNamed(name)
	if parent != nil {
		name = parent.Node.Relation
	} else {
		name = b.model.qualify(name)
	}
	return b.named(parent, b.model.catalog(name), t.Pos)
}

// named makes the rows of a relation. A model's own SQL tells its columns better than a catalog, which may be older.
func (b *binder) named(parent *Model, table *source.Table, pos int32) *Rows {
	rows := &Rows{Kind: Named, Model: b.model, Pos: pos, Table: table, Parent: parent}
	behind := rows.Behind()
	switch {
	case behind != nil && (!behind.Open || len(table.Columns) == 0):
		rows.Open = behind.Open
		for _, column := range behind.Columns {
			rows.add(column.Name, nil)
		}
	default:
		rows.Open = len(table.Columns) == 0
		for _, column := range table.Columns {
			rows.add(strings.ToLower(column.Name), nil)
		}
	}
	b.spend(pos, stepsPerColumn*len(rows.Columns))
	return rows
}

// unnest adds a row for each element of a value. The value is a condition too, as it decides which rows there are.
func (b *binder) unnest(s *scope, value *Expr, element, position string) {
	rows := &Rows{Kind: Selected, Model: b.model, Pos: value.Pos, Conditions: []*Expr{value}}
	rows.add(element, apply(sqlast.Index, value))
	if position != "" {
		rows.add(position, apply(sqlast.Index, value))
	}
	b.addInput(s, rows, sqlast.Alias{}, value.Pos)
	if s.elements == nil {
		s.elements = map[string]bool{}
	}
	s.elements[element] = true
}

func (b *binder) tableFunction(s *scope, f *sqlast.TableFunction) {
	value := b.expr(s, f.Call)
	rows := &Rows{Kind: Selected, Model: b.model, Pos: f.Pos, Conditions: []*Expr{value}}
	alias := sqlast.Alias{Name: cmp.Or(f.Alias.Name, f.Call.Name)}
	for _, name := range f.Alias.Columns {
		rows.add(name, value)
	}
	if f.Alias.Columns == nil {
		rows.add(alias.Name, value)
		rows.Open = true // the function may name its own columns
	}
	b.addInput(s, rows, alias, f.Pos)
}

// allOf binds "select * from entry" in a scope of its own.
func (b *binder) allOf(s *scope, entry sqlast.Source) *scope {
	inner := b.newScope(s.outer, entry.Place().Pos)
	b.source(inner, entry)
	b.addStar(inner, &sqlast.Star{Span: entry.Place()})
	return inner
}

// drop takes out of a scope's result the columns that a piece of syntax names.
func (s *scope) drop(syntax sqlast.Node) {
	for name := range sqlast.Within[*sqlast.Name](syntax) {
		s.rows.Columns = slices.DeleteFunc(s.rows.Columns, func(c *Column) bool { return c.Name == name.Last() })
	}
}

func (b *binder) pivot(outer *scope, pivot *sqlast.Pivot) *Rows {
	s := b.allOf(outer, pivot.Source)
	s.rows.use(Pivot, pivot.Pos)
	selector := b.expr(s, pivot.For)
	s.drop(pivot.For)
	for _, aggregate := range pivot.Aggregates {
		s.drop(aggregate)
	}
	for _, aggregate := range pivot.Aggregates {
		value := apply(sqlast.Row, b.expr(s, aggregate.Expr), selector)
		if !b.spend(pivot.Pos, stepsPerColumn*len(pivot.In)) {
			break
		}
		for _, member := range pivot.In {
			s.rows.add(pivotedName(member, aggregate), value)
		}
	}
	return s.rows
}

func pivotedName(member, aggregate *sqlast.Item) string {
	name := member.OutputName()
	if literal, ok := member.Expr.(*sqlast.Literal); ok && member.Alias == "" {
		name = strings.ToLower(strings.Trim(literal.Text, "'"))
	}
	if aggregate.Alias != "" {
		return name + "_" + aggregate.Alias
	}
	return name
}

func (b *binder) unpivot(outer *scope, unpivot *sqlast.Unpivot) *Rows {
	s := b.allOf(outer, unpivot.Source)
	s.rows.use(Unpivot, unpivot.Pos)
	var members []*Expr
	for _, member := range unpivot.In {
		members = append(members, b.expr(s, member.Expr))
		if b.err == nil {
			s.drop(member)
		}
	}
	s.rows.add(unpivot.Label, &Expr{Pos: unpivot.Pos, Syntax: &sqlast.Literal{Kind: sqlast.Keyword, Text: unpivot.Label}})
	s.rows.add(unpivot.Value, apply(sqlast.Array, members...))
	return s.rows
}
