package sqlast

import "github.com/matadvisor/matadvisor/internal/sqltext"

func (p *parser) query() *Query {
	defer p.ascend()
	start := p.pos()
	q := &Query{}
	if !p.descend() {
		return q
	}
	if p.accept("with") {
		q.Recursive = p.accept("recursive")
		q.With = commaList(p, p.cte)
	}
	q.Body = p.unions()
	if p.accept("order", "by") {
		q.OrderBy = commaList(p, p.ordering)
	}
	q.Limit = p.limit()
	q.Span = p.since(start)
	return q
}

func (p *parser) enclosedQuery() *Query {
	p.expect("(")
	q := p.query()
	p.expect(")")
	return q
}

// seesEnclosedQuery reports whether the next parenthesis holds a whole query. In ((select 1) + 2) and
// in ((select 1) as a join b on true), only the inner one does.
func (p *parser) seesEnclosedQuery() bool {
	for open := p.at; p.tokens.At(open).Is("(") && open-p.at < maxDepth; open++ {
		first := p.tokens.At(open + 1)
		if !first.Is("(") {
			return first.IsAny("select", "with") || first.Is("values") && p.tokens.At(open+2).Is("(")
		}
		after := p.tokens.At(p.tokens.Close(open+1) + 1)
		if !after.IsAny(")", "union", "intersect", "except", "minus", "order", "limit", "offset", "fetch") {
			return false
		}
	}
	return false
}

func (p *parser) cte() *CTE {
	start := p.pos()
	c := &CTE{Name: p.name()}
	if p.sees("(") {
		c.Columns = enclosedList(p, p.name)
	}
	p.expect("as")
	if !p.accept("materialized") {
		p.accept("not", "materialized")
	}
	c.Query = p.enclosedQuery()
	c.Span = p.since(start)
	return c
}

var setOperators = map[string]SetOperator{"union": Union, "intersect": Intersect, "except": Except, "minus": Except}

func (p *parser) unions() Body { return p.setOperations(p.intersections, "union", "except", "minus") }

func (p *parser) intersections() Body { return p.setOperations(p.simpleBody, "intersect") }

// setOperations reads operands that are joined by operators of one precedence.
func (p *parser) setOperations(operand func() Body, words ...string) Body {
	start := p.pos()
	body := operand()
	for p.peek().IsAny(words...) {
		keyword := p.next()
		operator := setOperators[keyword.Text]
		all := p.accept("all")
		if !all {
			p.accept("distinct")
		}
		run, ok := body.(*SetOperation)
		continuesRun := ok && run.Operator == operator && run.All == all
		if !continuesRun {
			run = &SetOperation{Operator: operator, Keyword: Span{keyword.Pos, keyword.End}, All: all, Operands: []Body{body}}
		}
		run.Operands = append(run.Operands, operand())
		run.Span = p.since(start)
		body = run
	}
	return body
}

func (p *parser) simpleBody() Body {
	start := p.pos()
	switch {
	case p.sees("("):
		return p.enclosedQuery()
	case p.accept("values"):
		rows := commaList(p, func() []Expr { return enclosedList(p, p.expr) })
		return &Values{p.since(start), rows}
	}
	return p.selectBody()
}

func (p *parser) ordering() Ordering {
	o := Ordering{Expr: p.expr()}
	o.Descending = p.accept("desc")
	if !o.Descending {
		p.accept("asc")
	}
	if p.accept("nulls") && !p.acceptAny("first", "last") {
		p.expected("FIRST or LAST")
	}
	return o
}

// limit reads LIMIT, OFFSET and FETCH, each at most once and in any order.
func (p *parser) limit() *Limit {
	start := p.pos()
	var counts []Expr
	var sawLimit, sawOffset bool
	for {
		switch {
		case !sawLimit && p.accept("limit"):
			sawLimit = true
			if !p.acceptAny("all", "null") {
				counts = append(counts, p.expr())
			}
		case !sawOffset && p.accept("offset"):
			sawOffset = true
			counts = append(counts, p.expr())
			p.acceptAny("row", "rows")
		case !sawLimit && (p.accept("fetch", "first") || p.accept("fetch", "next")):
			sawLimit = true
			counts = append(counts, p.primary())
			p.acceptAny("row", "rows")
			p.expect("only")
		case counts == nil:
			return nil
		default:
			return &Limit{p.since(start), counts}
		}
	}
}

