package sqlbind

import (
	"slices"
	"strconv"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqlast"
)

func (b *binder) selectRows(block *sqlast.Select, outer *scope) *Rows {
	s := b.newScope(outer, block.Pos)
	s.windows = block.Windows
	s.hasLevel = block.Hierarchy != nil
	for _, source := range block.From {
		b.source(s, source)
	}
	for _, item := range block.Items {
		b.item(s, item)
	}
	rows := s.rows
	rows.Columns = slices.DeleteFunc(rows.Columns, func(c *Column) bool {
		return b.spend(block.Pos, len(block.Exclude)) && slices.Contains(block.Exclude, c.Name)
	})
	b.where(s, block.Where)
	rows.Grouping = b.grouping(s, block)
	having := b.exprs(s, conjuncts(block.Having)...)
	rows.Conditions, rows.Having = append(rows.Conditions, having...), len(having)
	qualifying := b.exprs(s, conjuncts(block.Qualify)...)
	rows.Conditions, rows.Qualifying = append(rows.Conditions, qualifying...), len(qualifying)
	rows.Distinct = block.Distinct
	if block.DistinctOn != nil {
		rows.use(DistinctOn, block.Pos)
		rows.DistinctOn = b.distinctKeys(s, block.DistinctOn)
	}
	if block.Top != nil {
		rows.use(Limit, block.Top.Pos)
		rows.Unbound = append(rows.Unbound, block.Top.Counts...)
	}
	if block.Hierarchy != nil {
		rows.use(ConnectBy, block.Hierarchy.Pos)
		rows.Unbound = slices.Concat(rows.Unbound, conjuncts(block.Hierarchy.StartWith), conjuncts(block.Hierarchy.ConnectBy))
	}
	return rows
}

// distinctKeys binds the keys of DISTINCT ON, where a name of the select list comes before a stored column.
func (b *binder) distinctKeys(s *scope, keys []sqlast.Expr) (bound []*Expr) {
	for _, key := range keys {
		name, isName := key.(*sqlast.Name)
		if isName && len(name.Parts) == 1 && s.rows.known(name.Last()) != nil {
			bound = append(bound, s.rows.known(name.Last()).Value)
		} else {
			bound = append(bound, b.groupingKey(s, key))
		}
	}
	return bound
}

func (b *binder) item(s *scope, item *sqlast.Item) {
	star, isStar := item.Expr.(*sqlast.Star)
	if isStar {
		b.addStar(s, star)
		return
	}
	column := s.rows.add(item.OutputName(), b.expr(s, item.Expr))
	if item.Alias != "" {
		s.aliases[item.Alias] = column
	}
}

func (b *binder) addStar(s *scope, star *sqlast.Star) {
	columns, open := b.expand(s, star)
	for _, column := range columns {
		s.rows.add(column.name, column.value(star.Pos))
	}
	for _, input := range open {
		s.rows.pass(input)
	}
	starred := s.rows.Inputs
	if star.Qualifier != nil {
		starred, _ = s.qualifier(star.Qualifier)
	}
	if b.spend(star.Pos, len(starred)) {
		s.rows.Starred = append(s.rows.Starred, starred...)
	}
}

// expand returns the known columns that a star stands for, and the inputs that have unknown ones.
func (b *binder) expand(s *scope, star *sqlast.Star) (columns []visible, open []*Input) {
	if star.Qualifier == nil {
		if len(s.rows.Inputs) == 0 {
			b.fail(star.Pos, "* needs a FROM clause")
		}
		columns, open = s.columns, s.open
	} else {
		inputs, length := s.qualifier(star.Qualifier)
		if length != len(star.Qualifier) {
			b.fail(star.Pos, "no input is named %s", strings.Join(star.Qualifier, "."))
			return nil, nil
		}
		columns = visibleColumns(nil, inputs[0])
		if inputs[0].Rows.Open {
			open = inputs[:1]
		}
	}
	if !b.spend(star.Pos, stepsPerColumn*(len(columns)+len(open))) {
		return nil, nil
	}
	return columns, open
}

// where binds a WHERE clause. A part that marks a column with (+) is the condition of an outer join.
func (b *binder) where(s *scope, condition sqlast.Expr) {
	joins := map[*Input]*OuterJoin{}
	for _, part := range conjuncts(condition) {
		bound := b.expr(s, part)
		optional := b.markedInput(s, part)
		if optional == nil {
			s.rows.Conditions = append(s.rows.Conditions, bound)
			continue
		}
		if joins[optional] == nil {
			joins[optional] = &OuterJoin{Pos: optional.Pos, IsMarked: true, Simple: true}
			optional.Outer = append(optional.Outer, joins[optional])
		}
		joins[optional].On = append(joins[optional].On, bound)
	}
}

// markedInput returns the input whose columns a condition marks with (+), or nil.
func (b *binder) markedInput(s *scope, condition sqlast.Expr) (marked *Input) {
	for name := range sqlast.Within[*sqlast.Name](condition) {
		if !name.Optional {
			continue
		}
		input := b.name(s, name).Input
		isOneOfOurs := b.spend(name.Pos, len(s.rows.Inputs)) && slices.Contains(s.rows.Inputs, input)
		if !isOneOfOurs || marked != nil && marked != input {
			b.fail(name.Pos, "(+) must mark the columns of one table of this FROM clause")
			return nil
		}
		marked = input
	}
	return marked
}

func (b *binder) grouping(s *scope, block *sqlast.Select) *Grouping {
	at, folds := block.Folds()
	if !folds {
		return nil
	}
	g := &Grouping{Pos: at.Pos}
	switch clause := block.GroupBy; {
	case clause == nil:
	case clause.All:
		g.Keys = unfoldedValues(s.rows.Columns)
	default:
		for _, key := range clause.Keys {
			g.Keys = append(g.Keys, b.groupingKey(s, key))
		}
		if clause.Sets {
			s.rows.use(GroupingSets, clause.Pos)
		}
	}
	return g
}

func (b *binder) groupingKey(s *scope, key sqlast.Expr) *Expr {
	switch key := key.(type) {
	case *sqlast.Literal:
		if position, err := strconv.Atoi(key.Text); err == nil {
			return b.valueAt(s.rows, position, key.Pos)
		}
	case *sqlast.Name:
		// Were there a stored column of this name too, the aliased value would not be grouped, and the query would fail.
		alias := s.aliases[key.Last()]
		if alias != nil && len(key.Parts) == 1 && b.knownColumns(s.columns, key.Last(), key.Pos) == nil {
			return alias.Value
		}
	}
	return b.expr(s, key)
}

func (b *binder) valueAt(rows *Rows, position int, pos int32) *Expr {
	switch {
	case rows.Open:
	case position < 1 || position > len(rows.Columns):
		b.fail(pos, "the select list has no position %d", position)
	default:
		return rows.Columns[position-1].Value
	}
	return &Expr{Kind: Guess, Pos: pos}
}

// unfoldedValues returns the keys of GROUP BY ALL: the values that hold no aggregate and no window.
func unfoldedValues(columns []*Column) (keys []*Expr) {
	folded := map[*Column]bool{}
	var holdsFold func(*Expr) bool
	holdsFold = func(e *Expr) bool {
		call, isCall := e.Syntax.(*sqlast.Call)
		return isCall && (call.Folds() || call.Over != nil) || folded[e.Column] || slices.ContainsFunc(e.Args, holdsFold)
	}
	for _, column := range columns {
		if holdsFold(column.Value) {
			folded[column] = true
		} else {
			keys = append(keys, column.Value)
		}
	}
	return keys
}
