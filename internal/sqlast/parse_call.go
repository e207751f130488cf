package sqlast

import (
	"strings"
)

// specialCall reads a call whose name is reserved or whose arguments are not a plain list, or returns nil.
func (p *parser) specialCall() Expr {
	start := p.pos()
	name := p.peek().Text
	var arguments func() []Expr
	switch name {
	case "cast", "try_cast", "convert":
		return p.cast()
	case "left", "right", "isnull", "array", "collate":
		p.next()
		return p.call(&Name{Span: p.since(start), Parts: []string{name}})
	case "extract":
		arguments = p.extractArguments
	case "position":
		arguments = p.positionArguments
	case "substring", "overlay":
		arguments = p.substringArguments
	case "trim":
		arguments = p.trimArguments
	default:
		return nil
	}
	p.expect(name, "(")
	args := arguments()
	p.expect(")")
	return &Call{Span: p.since(start), Name: name, Args: args}
}

func (p *parser) cast() *Cast {
	start := p.pos()
	keyword := p.next()
	typeComesFirst := keyword.Is("convert")
	c := &Cast{Tries: keyword.Is("try_cast")}
	p.expect("(")
	if typeComesFirst {
		c.Type, c.Width = p.typeName()
		p.expect(",")
		c.Operand = p.expr()
	} else {
		c.Operand = p.expr()
		p.expect("as")
		c.Type, c.Width = p.typeName()
	}
	p.expect(")")
	c.Span = p.since(start)
	return c
}

// datePart reads a unit of time, which Redshift takes bare or quoted.
func (p *parser) datePart() Expr {
	if p.peek().IsName() && p.ahead(1).IsAny(",", "from") {
		return p.literal(Keyword)
	}
	return p.expr()
}

func (p *parser) extractArguments() []Expr {
	part := p.datePart()
	p.expect("from")
	return []Expr{part, p.expr()}
}

func (p *parser) positionArguments() []Expr {
	sought := p.arithmetic()
	if !p.accept(",") {
		p.expect("in")
	}
	return []Expr{sought, p.expr()}
}

func (p *parser) substringArguments() []Expr {
	args := commaList(p, p.expr)
	for _, keyword := range []string{"placing", "from", "for"} {
		if p.accept(keyword) {
			args = append(args, p.expr())
		}
	}
	return args
}

func (p *parser) trimArguments() []Expr {
	var args []Expr
	if p.peek().IsAny("both", "leading", "trailing") {
		args = append(args, p.literal(Keyword))
	}
	if !p.sees("from") {
		args = append(args, commaList(p, p.expr)...)
	}
	if p.accept("from") {
		args = append(args, p.expr())
	}
	return args
}

var takesDatePart = wordSet("dateadd date_add datediff date_diff date_part datepart pgdate_part")

// call reads the arguments of a function whose name has been read, and the clauses that follow them.
func (p *parser) call(name *Name) *Call {
	c := &Call{Name: strings.TrimPrefix(strings.Join(name.Parts, "."), "pg_catalog.")}
	p.expect("(")
	if !p.sees(")") {
		p.arguments(c)
	}
	p.expect(")")
	if p.accept("within", "group") {
		p.expect("(", "order", "by")
		c.OrderBy = commaList(p, p.ordering)
		p.expect(")")
	}
	if p.accept("filter", "(", "where") {
		c.Filter = p.expr()
		p.expect(")")
	}
	p.nullTreatment()
	if p.accept("over") {
		c.Over = p.over()
	}
	c.Span = p.since(name.Pos)
	return c
}

func (p *parser) arguments(c *Call) {
	c.Distinct = p.accept("distinct")
	if !c.Distinct {
		p.accept("all")
	}
	if takesDatePart[c.Name] {
		c.Args = append(c.Args, p.datePart())
		p.expect(",")
	}
	c.Args = append(c.Args, commaList(p, p.argument)...)
	p.nullTreatment()
	if p.accept("order", "by") {
		c.OrderBy = commaList(p, p.ordering)
	}
}

func (p *parser) argument() Expr {
	if star := p.star(); star != nil {
		return star
	}
	return p.expr()
}

func (p *parser) nullTreatment() {
	if !p.accept("ignore", "nulls") {
		p.accept("respect", "nulls")
	}
}

func (p *parser) over() *Window {
	start := p.pos()
	if p.sees("(") {
		return p.window()
	}
	base := p.name()
	return &Window{Span: p.since(start), Base: base}
}

func (p *parser) namedWindow() *Window {
	name := p.name()
	p.expect("as")
	w := p.window()
	w.Name = name
	return w
}

func (p *parser) window() *Window {
	start := p.pos()
	w := &Window{}
	p.expect("(")
	if p.seesName() && !p.peek().IsAny("partition", "rows", "range", "groups") {
		w.Base = p.name()
	}
	if p.accept("partition", "by") {
		w.PartitionBy = commaList(p, p.expr)
	}
	if p.accept("order", "by") {
		w.OrderBy = commaList(p, p.ordering)
	}
	if p.acceptAny("rows", "range", "groups") {
		p.frame(w)
	}
	p.expect(")")
	w.Span = p.since(start)
	return w
}

func (p *parser) frame(w *Window) {
	if p.accept("between") {
		p.frameBound(w)
		p.expect("and")
	}
	p.frameBound(w)
}

func (p *parser) frameBound(w *Window) {
	if p.accept("current", "row") {
		return
	}
	if !p.accept("unbounded") {
		w.Bounds = append(w.Bounds, p.arithmetic())
	}
	if !p.acceptAny("preceding", "following") {
		p.expected("PRECEDING or FOLLOWING")
	}
}