func (p *parser) selectBody() *Select {
	start := p.pos()
	s := &Select{}
	p.expect("select")
	p.selectList(s)
	if p.accept("from") {
		s.From = commaList(p, p.joins)
	}
	s.Where = p.condition("where")
	s.Hierarchy = p.hierarchy()
	s.GroupBy = p.groupBy()
	s.Having = p.condition("having")
	if p.accept("window") {
		s.Windows = commaList(p, p.namedWindow)
	}
	s.Qualify = p.condition("qualify")
	s.Span = p.since(start)
	return s
}

// condition reads a clause of one expression, or returns nil if its keywords do not come next.
func (p *parser) condition(keywords ...string) Expr {
	if !p.accept(keywords...) {
		return nil
	}
	return p.expr()
}

func (p *parser) selectList(s *Select) {
	s.Top = p.top()
	switch {
	case p.accept("distinct", "on"):
		s.DistinctOn = enclosedList(p, p.expr)
	case p.accept("distinct"):
		s.Distinct = true
	default:
		p.accept("all")
	}
	if s.Top == nil {
		s.Top = p.top()
	}
	s.Items = commaList(p, func() *Item {
		item := p.selectItem()
		s.Exclude = append(s.Exclude, p.exclude()...)
		return item
	})
}

func (p *parser) top() *Limit {
	start := p.pos()
	if !p.sees("top") || p.ahead(1).Kind != sqltext.Number {
		return nil
	}
	p.next()
	count := p.number()
	return &Limit{p.since(start), []Expr{count}}
}

func (p *parser) seesExclude() bool {
	next := p.ahead(1)
	startsName := next.Kind == sqltext.Quoted || next.Kind == sqltext.Word && !reserved[next.Text]
	return p.sees("exclude") && (next.Is("(") || startsName)
}

func (p *parser) exclude() []string {
	if !p.seesExclude() {
		return nil
	}
	p.next()
	if p.sees("(") {
		return enclosedList(p, p.name)
	}
	return commaList(p, p.name)
}

func (p *parser) selectItem() *Item {
	if star := p.star(); star != nil {
		return &Item{Span: star.Span, Expr: star}
	}
	return p.item()
}

// star reads * or qualifier.*, or returns nil.
func (p *parser) star() *Star {
	start := p.pos()
	length := 0
	for p.ahead(length).IsName() && p.ahead(length+1).Is(".") {
		length += 2
	}
	if !p.ahead(length).Is("*") {
		return nil
	}
	star := &Star{}
	for range length / 2 {
		star.Qualifier = append(star.Qualifier, p.name())
		p.expect(".")
	}
	p.expect("*")
	star.Span = p.since(start)
	return star
}

func (p *parser) item() *Item {
	start := p.pos()
	item := &Item{Expr: p.expr()}
	switch {
	case p.accept("as"):
		item.Alias = p.label()
	case p.seesBareAlias() && !p.seesExclude():
		item.Alias = p.name()
	}
	item.Span = p.since(start)
	return item
}

func (p *parser) hierarchy() *Hierarchy {
	start := p.pos()
	if !p.sees("start", "with") && !p.sees("connect", "by") {
		return nil
	}
	h := &Hierarchy{StartWith: p.condition("start", "with")}
	p.expect("connect", "by")
	h.ConnectBy = p.expr()
	if h.StartWith == nil {
		h.StartWith = p.condition("start", "with")
	}
	h.Span = p.since(start)
	return h
}

func (p *parser) groupBy() *GroupBy {
	start := p.pos()
	if !p.accept("group", "by") {
		return nil
	}
	g := &GroupBy{All: p.accept("all")}
	if !g.All {
		p.groupingElements(g)
	}
	g.Span = p.since(start)
	return g
}

func (p *parser) groupingElements(g *GroupBy) {
	defer p.ascend()
	for more := p.descend(); more; more = p.accept(",") {
		switch {
		case p.accept("grouping", "sets", "("), p.accept("rollup", "("), p.accept("cube", "("):
			g.Sets = true
			p.groupingElements(g)
			p.expect(")")
		case p.accept("(", ")"):
		default:
			key := p.expr()
			if row, ok := key.(*Operation); ok && row.Operator == Row {
				g.Keys = append(g.Keys, row.Operands...)
			} else {
				g.Keys = append(g.Keys, key)
			}
		}
	}
}
