package sqlast

import "github.com/matadvisor/matadvisor/internal/sqltext"

// joins reads a source with all that is joined to it.
func (p *parser) joins() Source {
	defer p.ascend()
	if !p.descend() {
		return &Table{}
	}
	start := p.pos()
	source := p.source()
	for p.seesJoin() {
		join := p.join(source)
		join.Span = p.since(start)
		source = join
	}
	return source
}

func (p *parser) seesJoin() bool {
	return p.peek().IsAny("join", "inner", "left", "right", "full", "cross", "natural")
}

var outerJoins = map[string]JoinKind{"left": LeftJoin, "right": RightJoin, "full": FullJoin}

func (p *parser) join(left Source) *Join {
	join := &Join{Left: left}
	if p.accept("cross", "join") {
		join.Right = p.source()
		return join
	}
	join.Natural = p.accept("natural")
	if p.peek().IsAny("left", "right", "full") {
		join.Kind = outerJoins[p.next().Text]
		p.accept("outer")
	} else {
		p.accept("inner")
	}
	p.expect("join")
	if join.Natural {
		join.Right = p.source()
		return join
	}
	// In "a join b join c on x on y" the right side is itself a join.
	join.Right = p.joins()
	if p.accept("using") {
		join.Using = enclosedList(p, p.name)
		return join
	}
	p.expect("on")
	join.On = p.expr()
	return join
}

// source reads one entry, with any PIVOT or UNPIVOT that follows it.
func (p *parser) source() Source {
	start := p.pos()
	source := p.plainSource()
	for {
		switch {
		case p.accept("pivot"):
			source = p.pivot(start, source)
		case p.accept("unpivot"):
			source = p.unpivot(start, source)
		default:
			return source
		}
	}
}

func (p *parser) plainSource() Source {
	start := p.pos()
	lateral := p.accept("lateral")
	switch {
	case p.seesEnclosedQuery():
		derived := &Derived{Lateral: lateral, Query: p.enclosedQuery(), Alias: p.alias()}
		derived.Span = p.since(start)
		return derived
	case p.accept("("):
		inner := p.joins()
		p.expect(")")
		alias := p.alias()
		if alias.Name == "" {
			return inner
		}
		return &Renamed{p.since(start), inner, alias}
	case p.sees("unpivot") && p.ahead(1).IsName():
		p.next()
		return p.unnest(start, p.postfix())
	}
	return p.namedSource(start)
}

func (p *parser) namedSource(start int32) Source {
	name := p.dottedName()
	switch {
	case p.sees("("):
		function := &TableFunction{Call: p.call(name)}
		if !p.accept("with", "offset") {
			p.accept("with", "ordinality")
		}
		function.Alias = p.alias()
		function.Span = p.since(start)
		return function
	case p.sees("["):
		return p.unnest(start, p.suffixes(name))
	}
	alias := p.alias()
	if p.accept("at") {
		at := p.name()
		return &Unnest{p.since(start), name, alias, at}
	}
	return &Table{p.since(start), name.Parts, name.End, alias}
}

func (p *parser) unnest(start int32, value Expr) *Unnest {
	u := &Unnest{Value: value, Alias: p.alias()}
	if p.accept("at") {
		u.At = p.name()
	}
	u.Span = p.since(start)
	return u
}

func (p *parser) alias() Alias {
	if !p.accept("as") && !p.seesBareAlias() {
		return Alias{}
	}
	alias := Alias{Name: p.name()}
	if p.sees("(") {
		alias.Columns = enclosedList(p, p.name)
	}
	return alias
}

func (p *parser) pivot(start int32, source Source) *Pivot {
	pivot := &Pivot{Source: source}
	p.expect("(")
	pivot.Aggregates = commaList(p, p.item)
	p.expect("for")
	pivot.For = p.dottedName()
	p.expect("in")
	pivot.In = enclosedList(p, p.item)
	p.expect(")")
	pivot.Alias = p.alias()
	pivot.Span = p.since(start)
	return pivot
}

func (p *parser) unpivot(start int32, source Source) *Unpivot {
	unpivot := &Unpivot{Source: source, IncludeNulls: p.accept("include", "nulls")}
	if !unpivot.IncludeNulls {
		p.accept("exclude", "nulls")
	}
	p.expect("(")
	unpivot.Value = p.name()
	p.expect("for")
	unpivot.Label = p.name()
	p.expect("in")
	unpivot.In = enclosedList(p, p.unpivotedColumn)
	p.expect(")")
	unpivot.Alias = p.alias()
	unpivot.Span = p.since(start)
	return unpivot
}

// unpivotedColumn reads a column with the label that its rows get, which may be a string.
func (p *parser) unpivotedColumn() *Item {
	start := p.pos()
	item := &Item{Expr: p.dottedName()}
	hasLabel := p.accept("as") || p.seesBareAlias()
	switch {
	case hasLabel && p.peek().Kind == sqltext.String:
		item.Alias = p.next().Text
	case hasLabel:
		item.Alias = p.label()
	}
	item.Span = p.since(start)
	return item
}
